// RUN: latten-opt %s --lazy-split-to-views --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=lazy.split_by_ref --implicit-check-not=lazy.concat

!whole = tensor<4x6xf32>
!one = tensor<4x1xf32>
!two = tensor<4x2xf32>
!three = tensor<4x3xf32>

// CHECK-LABEL: @pieces
// CHECK-DAG: %[[A:.*]] = lazy.slice %arg0 starts [0, 0] sizes [4, 1] steps [1, 1]
// CHECK-DAG: %[[C:.*]] = lazy.slice %arg0 starts [0, 3] sizes [4, 3] steps [1, 1]
// CHECK-NEXT: return %[[A]], %[[C]]
func.func @pieces(%x: !whole) -> (!one, !three) {
  %p:3 = lazy.split_by_ref %x axis 1 sections [1, 2, 3] : !whole
  return %p#0, %p#2 : !one, !three
}

// CHECK-LABEL: @all_joined
// CHECK-NEXT: return %arg0
func.func @all_joined(%x: !whole) -> !whole {
  %p:3 = lazy.split_by_ref %x axis 1 sections [1, 2, 3] : !whole
  %0 = lazy.concat %p#0, %p#1, %p#2 axis 1 : !one, !two, !three -> !whole
  return %0 : !whole
}

// CHECK-LABEL: @adjacent_joined
// CHECK-NEXT: %[[S:.*]] = lazy.slice %arg0 starts [0, 1] sizes [4, 5] steps [1, 1]
// CHECK-NEXT: return %[[S]]
func.func @adjacent_joined(%x: !whole) -> tensor<4x5xf32> {
  %p:3 = lazy.split_by_ref %x axis 1 sections [1, 2, 3] : !whole
  %0 = lazy.concat %p#1, %p#2 axis 1 : !two, !three -> tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}

// CHECK-LABEL: @not_adjacent
// CHECK-COUNT-3: lazy.concat
func.func @not_adjacent(%x: !whole, %y: !whole) -> (!whole, !whole, tensor<8x3xf32>) {
  %p:2 = lazy.split_by_ref %x axis 1 sections [3, 3] : !whole
  %q:2 = lazy.split_by_ref %y axis 1 sections [3, 3] : !whole
  %swapped = lazy.concat %p#1, %p#0 axis 1 : !three, !three -> !whole
  %mixed = lazy.concat %p#0, %q#1 axis 1 : !three, !three -> !whole
  %stacked = lazy.concat %p#0, %p#1 axis 0 : !three, !three -> tensor<8x3xf32>
  return %swapped, %mixed, %stacked : !whole, !whole, tensor<8x3xf32>
}
