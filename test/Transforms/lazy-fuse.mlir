// Each kernel of the output has its own check.

// RUN: latten-opt %s --lazy-fuse --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=lazy.kernel

!grid = tensor<256x256xf32>
!row = tensor<256xf32>
!column = tensor<256x1xf32>

// CHECK-LABEL: @pointwise_and_views
// CHECK-NEXT: lazy.kernel
func.func @pointwise_and_views(%x: !grid, %bias: !row) -> !grid {
  %t = lazy.permute %x by [1, 0] : !grid -> !grid
  %b = lazy.broadcast %bias to [256, 256] : !row -> !grid
  %0 = lazy.add %t, %b : !grid
  %1 = lazy.tanh %0 : !grid
  %2 = lazy.slice %1 starts [255, 0] sizes [256, 256] steps [-1, 1] : !grid -> !grid
  %3 = lazy.mul %2, %x : !grid
  return %3 : !grid
}

// CHECK-LABEL: @into_reduction
// CHECK-NEXT: lazy.kernel
func.func @into_reduction(%x: !grid) -> !row {
  %0 = lazy.exp %x : !grid
  %1 = lazy.sum %0 over [0] : !grid -> !row
  %2 = lazy.log %1 : !row
  return %2 : !row
}

// CHECK-LABEL: @softmax
// CHECK-NEXT: lazy.kernel
func.func @softmax(%x: !grid) -> !grid {
  %max = lazy.max %x over [1] : !grid -> !row
  %max1 = lazy.reshape %max to [256, 1] : !row -> !column
  %max2 = lazy.broadcast %max1 to [256, 256] : !column -> !grid
  %shifted = lazy.sub %x, %max2 : !grid
  %exp = lazy.exp %shifted : !grid
  %sum = lazy.sum %exp over [1] : !grid -> !row
  %sum1 = lazy.reshape %sum to [256, 1] : !row -> !column
  %sum2 = lazy.broadcast %sum1 to [256, 256] : !column -> !grid
  %result = lazy.div %exp, %sum2 : !grid
  return %result : !grid
}

// CHECK-LABEL: @layer_norm
// CHECK: lazy.kernel
func.func @layer_norm(%x: !grid, %scale: !row, %bias: !row) -> !grid {
  %count = lazy.constant dense<256.0> : !row
  %sum = lazy.sum %x over [1] : !grid -> !row
  %mean = lazy.div %sum, %count : !row
  %mean1 = lazy.reshape %mean to [256, 1] : !row -> !column
  %mean2 = lazy.broadcast %mean1 to [256, 256] : !column -> !grid
  %centered = lazy.sub %x, %mean2 : !grid
  %squares = lazy.sum %centered times %centered : !grid over [1] : !grid -> !row
  %variance = lazy.div %squares, %count : !row
  %factor = lazy.rsqrt %variance : !row
  %factor1 = lazy.reshape %factor to [256, 1] : !row -> !column
  %factor2 = lazy.broadcast %factor1 to [256, 256] : !column -> !grid
  %normal = lazy.mul %centered, %factor2 : !grid
  %scale2 = lazy.broadcast %scale to [256, 256] : !row -> !grid
  %bias2 = lazy.broadcast %bias to [256, 256] : !row -> !grid
  %result = lazy.fma %normal, %scale2, %bias2 : !grid
  return %result : !grid
}

// CHECK-LABEL: @matmul_epilogue
// CHECK-NEXT: lazy.kernel
func.func @matmul_epilogue(%x: !grid, %w: !grid, %bias: !row) -> !grid {
  %t = lazy.permute %w by [1, 0] : !grid -> !grid
  %0 = lazy.matmul %x, %t : !grid, !grid -> !grid
  %b = lazy.broadcast %bias to [256, 256] : !row -> !grid
  %1 = lazy.add %0, %b : !grid
  %2 = lazy.tanh %1 : !grid
  return %2 : !grid
}

// Inside the second kernel, each sine would be computed 256 times.
// CHECK-LABEL: @costly_operand_of_broadcast
// CHECK: lazy.kernel
// CHECK: lazy.sin
// CHECK: lazy.kernel
func.func @costly_operand_of_broadcast(%x: !grid, %y: !row) -> !grid {
  %0 = lazy.sin %y : !row
  %1 = lazy.broadcast %0 to [256, 256] : !row -> !grid
  %2 = lazy.mul %x, %1 : !grid
  return %2 : !grid
}

// Two kernels read the sine. Storing it would add a large tensor.
// CHECK-LABEL: @large_value_from_stored_ones
// CHECK: lazy.kernel
// CHECK: lazy.sin
// CHECK: lazy.yield %{{[0-9]+}} : tensor<256xf32>
// CHECK: lazy.kernel
// CHECK: lazy.sin
func.func @large_value_from_stored_ones(%x: !grid) -> (!row, !row) {
  %0 = lazy.sin %x : !grid
  %1 = lazy.sum %0 over [0] : !grid -> !row
  %2 = lazy.sum %0 over [1] : !grid -> !row
  return %1, %2 : !row, !row
}

// A long sum has one bit pattern, so two readers do not each compute it.
// CHECK-LABEL: @sum_once
// CHECK: lazy.kernel
// CHECK: lazy.sum
// CHECK-NOT: lazy.sum
// CHECK: lazy.kernel
// CHECK-NOT: lazy.sum
// CHECK: return
func.func @sum_once(%x: !grid) -> !row {
  %0 = lazy.sum %x over [1] : !grid -> !row
  %1 = lazy.slice %0 starts [255] sizes [256] steps [-1] : !row -> !row
  %2 = lazy.sub %0, %1 : !row
  return %2 : !row
}

// Without --lazy-resolve-liveness a marked value is stored, on the way.
// CHECK-LABEL: @marked
// CHECK-SAME: {lazy.live = 3 : i64}
// CHECK-NEXT: :2 = lazy.kernel
func.func @marked(%x: !grid) -> !grid {
  %0 = lazy.neg %x : !grid
  %1 = lazy.exp %0 : !grid
  lazy.live %0 id 3 : !grid
  return %1 : !grid
}

// -----

func.func @needs_autodiff(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{--lazy-autodiff}}
  %0 = lazy.grad %x wrt %x : tensor<f32> wrt tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @needs_decompose(%x: tensor<2xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{--lazy-decompose}}
  %0 = lazy.concat %x, %x axis 0 : tensor<2xf32>, tensor<2xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
