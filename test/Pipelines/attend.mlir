// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{save} scores.npy f4 2x2 7 7 0 -1000
// RUN: %{save} values.npy f4 2x2 1 2 5 10

// RUN: latten-run %s --input=scores.npy --input=values.npy | FileCheck %s
// CHECK:      float32[2, 2] = {{\[}}[3, 6], [1, 2]]
// CHECK-NEXT: float32[2, 2] = {{\[}}[-3, 3], [0, 0]]
// CHECK-NEXT: float32[2, 2] = {{\[}}[1.5, 1.5], [0.5, 0.5]]

// RUN: latten-opt %s --lazy-to-linalg | FileCheck %s --check-prefix=LINALG --implicit-check-not=lazy.
// LINALG: math.exp
// LINALG: linalg.matmul

!t = tensor<2x2xf32>

func.func @main(%scores: !t, %values: !t) -> (!t, !t, !t) {
  %0 = lazy.attend %scores, %values : !t, !t -> !t
  %1 = lazy.sum %0 over [0, 1] : !t -> tensor<f32>
  %2:2 = lazy.grad %1 wrt %scores, %values : tensor<f32> wrt !t, !t
  return %0, %2#0, %2#1 : !t, !t, !t
}
