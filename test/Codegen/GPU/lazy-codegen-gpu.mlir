// RUN: latten-opt %s --split-input-file --lazy-decompose --lazy-fuse \
// RUN:   --lazy-plan-memory --lazy-codegen-gpu | FileCheck %s

// CHECK-LABEL: lazy.plan @pointwise
// CHECK: lazy.launch {{.*}} units 64 {{.*}}threads = 256
// CHECK: llvm.load {{.*}}alignment = 16{{.*}} -> vector<4xf32>
// CHECK: llvm.store {{.*}}alignment = 16{{.*}} : vector<4xf32>
// CHECK-NOT: gpu.barrier
func.func @pointwise(%x: tensor<256x256xf32>) -> tensor<256x256xf32> {
  %0 = lazy.neg %x : tensor<256x256xf32>
  return %0 : tensor<256x256xf32>
}

// -----

// An operand that starts between two multiples of 16 bytes must not claim more.
// CHECK-LABEL: lazy.plan @unaligned
// CHECK: llvm.load {{.*}}alignment = 4{{.*}} -> vector<4xf32>
// CHECK: llvm.store {{.*}}alignment = 16{{.*}} : vector<4xf32>
func.func @unaligned(%x: tensor<4097xf32>) -> tensor<4096xf32> {
  %0 = lazy.slice %x starts [1] sizes [4096] steps [1] : tensor<4097xf32> -> tensor<4096xf32>
  %1 = lazy.neg %0 : tensor<4096xf32>
  return %1 : tensor<4096xf32>
}

// -----

// CHECK-LABEL: lazy.plan @transpose
// CHECK: llvm.store {{.*}} : f32, !llvm.ptr<3>
// CHECK: gpu.barrier
// CHECK: llvm.load {{.*}} : !llvm.ptr<3> -> f32
// CHECK: llvm.store {{.*}} : f32, !llvm.ptr<1>
func.func @transpose(%x: tensor<128x96xf32>) -> tensor<96x128xf32> {
  %0 = lazy.permute %x by [1, 0] : tensor<128x96xf32> -> tensor<96x128xf32>
  return %0 : tensor<96x128xf32>
}

// -----

// CHECK-LABEL: lazy.plan @rows
// CHECK: lazy.launch
// CHECK-NOT: lazy.launch
// CHECK-COUNT-5: gpu.shuffle
// CHECK: llvm.store {{.*}} : f32, !llvm.ptr<3>
// CHECK-NEXT: gpu.barrier
func.func @rows(%x: tensor<2048x4096xf32>) -> tensor<2048xf32> {
  %0 = lazy.sum %x over [1] : tensor<2048x4096xf32> -> tensor<2048xf32>
  return %0 : tensor<2048xf32>
}

// -----

// Blocks store partial sums for a second launch: atomics would add in any order.
// CHECK-LABEL: lazy.plan @whole
// CHECK: lazy.launch {{.*}} units 1024
// CHECK: lazy.launch {{.*}} units 1 {{.*}} continued
// CHECK-NOT: atomic
func.func @whole(%x: tensor<16777216xf32>) -> tensor<f32> {
  %0 = lazy.sum %x over [0] : tensor<16777216xf32> -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: lazy.plan @tensor_cores
// CHECK: lazy.launch
// CHECK-NOT: lazy.launch
// CHECK: nvvm.mma.sync
// CHECK: math.tanh
!half = tensor<128x128xbf16>
func.func @tensor_cores(%a: !half, %b: !half) -> !half {
  %0 = lazy.matmul %a, %b : !half, !half -> !half
  %1 = lazy.tanh %0 : !half
  return %1 : !half
}

// -----

// A large product is offered to the library, so its epilogue is a stage of its
// own. The generated fallback keeps float32.
// CHECK-LABEL: lazy.plan @library
// CHECK: lazy.launch {{.*}}gemm = array<i64: {{0, 1|1, 0}}, 3, 11, 11, 1, 1024, 1024, 1024, 0, 1024, 1, 0, 1, 1024>
// CHECK: lazy.launch {{.*}} continued
// CHECK-NOT: nvvm.mma
!square = tensor<1024x1024xf32>
func.func @library(%a: !square, %b: !square) -> !square {
  %t = lazy.permute %b by [1, 0] : !square -> !square
  %0 = lazy.matmul %a, %t : !square, !square -> !square
  %1 = lazy.tanh %0 : !square
  return %1 : !square
}

// -----

// The second pass over a row finds its exponentials in registers.
// CHECK-LABEL: lazy.plan @row_in_registers
// CHECK-COUNT-4: math.exp
// CHECK-NOT: math.exp
// CHECK-NOT: gpu.barrier
!rows = tensor<2048x512xf32>
func.func @row_in_registers(%x: !rows) -> !rows {
  %0 = lazy.exp %x : !rows
  %1 = lazy.sum %0 over [1] : !rows -> tensor<2048xf32>
  %2 = lazy.reshape %1 to [2048, 1] : tensor<2048xf32> -> tensor<2048x1xf32>
  %3 = lazy.broadcast %2 to [2048, 512] : tensor<2048x1xf32> -> !rows
  %4 = lazy.div %0, %3 : !rows
  return %4 : !rows
}

// -----

// Blocks sum their parts, one runs through those sums, and each starts from there.
// CHECK-LABEL: lazy.plan @long_scan
// CHECK: lazy.launch {{.*}} units 1024
// CHECK: lazy.launch {{.*}} units 1 {{.*}} continued
// CHECK: lazy.launch {{.*}} units 1024 {{.*}} continued
func.func @long_scan(%x: tensor<16777216xf32>) -> tensor<16777216xf32> {
  %0 = lazy.cumsum %x axis 0 : tensor<16777216xf32>
  return %0 : tensor<16777216xf32>
}
