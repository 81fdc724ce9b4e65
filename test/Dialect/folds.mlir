// RUN: latten-opt %s --canonicalize | FileCheck %s

!row = tensor<4xf32>
!bits = tensor<4xi32>
!grid = tensor<4x4xf32>

// CHECK-LABEL: @involutions
// CHECK-NEXT: return %arg0, %arg1
func.func @involutions(%x: !row, %i: !bits) -> (!row, !bits) {
  %0 = lazy.neg %x : !row
  %1 = lazy.neg %0 : !row
  %2 = lazy.not %i : !bits
  %3 = lazy.not %2 : !bits
  return %1, %3 : !row, !bits
}

// CHECK-LABEL: @select
// CHECK-NEXT: return %arg1, %arg1, %arg2
func.func @select(%c: tensor<4xi1>, %x: !row, %y: !row) -> (!row, !row, !row) {
  %true = lazy.constant dense<true> : tensor<4xi1>
  %false = lazy.constant dense<false> : tensor<4xi1>
  %0 = lazy.select %c, %x, %x : tensor<4xi1>, !row
  %1 = lazy.select %true, %x, %y : tensor<4xi1>, !row
  %2 = lazy.select %false, %x, %y : tensor<4xi1>, !row
  return %0, %1, %2 : !row, !row, !row
}

// CHECK-LABEL: @nothing_to_do
// CHECK-NEXT: return %arg0
func.func @nothing_to_do(%x: !row) -> !row {
  %0 = lazy.cast %x to f32 : !row
  %1 = lazy.bitcast %0 to f32 : !row
  %2 = lazy.sum %1 over [] : !row -> !row
  %3 = lazy.prod %2 over [] : !row -> !row
  %4 = lazy.max %3 over [] : !row -> !row
  %5 = lazy.min %4 over [] : !row -> !row
  %6 = lazy.concat %5 axis 0 : !row -> !row
  %7 = lazy.reshape %6 to [4] : !row -> !row
  %8 = lazy.broadcast %7 to [4] : !row -> !row
  %9 = lazy.permute %8 by [0] : !row -> !row
  %10 = lazy.slice %9 starts [0] sizes [4] steps [1] : !row -> !row
  %11 = lazy.window %10 offset 0 shape [4] strides [1] : !row -> !row
  return %11 : !row
}

// Each of these keeps its operand's type, but not its elements.
// CHECK-LABEL: @same_type
// CHECK-NEXT: lazy.permute
// CHECK-NEXT: lazy.slice
// CHECK-NEXT: lazy.window
// CHECK-NEXT: lazy.sum
func.func @same_type(%x: !grid) -> (!grid, !grid, !grid, !grid) {
  %0 = lazy.permute %x by [1, 0] : !grid -> !grid
  %1 = lazy.slice %x starts [3, 0] sizes [4, 4] steps [-1, 1] : !grid -> !grid
  %2 = lazy.window %x offset 0 shape [4, 4] strides [0, 1] : !grid -> !grid
  %3 = lazy.sum %x times %x : !grid over [] : !grid -> !grid
  return %0, %1, %2, %3 : !grid, !grid, !grid, !grid
}

// CHECK-LABEL: @view_of_constant
// CHECK-NEXT: %[[C:.*]] = lazy.constant dense<-0.000000e+00> : tensor<3xf32>
// CHECK-NEXT: return %[[C]]
func.func @view_of_constant() -> tensor<3xf32> {
  %0 = lazy.constant dense<-0.0> : tensor<f32>
  %1 = lazy.broadcast %0 to [2, 8] : tensor<f32> -> tensor<2x8xf32>
  %2 = lazy.permute %1 by [1, 0] : tensor<2x8xf32> -> tensor<8x2xf32>
  %3 = lazy.reshape %2 to [16] : tensor<8x2xf32> -> tensor<16xf32>
  %4 = lazy.slice %3 starts [1] sizes [4] steps [2] : tensor<16xf32> -> !row
  %5 = lazy.window %4 offset 1 shape [3] strides [1] : !row -> tensor<3xf32>
  return %5 : tensor<3xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[R:.*]] = lazy.reshape %arg0 to [2, 8]
// CHECK-NEXT: return %[[R]], %arg0
func.func @reshapes(%x: !grid) -> (tensor<2x8xf32>, !grid) {
  %0 = lazy.reshape %x to [16] : !grid -> tensor<16xf32>
  %1 = lazy.reshape %0 to [2, 8] : tensor<16xf32> -> tensor<2x8xf32>
  %2 = lazy.reshape %0 to [4, 4] : tensor<16xf32> -> !grid
  return %1, %2 : tensor<2x8xf32>, !grid
}

// CHECK-LABEL: @broadcasts
// CHECK-NEXT: lazy.broadcast %arg0 to [2, 4, 4]
// CHECK-NEXT: return
func.func @broadcasts(%x: !row) -> tensor<2x4x4xf32> {
  %0 = lazy.broadcast %x to [4, 4] : !row -> !grid
  %1 = lazy.broadcast %0 to [2, 4, 4] : !grid -> tensor<2x4x4xf32>
  return %1 : tensor<2x4x4xf32>
}

// CHECK-LABEL: @permutes
// CHECK-NEXT: %[[P:.*]] = lazy.permute %arg0 by [2, 1, 0]
// CHECK-NEXT: return %[[P]], %arg0
func.func @permutes(%x: tensor<2x3x4xf32>) -> (tensor<4x3x2xf32>, tensor<2x3x4xf32>) {
  %0 = lazy.permute %x by [1, 2, 0] : tensor<2x3x4xf32> -> tensor<3x4x2xf32>
  %1 = lazy.permute %0 by [1, 0, 2] : tensor<3x4x2xf32> -> tensor<4x3x2xf32>
  %2 = lazy.permute %0 by [2, 0, 1] : tensor<3x4x2xf32> -> tensor<2x3x4xf32>
  return %1, %2 : tensor<4x3x2xf32>, tensor<2x3x4xf32>
}

// CHECK-LABEL: @slices
// CHECK-NEXT: lazy.slice %arg0 starts [15] sizes [2] steps [-6]
// CHECK-NEXT: lazy.slice %arg0 starts [13] sizes [1] steps [1]
// CHECK-NEXT: return
func.func @slices(%x: tensor<20xf32>) -> (tensor<2xf32>, tensor<1xf32>) {
  %0 = lazy.slice %x starts [17] sizes [8] steps [-2] : tensor<20xf32> -> tensor<8xf32>
  %1 = lazy.slice %0 starts [1] sizes [2] steps [3] : tensor<8xf32> -> tensor<2xf32>
  // The product of these steps would overflow.
  %2 = lazy.slice %0 starts [2] sizes [1] steps [9223372036854775807] : tensor<8xf32> -> tensor<1xf32>
  return %1, %2 : tensor<2xf32>, tensor<1xf32>
}

// CHECK-LABEL: @two_flips
// CHECK-NEXT: return %arg0
func.func @two_flips(%x: !row) -> !row {
  %0 = lazy.slice %x starts [3] sizes [4] steps [-1] : !row -> !row
  %1 = lazy.slice %0 starts [3] sizes [4] steps [-1] : !row -> !row
  return %1 : !row
}

// CHECK-LABEL: @unsafe_arithmetic
// CHECK:      lazy.mul
// CHECK-NEXT: lazy.add
// CHECK-NEXT: lazy.sub
// CHECK-NEXT: lazy.div
// CHECK-NEXT: lazy.exp
// CHECK-NEXT: lazy.log
// CHECK-NEXT: lazy.cast
// CHECK-NEXT: lazy.cast
// CHECK-NEXT: lazy.eq
func.func @unsafe_arithmetic(%x: !row) -> (!row, !row, !row, !row, !row, !row, tensor<4xi1>) {
  %zero = lazy.constant dense<0.0> : !row
  %0 = lazy.mul %x, %zero : !row  // NaN for an infinity.
  %1 = lazy.add %x, %zero : !row  // Not -0 for -0.
  %2 = lazy.sub %x, %x : !row
  %3 = lazy.div %x, %x : !row
  %exp = lazy.exp %x : !row
  %4 = lazy.log %exp : !row
  %half = lazy.cast %x to f16 : !row
  %5 = lazy.cast %half to f32 : tensor<4xf16>
  %6 = lazy.eq %x, %x : !row
  return %0, %1, %2, %3, %4, %5, %6 : !row, !row, !row, !row, !row, !row, tensor<4xi1>
}

// CHECK-LABEL: @not_identities
// CHECK-NEXT: lazy.copy
// CHECK-NEXT: lazy.detach
// CHECK-NEXT: lazy.grad
func.func @not_identities(%x: tensor<f32>) -> tensor<f32> {
  %0 = lazy.copy %x : tensor<f32>
  %1 = lazy.detach %0 : tensor<f32>
  %2 = lazy.grad %1 wrt %x : tensor<f32> wrt tensor<f32>
  return %2 : tensor<f32>
}

// CHECK-LABEL: @unused
// CHECK-NEXT: lazy.neg
// CHECK-NEXT: lazy.live
// CHECK-NEXT: lazy.check_index
// CHECK-NEXT: return
func.func @unused(%x: !row, %i: tensor<4xi64>) {
  %dead = lazy.exp %x : !row
  %held = lazy.neg %x : !row
  lazy.live %held id 0 : !row
  %checked = lazy.check_index %i size 3 : tensor<4xi64>
  return
}
