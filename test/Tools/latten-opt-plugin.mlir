// RUN: latten-opt %s --load-pass-plugin=%{binary}/lib/libExamplePlugin.so \
// RUN:   --pass-pipeline='builtin.module(absorb-negation,cse)' | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %[[SUM:.*]] = lazy.add %arg0, %arg1
// CHECK-NEXT: return %[[SUM]]
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = lazy.neg %y : tensor<4xf32>
  %1 = lazy.sub %x, %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}
