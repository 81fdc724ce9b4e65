// RUN: latten-opt %s --lazy-convert-to-linalg --split-input-file --verify-diagnostics \
// RUN:   | mlir-opt --split-input-file --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=lazy. --implicit-check-not=xui

// The sign moves from the type into the op.
// CHECK-LABEL: @signs(%arg0: tensor<4xi8>) -> tensor<4xi1>
// CHECK: linalg.generic
// CHECK: arith.cmpi ult
// CHECK: arith.cmpi slt
func.func @signs(%x: tensor<4xui8>) -> tensor<4xi1> {
  %signed = lazy.bitcast %x to i8 : tensor<4xui8>
  %0 = lazy.lt %x, %x : tensor<4xui8>
  %1 = lazy.lt %signed, %signed : tensor<4xi8>
  %2 = lazy.and %0, %1 : tensor<4xi1>
  return %2 : tensor<4xi1>
}

// CHECK-LABEL: @caller
// CHECK: call @signs(%arg0) : (tensor<4xi8>) -> tensor<4xi1>
func.func @caller(%x: tensor<4xui8>) -> tensor<4xi1> {
  %0 = call @signs(%x) : (tensor<4xui8>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @halves(%arg0: tensor<4xbf16>) -> tensor<4xbf16>
// CHECK: arith.bitcast %{{.*}} : bf16 to i16
// CHECK: math.exp %{{.*}} : f32
// CHECK: arith.bitcast %{{.*}} : i16 to bf16
func.func @halves(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %0 = lazy.exp %x : tensor<4xbf16>
  return %0 : tensor<4xbf16>
}

// CHECK-LABEL: @reduction
// CHECK: iterator_types = ["reduction", "parallel", "reduction"]
func.func @reduction(%x: tensor<2x3x4xf32>) -> tensor<3xf32> {
  %0 = lazy.max %x over [0, 2] : tensor<2x3x4xf32> -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @products
// CHECK: linalg.matmul ins(%arg0, %arg0
// CHECK: linalg.batch_matmul {{.*}} -> tensor<6x4x4xf32>
func.func @products(%x: tensor<4x4xf32>, %y: tensor<2x3x4x4xf16>) -> (tensor<4x4xf32>, tensor<2x3x4x4xf16>) {
  %0 = lazy.matmul %x, %x : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  %1 = lazy.matmul %y, %y : tensor<2x3x4x4xf16>, tensor<2x3x4x4xf16> -> tensor<2x3x4x4xf16>
  return %0, %1 : tensor<4x4xf32>, tensor<2x3x4x4xf16>
}

// CHECK-LABEL: @planned
// CHECK: arith.negf
// CHECK: cf.assert
func.func @planned(%x: tensor<4xf32> {lazy.donated}, %worst: tensor<i64> {lazy.owned}) -> (tensor<4xf32> {lazy.live = 1}) {
  %memory = lazy.empty : tensor<4xf32>
  %0 = lazy.kernel(%x) into(%memory : tensor<4xf32>) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    %1 = lazy.neg %in : tensor<4xf32>
    lazy.yield %1 : tensor<4xf32>
  }
  lazy.live %0 id 0 : tensor<4xf32>
  lazy.report_index %worst check 0 : tensor<i64>
  return %0 : tensor<4xf32>
}

// -----

func.func @needs_autodiff(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{failed to legalize operation 'lazy.grad'}}
  %0 = lazy.grad %x wrt %x : tensor<f32> wrt tensor<f32>
  return %0 : tensor<f32>
}
