// RUN: latten-opt %s --lazy-simplify | FileCheck %s

!t = tensor<2x3xf32>

// Each step exposes the next: a fold, then a merge, then another fold.
// CHECK-LABEL: @chain
// CHECK-NEXT: %[[E:.*]] = lazy.exp %arg1
// CHECK-NEXT: return %[[E]]
func.func @chain(%c: tensor<2x3xi1>, %x: !t) -> !t {
  %0 = lazy.permute %x by [1, 0] : !t -> tensor<3x2xf32>
  %1 = lazy.permute %0 by [1, 0] : tensor<3x2xf32> -> !t
  %2 = lazy.exp %x : !t
  %3 = lazy.exp %1 : !t
  %4 = lazy.select %c, %2, %3 : tensor<2x3xi1>, !t
  return %4 : !t
}

// CHECK-LABEL: @different
// CHECK-COUNT-2: lazy.constant
// CHECK-COUNT-2: lazy.cumsum
func.func @different(%x: !t) -> (!t, !t, !t, !t) {
  %0 = lazy.constant dense<0.0> : !t
  %1 = lazy.constant dense<-0.0> : !t
  %2 = lazy.cumsum %x axis 0 : !t
  %3 = lazy.cumsum %x axis 1 : !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}

// Checks are numbered, so even equal and unused ones stay.
// CHECK-LABEL: @effects
// CHECK-COUNT-2: lazy.check_index
func.func @effects(%i: tensor<4xi64>) {
  %0 = lazy.check_index %i size 3 : tensor<4xi64>
  %1 = lazy.check_index %i size 3 : tensor<4xi64>
  return
}
