// RUN: latten-opt %s --split-input-file --lazy-expand-math | FileCheck %s

// Nothing is left that would become a call to libm.
// CHECK-LABEL: func.func @every_op
// CHECK-NOT:     {{math\.(exp|log|a?sin|a?cos|a?tan|erf|rsqrt|pow)|arith\.remf|fastmath}}
// CHECK:         return
func.func @every_op(%x: vector<4xf64>, %y: vector<4xf64>) -> vector<4xf64> {
  %0 = math.exp %x : vector<4xf64>
  %1 = math.expm1 %0 : vector<4xf64>
  %2 = math.log %1 : vector<4xf64>
  %3 = math.log1p %2 : vector<4xf64>
  %4 = math.log2 %3 : vector<4xf64>
  %5 = math.log10 %4 : vector<4xf64>
  %6 = math.sin %5 : vector<4xf64>
  %7 = math.cos %6 : vector<4xf64>
  %8 = math.tan %7 : vector<4xf64>
  %9 = math.asin %8 : vector<4xf64>
  %10 = math.acos %9 : vector<4xf64>
  %11 = math.atan %10 : vector<4xf64>
  %12 = math.sinh %11 : vector<4xf64>
  %13 = math.cosh %12 : vector<4xf64>
  %14 = math.tanh %13 : vector<4xf64>
  %15 = math.asinh %14 : vector<4xf64>
  %16 = math.acosh %15 : vector<4xf64>
  %17 = math.atanh %16 : vector<4xf64>
  %18 = math.erf %17 : vector<4xf64>
  %19 = math.rsqrt %18 : vector<4xf64>
  %20 = math.atan2 %19, %y : vector<4xf64>
  %21 = math.powf %20, %y : vector<4xf64>
  %22 = arith.remf %21, %y : vector<4xf64>
  return %22 : vector<4xf64>
}

// -----

// Huge angles go behind a branch, to one function per type.
// CHECK:       func.func private @__latten_reduce_huge_angle_f32(
// CHECK:       func.func private @__latten_reduce_huge_angle_v16f32(
// CHECK-SAME:    passthrough = ["cold", "noinline", "nounwind"]
// CHECK-NOT:   func.func private
// CHECK-LABEL: func.func @vector_angles
// CHECK:         %[[ANY:.+]] = vector.reduction <or>
// CHECK-NEXT:    scf.if %[[ANY]]
// CHECK-NEXT:      call @__latten_reduce_huge_angle_v16f32
// CHECK:           call @__latten_reduce_huge_angle_v16f32
func.func @vector_angles(%x: vector<16xf32>) -> vector<16xf32> {
  %0 = math.sin %x : vector<16xf32>
  %1 = math.tan %0 : vector<16xf32>
  return %1 : vector<16xf32>
}

// CHECK-LABEL: func.func @scalar_angle
// CHECK-NOT:     vector
// CHECK:         call @__latten_reduce_huge_angle_f32
func.func @scalar_angle(%x: f32) -> f32 {
  %0 = math.cos %x : f32
  return %0 : f32
}

// -----

// CHECK-LABEL: func.func @constants_are_shared_and_hoisted
// CHECK:         arith.constant 1.44269502 : f32
// CHECK-NOT:     arith.constant 1.44269502 : f32
// CHECK:         scf.for
// CHECK-NOT:       arith.constant
// CHECK:         return
func.func @constants_are_shared_and_hoisted(%x: f32, %n: index) -> f32 {
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c1 to %n step %c1 iter_args(%carried = %x) -> f32 {
    %0 = math.exp %carried : f32
    %1 = math.exp %0 : f32
    scf.yield %1 : f32
  }
  return %result : f32
}

// -----

func.func private @declaration(f32) -> f32

// CHECK-LABEL: func.func @other_types_are_left_alone
// CHECK-NEXT:    math.exp %{{.+}} : f16
// CHECK-NEXT:    math.exp %{{.+}} : vector<2x4xf32>
// CHECK-NEXT:    math.exp %{{.+}} : tensor<4xf32>
// CHECK-NEXT:    return
func.func @other_types_are_left_alone(
    %half: f16, %matrix: vector<2x4xf32>, %tensor: tensor<4xf32>)
    -> (f16, vector<2x4xf32>, tensor<4xf32>) {
  %0 = math.exp %half : f16
  %1 = math.exp %matrix : vector<2x4xf32>
  %2 = math.exp %tensor : tensor<4xf32>
  return %0, %1, %2 : f16, vector<2x4xf32>, tensor<4xf32>
}
