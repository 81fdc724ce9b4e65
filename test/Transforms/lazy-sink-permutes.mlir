// RUN: latten-opt %s --lazy-sink-permutes | FileCheck %s

!wide = tensor<5x7xf32>
!tall = tensor<7x5xf32>

// CHECK-LABEL: @epilogue
// CHECK-NEXT: %[[P:.*]] = lazy.matmul
// CHECK-NEXT: %[[B:.*]] = lazy.permute %arg2 by [1, 0]
// CHECK-NEXT: %[[S:.*]] = lazy.add %[[P]], %[[B]]
// CHECK-NEXT: %[[T:.*]] = lazy.tanh %[[S]]
// CHECK-NEXT: %[[R:.*]] = lazy.permute %[[T]] by [1, 0]
// CHECK-NEXT: return %[[R]]
func.func @epilogue(%a: !wide, %b: tensor<7x7xf32>, %bias: !tall) -> !tall {
  %0 = lazy.matmul %a, %b : !wide, tensor<7x7xf32> -> !wide
  %1 = lazy.permute %0 by [1, 0] : !wide -> !tall
  %2 = lazy.add %1, %bias : !tall
  %3 = lazy.tanh %2 : !tall
  return %3 : !tall
}

// CHECK-LABEL: @argument
// CHECK-NEXT: lazy.permute
// CHECK-NEXT: lazy.tanh
func.func @argument(%a: !wide) -> !tall {
  %0 = lazy.permute %a by [1, 0] : !wide -> !tall
  %1 = lazy.tanh %0 : !tall
  return %1 : !tall
}

// CHECK-LABEL: @written
// CHECK-NEXT: %[[B:.*]] = lazy.permute %arg1 by [1, 0]
// CHECK-NEXT: %[[P:.*]] = lazy.matmul %[[B]], %arg0
// CHECK-NEXT: lazy.write %[[P]]
func.func @written(%a: !tall, %b: tensor<7x7xf32>, %flat: tensor<40xf32>) -> tensor<40xf32> {
  %0 = lazy.permute %a by [1, 0] : !tall -> !wide
  %1 = lazy.matmul %0, %b : !wide, tensor<7x7xf32> -> !wide
  %2 = lazy.permute %1 by [1, 0] : !wide -> !tall
  %3 = lazy.write %2 into %flat offset 5 strides [5, 1] : !tall into tensor<40xf32>
  return %3 : tensor<40xf32>
}

// CHECK-LABEL: @written_and_returned
// CHECK-NEXT: lazy.matmul %arg0, %arg1
// CHECK-NEXT: lazy.permute
// CHECK-NEXT: lazy.write
func.func @written_and_returned(%a: !wide, %b: tensor<7x7xf32>, %flat: tensor<40xf32>)
    -> (tensor<40xf32>, !wide) {
  %0 = lazy.matmul %a, %b : !wide, tensor<7x7xf32> -> !wide
  %1 = lazy.permute %0 by [1, 0] : !wide -> !tall
  %2 = lazy.write %1 into %flat offset 5 strides [5, 1] : !tall into tensor<40xf32>
  return %2, %0 : tensor<40xf32>, !wide
}
