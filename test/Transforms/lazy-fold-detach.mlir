// RUN: latten-opt %s --lazy-fold-detach | FileCheck %s

!t = tensor<f32>

// CHECK-LABEL: @costs_nothing
// CHECK-NEXT: %[[E:.*]] = lazy.exp %arg0
// CHECK-NEXT: return %[[E]]
func.func @costs_nothing(%x: !t) -> !t {
  %0 = lazy.detach %x : !t
  %1 = lazy.exp %0 : !t
  %2 = lazy.detach %1 : !t
  return %2 : !t
}

// Only the first detach reaches the request, by way of two other ops.
// CHECK-LABEL: @feeds_a_gradient
// CHECK-NEXT: lazy.detach %arg0
// CHECK-NOT: lazy.detach
// CHECK: return
func.func @feeds_a_gradient(%x: !t) -> (!t, !t) {
  %kept = lazy.detach %x : !t
  %beside = lazy.detach %x : !t
  %0 = lazy.exp %kept : !t
  %loss = lazy.mul %0, %x : !t
  %gradient = lazy.grad %loss wrt %x : !t wrt !t
  %after = lazy.detach %gradient : !t
  return %beside, %after : !t, !t
}
