// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: %{save} x.npy f4 2x2 1 2 3 0.1
// RUN: %{save} i.npy i8 2x2 1 -2 0 0

// RUN: latten-run two.mlir --entry=pick --input=x.npy --input=i.npy | FileCheck %s --match-full-lines
// CHECK:      float32[2, 2] = {{\[}}[2, 1], [3, 3]]
// CHECK-NEXT: int64[2, 2] = {{\[}}[1, 0], [0, 0]]

// Results go to files, which are good inputs.
// RUN: latten-run two.mlir --entry=negate --input=x.npy --output=y.npy | count 0
// RUN: latten-run two.mlir --entry=negate --input=y.npy -o printed
// RUN: FileCheck %s --check-prefix=AGAIN < printed
// AGAIN: [1, 2], [3, 0.1]

// A file is replaced, not written over, so a second name keeps the old one.
// RUN: ln printed before
// RUN: latten-run two.mlir --entry=negate --input=x.npy -o printed
// RUN: FileCheck %s --check-prefix=AGAIN < before
// RUN: not cmp printed before

// RUN: not env LATTEN_TF32=yes latten-run two.mlir --entry=negate 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TF32
// TF32: LATTEN_TF32 must be from 0 to 1, not 'yes'

// Of several functions, `main` is the default.
// RUN: sed s/negate/main/ two.mlir | latten-run - --input=y.npy | FileCheck %s --check-prefix=AGAIN

// RUN: latten-run two.mlir --entry=negate --emit=llvm -o negate.ll
// RUN: opt -passes=verify -S negate.ll | FileCheck %s --check-prefix=LLVM
// LLVM: define {{.*}}void
// LLVM: fneg

// RUN: not latten-run absent.mlir 2> errors
// RUN: not latten-run malformed.mlir 2>> errors
// RUN: not latten-run foreign.mlir 2>> errors
// RUN: echo | not latten-run - 2>> errors
// RUN: not latten-run two.mlir 2>> errors
// RUN: not latten-run two.mlir --entry=other 2>> errors
// RUN: not latten-run two.mlir --entry=negate --target=z80 2>> errors
// RUN: not latten-run two.mlir --entry=negate 2>> errors
// RUN: not latten-run two.mlir --entry=negate --input=absent.npy 2>> errors
// RUN: not latten-run two.mlir --entry=negate --input=i.npy 2>> errors
// RUN: %{save} flat.npy f4 4 1 2 3 4
// RUN: not latten-run two.mlir --entry=negate --input=flat.npy 2>> errors
// RUN: not latten-run two.mlir --entry=negate --input=x.npy --output=a --output=b 2>> errors
// RUN: not latten-run two.mlir --entry=negate --input=x.npy --output=absent/y.npy 2>> errors
// RUN: not latten-run two.mlir --entry=negate --input=x.npy --emit=asm 2>> errors
// RUN: %{save} bad.npy i8 2x2 1 -3 0 0
// RUN: not latten-run two.mlir --entry=pick --input=x.npy --input=bad.npy --output=a --output=b 2>> errors
// RUN: not ls a
// RUN: not latten-run two.mlir --entry=negate --input=x.npy --target=%{foreign-target} 2>> errors
// RUN: not latten-run huge.mlir 2>> errors
// RUN: FileCheck %s --check-prefix=ERROR < errors

// ERROR: error: absent.mlir: No such file or directory
// ERROR: malformed.mlir:2:{{[0-9]+}}: error: 'lazy.iota' op
// ERROR: foreign.mlir:2:{{[0-9]+}}: error: 'arith.constant' op
// ERROR: error: there is no function to run
// ERROR: error: there is no function 'main'; choose one with --entry: pick, negate
// ERROR: error: there is no function 'other'
// ERROR: error: {{.*}}z80
// ERROR: error: 'negate' needs 1 --input, not 0
// ERROR: error: absent.npy: No such file or directory
// ERROR: error: i.npy: it holds int64[2, 2], but argument 0 is float32[2, 2]
// ERROR: error: flat.npy: it holds float32[4], but argument 0 is float32[2, 2]
// ERROR: error: 'negate' needs 1 --output or none, not 2
// ERROR: error: absent/y.npy: No such file or directory
// ERROR: error: --emit runs nothing, so it takes no --input or --output
// ERROR: two.mlir:3:{{[0-9]+}}: error: index -3 is out of range
// ERROR: error: this machine cannot run
// ERROR: error: {{.*}}bytes

//--- two.mlir
!grid = tensor<2x2xf32>
func.func @pick(%x: !grid, %i: tensor<2x2xi64>) -> (!grid, tensor<2x2xi64>) {
  %0 = lazy.check_index %i size 2 : tensor<2x2xi64>
  %1 = lazy.gather %x[%0] axis 1 : !grid, tensor<2x2xi64>
  return %1, %0 : !grid, tensor<2x2xi64>
}

func.func @negate(%x: !grid) -> !grid {
  %0 = lazy.neg %x : !grid
  return %0 : !grid
}

//--- malformed.mlir
func.func @main() {
  %0 = lazy.iota -1 : tensor<1xi64>
  return
}

//--- foreign.mlir
func.func @main() -> tensor<i64> {
  %0 = arith.constant dense<1> : tensor<i64>
  return %0 : tensor<i64>
}

//--- huge.mlir
func.func @main() -> tensor<281474976710656xi64> {
  %0 = lazy.iota 281474976710656 : tensor<281474976710656xi64>
  return %0 : tensor<281474976710656xi64>
}
