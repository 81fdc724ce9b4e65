// RUN: latten-opt %s --lazy-to-gpu | FileCheck %s
// RUN: latten-run %s --target=sm_90 --emit=ptx | FileCheck %s --check-prefix=PTX

// Every stage is a valid input again.
// RUN: latten-opt %s --lazy-to-gpu | latten-run - --target=sm_90 --emit=ptx \
// RUN:   | FileCheck %s --check-prefix=PTX

// RUN: not latten-run %s --target=sm_70 --emit=ptx 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: expected sm_80 or later
// RUN: not latten-run %s --emit=ptx 2>&1 | FileCheck %s --check-prefix=CPU
// CPU: --emit=ptx needs a GPU

// CHECK: lazy.plan @main
// CHECK: gpu.module @kernels
// CHECK: llvm.func @kernel_{{.*}} nvvm.kernel

// A product and a sum that the graph keeps apart must each round, which `.rn` tells
// the assembler.
// PTX: .target sm_90
// PTX-NOT: .extern
// PTX: .entry kernel_
// PTX: ld.global.v4
// PTX: mul.rn.f32
// PTX: add.rn.f32
// PTX: div.rn.f32
// PTX: st.global.v4
!line = tensor<4096xf32>
func.func @main(%x: !line, %y: !line) -> !line {
  %0 = lazy.mul %x, %y : !line
  %1 = lazy.add %0, %x : !line
  %2 = lazy.div %1, %y : !line
  return %2 : !line
}
