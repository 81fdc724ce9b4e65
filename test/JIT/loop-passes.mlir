// RUN: latten-run %s --target=avx2 --emit=llvm | FileCheck %s

// The loop over the depth scales only its own counter, adds it to addresses from
// outside, and says how often it runs.

// CHECK:      icmp slt i64 %[[STEP:[0-9]+]], 100
// CHECK-NEXT: br {{.*}} !prof ![[TRIPS:[0-9]+]]
// CHECK-NOT:  {{add|mul}} i64
// CHECK:      mul i64 %[[STEP]],
// CHECK-NOT:  {{add|mul}} i64
// CHECK:      mul i64 %[[STEP]],
// CHECK-NOT:  {{add|mul}} i64
// CHECK:      add i64 %[[STEP]], 1
// CHECK:      ![[TRIPS]] = !{!"branch_weights", i32 100, i32 1}

func.func @main(%a: tensor<24x100xf32>, %b: tensor<100x48xf32>) -> tensor<24x48xf32> {
  %0 = lazy.matmul %a, %b : tensor<24x100xf32>, tensor<100x48xf32> -> tensor<24x48xf32>
  return %0 : tensor<24x48xf32>
}
