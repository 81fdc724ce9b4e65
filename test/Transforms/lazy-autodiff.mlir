// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{save} x.npy f4 4 1 2 3 4
// RUN: %{save} s.npy f4 "" 2
// RUN: latten-opt %s --lazy-autodiff -o expanded.mlir
// RUN: not grep lazy.grad expanded.mlir
// RUN: latten-run expanded.mlir --entry=square --input=x.npy > out
// RUN: latten-run expanded.mlir --entry=detached --input=x.npy >> out
// RUN: latten-run expanded.mlir --entry=unused --input=x.npy --input=s.npy >> out
// RUN: latten-run expanded.mlir --entry=overwritten --input=x.npy >> out
// RUN: latten-run expanded.mlir --entry=second_order --input=s.npy >> out
// RUN: FileCheck %s < out

!row = tensor<4xf32>
!scalar = tensor<f32>

// CHECK: [2, 4, 6, 8]
func.func @square(%x: !row) -> !row {
  %0 = lazy.mul %x, %x : !row
  %loss = lazy.sum %0 over [0] : !row -> !scalar
  %dx = lazy.grad %loss wrt %x : !scalar wrt !row
  return %dx : !row
}

// CHECK-NEXT: [1, 2, 3, 4]
func.func @detached(%x: !row) -> !row {
  %fixed = lazy.detach %x : !row
  %0 = lazy.mul %x, %fixed : !row
  %loss = lazy.sum %0 over [0] : !row -> !scalar
  %dx = lazy.grad %loss wrt %x : !scalar wrt !row
  return %dx : !row
}

// An unused piece and an unused parameter get zeros.
// CHECK-NEXT: [0, 12, 8, 6]
// CHECK-NEXT: = 0
func.func @unused(%x: !row, %s: !scalar) -> (!row, !scalar) {
  %p:2 = lazy.split_by_ref %x axis 0 sections [1, 3] : !row
  %loss = lazy.prod %p#1 over [0] : tensor<3xf32> -> !scalar
  %dx, %ds = lazy.grad %loss wrt %x, %s : !scalar wrt !row, !scalar
  return %dx, %ds : !row, !scalar
}

// CHECK-NEXT: [0, 1, 1, 2]
func.func @overwritten(%x: !row) -> !row {
  %last = lazy.window %x offset 3 shape [] strides [] : !row -> !scalar
  %0 = lazy.write %last into %x offset 0 strides [] : !scalar into !row
  %loss = lazy.sum %0 over [0] : !row -> !scalar
  %dx = lazy.grad %loss wrt %x : !scalar wrt !row
  return %dx : !row
}

// The derivatives of the fourth power at 2.
// CHECK-NEXT: = 32
// CHECK-NEXT: = 48
func.func @second_order(%s: !scalar) -> (!scalar, !scalar) {
  %square = lazy.mul %s, %s : !scalar
  %fourth = lazy.mul %square, %square : !scalar
  %first = lazy.grad %fourth wrt %s : !scalar wrt !scalar
  %second = lazy.grad %first wrt %s : !scalar wrt !scalar
  return %first, %second : !scalar, !scalar
}
