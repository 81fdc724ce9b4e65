// RUN: latten-opt %s --lazy-form-attention | FileCheck %s
// RUN: latten-opt %s --lazy-form-attention --lazy-fuse | FileCheck %s --check-prefix=FUSED
// RUN: latten-opt %s --lazy-form-attention --lazy-decompose | FileCheck %s --implicit-check-not=lazy.attend --check-prefix=APART

!q = tensor<8x6xf32>
!k = tensor<6x8xf32>
!s = tensor<8x8xf32>
!row = tensor<8xf32>
!column = tensor<8x1xf32>

// CHECK-LABEL: @plain
// CHECK-NEXT: lazy.matmul
// CHECK-NEXT: %[[S:.*]] = lazy.add
// CHECK-NEXT: %[[R:.*]] = lazy.attend %[[S]], %arg2
// CHECK-NEXT: return %[[R]]
// FUSED-LABEL: @plain
// FUSED: lazy.kernel
// FUSED-NOT: lazy.kernel
// FUSED: return
// APART: @plain
func.func @plain(%q: !q, %k: !k, %v: !q, %bias: !s) -> !q {
  %0 = lazy.matmul %q, %k : !q, !k -> !s
  %1 = lazy.add %0, %bias : !s
  %2 = lazy.max %1 over [1] : !s -> !row
  %3 = lazy.reshape %2 to [8, 1] : !row -> !column
  %4 = lazy.broadcast %3 to [8, 8] : !column -> !s
  %5 = lazy.sub %1, %4 : !s
  %6 = lazy.exp %5 : !s
  %7 = lazy.sum %6 over [1] : !s -> !row
  %8 = lazy.reshape %7 to [8, 1] : !row -> !column
  %9 = lazy.broadcast %8 to [8, 8] : !column -> !s
  %10 = lazy.div %6, %9 : !s
  %11 = lazy.matmul %10, %v : !s, !q -> !q
  return %11 : !q
}

// CHECK-LABEL: @weights_are_needed
// CHECK-NOT: lazy.attend
// FUSED-LABEL: @weights_are_needed
func.func @weights_are_needed(%q: !q, %k: !k, %v: !q) -> (!q, !s) {
  %1 = lazy.matmul %q, %k : !q, !k -> !s
  %2 = lazy.max %1 over [1] : !s -> !row
  %3 = lazy.reshape %2 to [8, 1] : !row -> !column
  %4 = lazy.broadcast %3 to [8, 8] : !column -> !s
  %5 = lazy.sub %1, %4 : !s
  %6 = lazy.exp %5 : !s
  %7 = lazy.sum %6 over [1] : !s -> !row
  %8 = lazy.reshape %7 to [8, 1] : !row -> !column
  %9 = lazy.broadcast %8 to [8, 8] : !column -> !s
  %10 = lazy.div %6, %9 : !s
  %11 = lazy.matmul %10, %v : !s, !q -> !q
  return %11, %10 : !q, !s
}

// Each weight is divided by the total of another row.
// CHECK-LABEL: @totals_along_the_wrong_axis
// CHECK-NOT: lazy.attend
func.func @totals_along_the_wrong_axis(%q: !q, %k: !k, %v: !q) -> !q {
  %1 = lazy.matmul %q, %k : !q, !k -> !s
  %2 = lazy.max %1 over [1] : !s -> !row
  %3 = lazy.reshape %2 to [8, 1] : !row -> !column
  %4 = lazy.broadcast %3 to [8, 8] : !column -> !s
  %5 = lazy.sub %1, %4 : !s
  %6 = lazy.exp %5 : !s
  %7 = lazy.sum %6 over [1] : !s -> !row
  %9 = lazy.broadcast %7 to [8, 8] : !row -> !s
  %10 = lazy.div %6, %9 : !s
  %11 = lazy.matmul %10, %v : !s, !q -> !q
  return %11 : !q
}
