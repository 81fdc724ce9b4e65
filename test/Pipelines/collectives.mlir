// RUN: latten-opt %s --canonicalize --cse --lazy-to-cpu | FileCheck %s
// RUN: latten-opt %s --lazy-autodiff | FileCheck %s --check-prefix=GRAD
// RUN: not latten-opt %s --lazy-to-linalg 2>&1 | FileCheck %s --check-prefix=LINALG
// RUN: not latten-run %s --entry=dropped 2>&1 | FileCheck %s --check-prefix=ALONE
// LINALG: has no counterpart in linalg
// ALONE: is for a group of 2, but this process is rank 0 of 1

!grid = tensor<64x64xf32>
!half = tensor<32x64xf32>

// No collective is dead, or merged with its like.
// CHECK-LABEL: lazy.plan @dropped
// CHECK: lazy.all_reduce {{.*}} "max"
// CHECK: lazy.all_reduce {{.*}} "max"
// CHECK: lazy.all_reduce {{.*}} "min"
func.func @dropped() {
  %x = lazy.iota 4 : tensor<4xi64>
  %0 = lazy.all_reduce %x by "max" ranks 2 : tensor<4xi64> -> tensor<4xi64>
  %1 = lazy.all_reduce %x by "max" ranks 2 : tensor<4xi64> -> tensor<4xi64>
  %2 = lazy.all_reduce %x by "min" ranks 2 : tensor<4xi64> -> tensor<4xi64>
  return
}

// A piece is sent from where it lies, and gathered into its dead parent.
// CHECK-LABEL: lazy.plan @in_place
// CHECK-NOT: lazy.launch
// CHECK: lazy.start %arg0 offset 8192 into %arg0 offset 0
// CHECK-NOT: lazy.launch
// CHECK: lazy.finish(%arg0) offsets [0]
func.func @in_place(%x: !grid {lazy.donated}) -> !grid {
  %pieces:2 = lazy.split_by_ref %x axis 0 sections [32, 32] : !grid
  %0 = lazy.all_gather %pieces#1 sections [32, 32] rank 1 : !half -> !grid
  return %0 : !grid
}

// The first starts before the product that only the second needs, and nothing
// waits until a result is read.
// CHECK-LABEL: lazy.plan @overlap
// CHECK: lazy.launch
// CHECK-NEXT: lazy.start
// CHECK-NOT: lazy.await
// CHECK: lazy.launch
// CHECK-NEXT: lazy.start
// CHECK: }
// CHECK-NEXT: lazy.await 1
// CHECK-NEXT: lazy.launch
// CHECK-NEXT: lazy.finish
func.func @overlap(%x: !grid, %y: !grid) -> (!half, !half) {
  %late = lazy.matmul %x, %y : !grid, !grid -> !grid
  %early = lazy.matmul %y, %x : !grid, !grid -> !grid
  %0 = lazy.reduce_scatter %early by "sum" sections [32, 32] rank 0 : !grid -> !half
  %1 = lazy.reduce_scatter %late by "sum" sections [32, 32] rank 0 : !grid -> !half
  %2 = lazy.exp %0 : !half
  return %2, %1 : !half, !half
}

// An operand is not overwritten while it is on its way.
// CHECK-LABEL: lazy.plan @hazard
// CHECK: lazy.start %arg0
// CHECK: lazy.await 1
// CHECK-NEXT: lazy.launch @{{.*}}(%arg0
func.func @hazard(%x: !grid {lazy.donated}) -> (!half, !grid) {
  %0 = lazy.reduce_scatter %x by "sum" sections [32, 32] rank 0 : !grid -> !half
  %1 = lazy.exp %x : !grid
  return %0, %1 : !half, !grid
}

// Each gradient is a collective, in the reverse order.
// GRAD-LABEL: @gradients
// GRAD: lazy.sum
// GRAD: %[[A:.*]] = lazy.all_reduce {{.*}} "sum" ranks 2
// GRAD-NEXT: %[[B:.*]] = lazy.reduce_scatter %[[A]] by "sum" sections [32, 32] rank 1
// GRAD-NEXT: %[[C:.*]] = lazy.all_gather %[[B]] sections [32, 32] rank 1
// GRAD-NEXT: %[[D:.*]] = lazy.all_reduce %[[C]] by "sum" ranks 2
// GRAD-NEXT: return %[[D]]
func.func @gradients(%x: !grid) -> !grid {
  %0 = lazy.all_reduce %x by "sum" ranks 2 : !grid -> !grid
  %1 = lazy.reduce_scatter %0 by "sum" sections [32, 32] rank 1 : !grid -> !half
  %2 = lazy.all_gather %1 sections [32, 32] rank 1 : !half -> !grid
  %3 = lazy.collective_broadcast %2 root 1 rank 1 of 2 : !grid -> !grid
  %loss = lazy.sum %3 over [0, 1] : !grid -> tensor<f32>
  %dx = lazy.grad %loss wrt %x : tensor<f32> wrt !grid
  return %dx : !grid
}
