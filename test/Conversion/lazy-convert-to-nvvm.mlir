// RUN: latten-opt %s --lazy-convert-to-nvvm | FileCheck %s --implicit-check-not=__nv_

// CHECK: gpu.module @kernels
// CHECK: llvm.func @kernel(
// CHECK-SAME: nvvm.kernel, nvvm.maxntid = array<i32: 64, 1, 1>
// CHECK: nvvm.read.ptx.sreg.tid.x
// CHECK: llvm.intr.sqrt
// CHECK: llvm.intr.floor
// CHECK: nvvm.barrier
func.func @kernel(%address: !llvm.ptr<1>)
    attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  %thread = gpu.thread_id x
  %integer = arith.index_cast %thread : index to i32
  %real = arith.sitofp %integer : i32 to f32
  %root = math.sqrt %real : f32
  %whole = math.floor %root : f32
  gpu.barrier
  llvm.store %whole, %address : f32, !llvm.ptr<1>
  return
}
