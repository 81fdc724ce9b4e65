// RUN: latten-opt %s --lazy-expand-sort | FileCheck %s
// RUN: latten-opt %s --lazy-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: not latten-opt %s --lazy-decompose --lazy-fuse --lazy-plan-memory --lazy-codegen-gpu 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING
// RUN: not latten-opt %s --lazy-convert-to-linalg 2>&1 | FileCheck %s --check-prefix=MISSING

// GPU: lazy.launch
// MISSING: run --lazy-expand-sort first

// CHECK-LABEL:   func @three_rounds
// CHECK-COUNT-3: lazy.gather
// CHECK-NOT:     lazy.gather
// CHECK-NOT:     lazy.sort
func.func @three_rounds(%x: tensor<5x3xi64>) -> tensor<5x3xi64> {
  %0 = lazy.sort %x : tensor<5x3xi64>
  return %0 : tensor<5x3xi64>
}

// CHECK-LABEL: func @one_element
// CHECK-NEXT:  return %arg0
func.func @one_element(%x: tensor<5x1xi64>) -> tensor<5x1xi64> {
  %0 = lazy.sort %x : tensor<5x1xi64>
  return %0 : tensor<5x1xi64>
}
