// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{save} x.npy f4 2x3 1 2 3 4 5 6
// RUN: %{save} one.npy i8 '' 1
// RUN: %{save} wrong.npy i8 '' -5

// RUN: latten-opt %s --lazy-to-cpu | FileCheck %s --check-prefix=PLAN
// PLAN-LABEL: lazy.plan @window
// PLAN: %[[MOVED:.*]] = lazy.advance %arg0 by %arg1 step 4 most 2
// PLAN: lazy.launch @{{.*}}(%[[MOVED]],

// RUN: latten-run %s --entry=window --input=x.npy --input=one.npy | FileCheck %s --check-prefix=ONE
// ONE: float32[2] = [5, 2]
// RUN: latten-run %s --entry=window --input=x.npy --input=wrong.npy | FileCheck %s --check-prefix=END
// END: float32[2] = [6, 3]
func.func @window(%x: tensor<2x3xf32>, %at: tensor<i64>) -> tensor<2xf32> {
  %0 = lazy.dynamic_window %x offset %at shape [2] strides [-3]
      : tensor<2x3xf32>, tensor<i64> -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// The loss is the sum of x, with two elements replaced by their squares.
// RUN: latten-run %s --entry=gradient --input=x.npy --input=one.npy | FileCheck %s --check-prefix=GRADIENT
// GRADIENT: float32[2, 3] = {{\[}}[1, 4, 1], [1, 10, 1]]
func.func @gradient(%x: tensor<2x3xf32>, %at: tensor<i64>) -> tensor<2x3xf32> {
  %0 = lazy.dynamic_window %x offset %at shape [2] strides [3]
      : tensor<2x3xf32>, tensor<i64> -> tensor<2xf32>
  %1 = lazy.mul %0, %0 : tensor<2xf32>
  %2 = lazy.dynamic_write %1 into %x offset %at strides [3]
      : tensor<2xf32> into tensor<2x3xf32>, tensor<i64>
  %3 = lazy.sum %2 over [0, 1] : tensor<2x3xf32> -> tensor<f32>
  %4 = lazy.grad %3 wrt %x : tensor<f32> wrt tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}
