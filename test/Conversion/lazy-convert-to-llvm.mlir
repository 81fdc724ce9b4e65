// RUN: latten-opt %s --lazy-convert-to-llvm | mlir-translate --mlir-to-llvmir | FileCheck %s

// CHECK-LABEL: define float @lengths
// CHECK: phi <4 x float>
// CHECK: call <4 x float> @llvm.sqrt
// CHECK: fadd <4 x float>
// CHECK: extractelement
func.func @lengths(%x: f32, %count: i64) -> f32 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = vector.broadcast %x : f32 to vector<4xf32>
  %total = scf.for %i = %zero to %count step %one iter_args(%sum = %start) -> vector<4xf32> : i64 {
    %root = math.sqrt %sum : vector<4xf32>
    %next = arith.addf %sum, %root : vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  %first = vector.extract %total[0] : f32 from vector<4xf32>
  return %first : f32
}
