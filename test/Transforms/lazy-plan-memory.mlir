// RUN: latten-opt %s --lazy-decompose --lazy-fuse --lazy-plan-memory | FileCheck %s

!grid = tensor<64x64xf32>
!row = tensor<64xf32>

// CHECK-LABEL: @reuses_donated
// CHECK-NEXT: lazy.kernel(%arg0) into(%arg0 :
func.func @reuses_donated(%x: !grid {lazy.donated}) -> !grid {
  %0 = lazy.exp %x : !grid
  return %0 : !grid
}

// CHECK-LABEL: @keeps_lent
// CHECK-NEXT: %[[M:.*]] = lazy.empty :
// CHECK-NEXT: lazy.kernel(%arg0) into(%[[M]] :
func.func @keeps_lent(%x: !grid) -> !grid {
  %0 = lazy.exp %x : !grid
  return %0 : !grid
}

// A transpose in place would read what it has overwritten.
// CHECK-LABEL: @reads_other_elements
// CHECK-NEXT: %[[M:.*]] = lazy.empty :
// CHECK-NEXT: lazy.kernel(%arg0) into(%[[M]] :
func.func @reads_other_elements(%x: !grid {lazy.donated}) -> !grid {
  %t = lazy.permute %x by [1, 0] : !grid -> !grid
  %0 = lazy.add %x, %t : !grid
  return %0 : !grid
}

// Two products exist at a time. The temporaries take turns in the arena and in
// the result's buffer, so nothing more is allocated.
// CHECK-LABEL: @arena
// CHECK-SAME: lazy.live_bytes = 32768 : i64, lazy.planned_bytes = 32768
// CHECK: %[[RESULT:.*]] = lazy.empty :
// CHECK: lazy.empty arena 0 :
// CHECK: lazy.empty arena 0 in(%[[RESULT]] :
// CHECK: lazy.empty arena 0 :
// CHECK: into(%[[RESULT]] :
func.func @arena(%x: !grid) -> !grid {
  %0 = lazy.matmul %x, %x : !grid, !grid -> !grid
  %1 = lazy.matmul %0, %x : !grid, !grid -> !grid
  %2 = lazy.matmul %1, %x : !grid, !grid -> !grid
  %3 = lazy.matmul %2, %x : !grid, !grid -> !grid
  return %3 : !grid
}

// Each large scan is consumed before the next one is made.
// CHECK-LABEL: @order
// CHECK: lazy.cumsum
// CHECK: lazy.sum
// CHECK: lazy.cumsum
// CHECK: lazy.sum
func.func @order(%x: !grid, %y: !grid) -> (!row, !row) {
  %0 = lazy.cumsum %x axis 0 : !grid
  %1 = lazy.cumsum %y axis 0 : !grid
  %2 = lazy.sum %0 over [0] : !grid -> !row
  %3 = lazy.sum %1 over [0] : !grid -> !row
  return %2, %3 : !row, !row
}

// CHECK-LABEL: @writes_in_place
// CHECK-NEXT: lazy.kernel({{.*}}) into(%arg0 :
// CHECK-NOT: lazy.kernel
// CHECK: return
func.func @writes_in_place(%x: !grid {lazy.donated}, %row: !row) -> !grid {
  %0 = lazy.write %row into %x offset 64 strides [1] : !row into !grid
  return %0 : !grid
}

// CHECK-LABEL: @writes_to_a_copy
// CHECK: %[[COPY:.*]] = lazy.kernel(%arg0)
// CHECK: lazy.kernel({{.*}}) into(%[[COPY]] :
func.func @writes_to_a_copy(%x: !grid {lazy.donated}, %row: !row) -> (!grid, !grid) {
  %0 = lazy.write %row into %x offset 64 strides [1] : !row into !grid
  return %0, %x : !grid, !grid
}

// CHECK-LABEL: @producers_fill_a_concat
// CHECK: %[[M:.*]] = lazy.empty : tensor<64x128xf32>
// CHECK: %[[A:.*]] = lazy.kernel({{.*}}) into(%[[M]] :
// CHECK: lazy.exp
// CHECK-NEXT: lazy.write
// CHECK: lazy.kernel({{.*}}) into(%[[A]] :
// CHECK: lazy.log
// CHECK-NEXT: lazy.write
// CHECK-NOT: lazy.kernel
func.func @producers_fill_a_concat(%x: !grid) -> tensor<64x128xf32> {
  %0 = lazy.exp %x : !grid
  %1 = lazy.log %x : !grid
  %2 = lazy.concat %0, %1 axis 1 : !grid, !grid -> tensor<64x128xf32>
  return %2 : tensor<64x128xf32>
}

// The scan stores into its part of the result, which leaves its write no work.
// CHECK-LABEL: @scan_in_its_part
// CHECK: %[[WHOLE:.*]] = lazy.empty : tensor<128xf32>
// CHECK: %[[PART:.*]] = lazy.empty arena 256 in(%[[WHOLE]] :
// CHECK: lazy.kernel(%arg0) into(%[[PART]] :
// CHECK: lazy.kernel({{.*}} {elided}
func.func @scan_in_its_part(%x: !row) -> tensor<128xf32> {
  %0 = lazy.cumsum %x axis 0 : !row
  %1 = lazy.concat %x, %0 axis 0 : !row, !row -> tensor<128xf32>
  return %1 : tensor<128xf32>
}

// CHECK-LABEL: @scan_is_kept
// CHECK-NOT: elided
// CHECK: return
func.func @scan_is_kept(%x: !row) -> (tensor<128xf32>, !row) {
  %0 = lazy.cumsum %x axis 0 : !row
  %1 = lazy.concat %x, %0 axis 0 : !row, !row -> tensor<128xf32>
  return %1, %0 : tensor<128xf32>, !row
}

// A constant that must outlive its update is filled in again.
// CHECK-LABEL: @shared_constant
// CHECK: lazy.constant
// CHECK-NOT: lazy.copy
// CHECK: lazy.constant
// CHECK-NOT: lazy.copy
// CHECK: lazy.write
func.func @shared_constant(%row: tensor<64xf32>) -> (!grid, !grid) {
  %zeros = lazy.constant dense<0.0> : !grid
  %0 = lazy.write %row into %zeros offset 64 strides [1] : tensor<64xf32> into !grid
  return %0, %zeros : !grid, !grid
}
