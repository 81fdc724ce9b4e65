// RUN: latten-opt %s --lazy-resolve-liveness | FileCheck %s

!row = tensor<1024xf32>
!grid = tensor<1024x1024xf32>

// CHECK-LABEL: @dead
// CHECK-NEXT: lazy.neg
// CHECK-NEXT: return
func.func @dead(%x: !row) -> !row {
  %0 = lazy.exp %x : !row
  %1 = lazy.log %0 : !row
  %2 = lazy.neg %x : !row
  return %2 : !row
}

// The pairwise differences of an n-body step are large, and cheap to redo.
// CHECK-LABEL: @cheap_stays_lazy
// CHECK-SAME: -> tensor<1024xf32> {
// CHECK-NOT: lazy.live
// CHECK: return
func.func @cheap_stays_lazy(%x: !row) -> !row {
  %rows = lazy.broadcast %x to [1024, 1024] : !row -> !grid
  %columns = lazy.permute %rows by [1, 0] : !grid -> !grid
  %delta = lazy.sub %rows, %columns : !grid
  %force = lazy.sum %delta over [1] : !grid -> !row
  lazy.live %delta id 0 : !grid
  return %force : !row
}

// CHECK-LABEL: @costly_is_stored
// CHECK-SAME: -> (tensor<1024xf32>, tensor<1024x1024xf32> {lazy.live = 7 : i64})
// CHECK: %[[P:.*]] = lazy.matmul
// CHECK: return %{{.*}}, %[[P]]
func.func @costly_is_stored(%x: !grid) -> !row {
  %product = lazy.matmul %x, %x : !grid, !grid -> !grid
  %total = lazy.sum %product over [1] : !grid -> !row
  lazy.live %product id 7 : !grid
  return %total : !row
}

// Leaving this cheap value lazy would keep all of a dead argument in memory.
// CHECK-LABEL: @frees_an_argument
// CHECK-SAME: {lazy.donated}
// CHECK-SAME: {lazy.live = 0 : i64}
func.func @frees_an_argument(%x: !grid {lazy.owned}) -> tensor<1x1024xf32> {
  %first = lazy.slice %x starts [0, 0] sizes [1, 1024] steps [1, 1] : !grid -> tensor<1x1024xf32>
  %held = lazy.neg %first : tensor<1x1024xf32>
  %result = lazy.exp %held : tensor<1x1024xf32>
  lazy.live %held id 0 : tensor<1x1024xf32>
  return %result : tensor<1x1024xf32>
}

// CHECK-LABEL: @donation
// CHECK-SAME: %arg0: tensor<1024xf32> {lazy.donated}
// CHECK-NOT: lazy.donated
// CHECK: return
func.func @donation(%dead: !row {lazy.owned}, %held: !row {lazy.owned}, %lent: !row) -> !row {
  %0 = lazy.fma %dead, %held, %lent : !row
  lazy.live %held id 0 : !row
  return %0 : !row
}
