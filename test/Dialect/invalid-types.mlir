// The types and attributes that no primitive takes.

// RUN: latten-opt %s --split-input-file --verify-diagnostics

func.func @dynamic(%x: tensor<?xf32>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<?xf32>
  return
}

// -----

func.func @rank_9(%x: tensor<1x1x1x1x1x1x1x1x1xf32>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<1x1x1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @too_large(%x: tensor<4294967296x4294967296xf32>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @explicitly_signed(%x: tensor<si32>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<si32>
  return
}

// -----

func.func @odd_width(%x: tensor<i4>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<i4>
  return
}

// -----

func.func @complex(%x: tensor<complex<f32>>) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<complex<f32>>
  return
}

// -----

func.func @encoded(%x: tensor<2xf32, "sparse">) {
  // expected-error @+1 {{does not support the type}}
  %0 = lazy.copy %x : tensor<2xf32, "sparse">
  return
}

// -----

func.func @unranked(%x: tensor<*xf32>) {
  // expected-error @+1 {{invalid kind of type specified}}
  %0 = lazy.copy %x : tensor<*xf32>
  return
}

// -----

func.func @not_float(%x: tensor<i32>) {
  // expected-error @+1 {{'input' must hold floats, not int32}}
  %0 = lazy.exp %x : tensor<i32>
  return
}

// -----

func.func @not_number(%x: tensor<i1>) {
  // expected-error @+1 {{'lhs' must hold numbers, not bool}}
  %0 = lazy.add %x, %x : tensor<i1>
  return
}

// -----

func.func @not_integer(%x: tensor<i1>) {
  // expected-error @+1 {{'lhs' must hold integers, not bool}}
  %0 = lazy.shl %x, %x : tensor<i1>
  return
}

// -----

func.func @not_bits(%x: tensor<f32>) {
  // expected-error @+1 {{'input' must hold integers or bool, not float32}}
  %0 = lazy.not %x : tensor<f32>
  return
}

// -----

func.func @not_word(%x: tensor<i64>) {
  // expected-error @+1 {{'lhs' must hold uint64, not int64}}
  %0 = lazy.random_bits %x, %x : tensor<i64>
  return
}

// -----

func.func @not_index(%x: tensor<i32>) {
  // expected-error @+1 {{'indices' must hold int64, not int32}}
  %0 = lazy.check_index %x size 1 : tensor<i32>
  return
}

// -----

func.func @not_bool(%x: tensor<f32>) {
  // expected-error @+1 {{'condition' must hold bool, not float32}}
  %0 = lazy.select %x, %x, %x : tensor<f32>, tensor<f32>
  return
}

// -----

func.func @cast_target(%x: tensor<f32>) {
  // expected-error @+1 {{needs 'dtype' to be a supported element type}}
  %0 = lazy.cast %x to index : tensor<f32>
  return
}

// -----

func.func @not_splat() {
  // expected-error @+1 {{needs 'value' to be a supported tensor whose elements are all equal}}
  %0 = lazy.constant dense<[1, 2]> : tensor<2xi32>
  return
}

// -----

func.func @vector_constant() {
  // expected-error @+1 {{needs 'value' to be a supported tensor}}
  %0 = lazy.constant dense<1> : vector<2xi32>
  return
}

// -----

func.func @missing_attribute(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{requires attribute 'axis'}}
  %0 = "lazy.cumsum"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @narrow_attribute(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{attribute 'axis' failed to satisfy constraint}}
  %0 = "lazy.cumsum"(%x) <{axis = 0 : i32}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @missing_operand(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{expected 2 operands, but found 1}}
  %0 = "lazy.add"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @no_operands() {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{cannot take 0 operands}}
  %0 = "lazy.concat"() <{axis = 0}> : () -> tensor<2x3xf32>
  return
}

// -----

func.func @wrong_result(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{are incompatible with return type(s)}}
  %0 = lazy.sum %x over [0] : tensor<2x3xf32> -> tensor<2xf32>
  return
}
