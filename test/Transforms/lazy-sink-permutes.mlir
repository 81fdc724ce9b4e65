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
