// RUN: latten-opt %s --lazy-decompose | FileCheck %s

// CHECK-LABEL: @empty
// CHECK-DAG: %[[NONE:.*]] = lazy.empty : tensor<0x3xf32>
// CHECK-DAG: %[[SUM:.*]] = lazy.constant dense<0.000000e+00> : tensor<3xf32>
// CHECK-DAG: %[[MAX:.*]] = lazy.constant dense<0xFF800000> : tensor<3xf32>
// CHECK: return %[[NONE]], %[[SUM]], %[[MAX]]
func.func @empty(%x: tensor<0x3xf32>) -> (tensor<0x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %0 = lazy.exp %x : tensor<0x3xf32>
  %1 = lazy.sum %x over [0] : tensor<0x3xf32> -> tensor<3xf32>
  %2 = lazy.max %x over [0] : tensor<0x3xf32> -> tensor<3xf32>
  return %0, %1, %2 : tensor<0x3xf32>, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @concat
// CHECK-NEXT: %[[E:.*]] = lazy.empty : tensor<2x7xf32>
// CHECK-NEXT: %[[A:.*]] = lazy.write %arg0 into %[[E]] offset 0 strides [7, 1]
// CHECK-NEXT: %[[B:.*]] = lazy.write %arg1 into %[[A]] offset 3 strides [7, 1]
// CHECK-NEXT: return %[[B]]
func.func @concat(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) -> tensor<2x7xf32> {
  %0 = lazy.concat %x, %y axis 1 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<2x7xf32>
  return %0 : tensor<2x7xf32>
}

// CHECK-LABEL: @checks
// CHECK-NOT: lazy.check_index
// CHECK: lazy.report_index %{{.*}} check 0
// CHECK: lazy.report_index %{{.*}} check 1
func.func @checks(%i: tensor<8xi64>) -> tensor<8xi64> {
  %0 = lazy.check_index %i size 3 : tensor<8xi64>
  %1 = lazy.check_index %0 size 2 : tensor<8xi64>
  return %1 : tensor<8xi64>
}

!half = tensor<64x64xf16>

// CHECK-LABEL: @halves
// CHECK: lazy.sum {{.*}} -> tensor<64xf32>
// CHECK: lazy.prod {{.*}} -> tensor<64xf32>
// CHECK: lazy.cumsum {{.*}} : tensor<64x64xf32>
// CHECK: lazy.matmul {{.*}} -> tensor<64x64xf32>
func.func @halves(%x: !half) -> (tensor<64xf16>, tensor<64xf16>, !half, !half) {
  %0 = lazy.sum %x over [0] : !half -> tensor<64xf16>
  %1 = lazy.prod %x over [0] : !half -> tensor<64xf16>
  %2 = lazy.cumsum %x axis 0 : !half
  %3 = lazy.matmul %x, %x : !half, !half -> !half
  return %0, %1, %2, %3 : tensor<64xf16>, tensor<64xf16>, !half, !half
}

// CHECK-LABEL: @matrix_times_vector
// CHECK-NOT: lazy.matmul
// CHECK: lazy.sum %{{.*}} times
// CHECK-NOT: lazy.matmul
func.func @matrix_times_vector(%x: tensor<64x64xf32>, %y: tensor<64x1xf32>) -> tensor<64x1xf32> {
  %0 = lazy.matmul %x, %y : tensor<64x64xf32>, tensor<64x1xf32> -> tensor<64x1xf32>
  return %0 : tensor<64x1xf32>
}

// CHECK-LABEL: @flat_concat
// CHECK: lazy.write %arg0 into %{{.*}} offset 0 strides [3, 1]
// CHECK: lazy.write %arg1 into %{{.*}} offset 6 strides [1]
func.func @flat_concat(%x: tensor<2x3xf32>, %y: tensor<4xf32>) -> tensor<10xf32> {
  %flat = lazy.reshape %x to [6] : tensor<2x3xf32> -> tensor<6xf32>
  %0 = lazy.concat %flat, %y axis 0 : tensor<6xf32>, tensor<4xf32> -> tensor<10xf32>
  return %0 : tensor<10xf32>
}

// The root still sends, and a group of one has nobody to send to.
// CHECK-LABEL: @collectives
// CHECK-NEXT: lazy.kernel(%arg0)
// CHECK: lazy.collective_broadcast
// CHECK-NOT: lazy.all_reduce
// CHECK: return %arg0
func.func @collectives(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = lazy.collective_broadcast %x root 1 rank 1 of 2 : tensor<4xf32> -> tensor<4xf32>
  %1 = lazy.all_reduce %0 by "sum" ranks 1 : tensor<4xf32> -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
