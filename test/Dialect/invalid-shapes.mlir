// Each way in which a shape rule rejects its operands.

// RUN: latten-opt %s --split-input-file --verify-diagnostics

func.func @iota() {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the shape [-1] has a negative size}}
  %0 = lazy.iota -1 : tensor<1xi64>
  return
}

// -----

func.func @no_broadcasting(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // expected-error @+1 {{all of {lhs, rhs} have same type}}
  %0 = "lazy.add"(%x, %y) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @no_promotion(%x: tensor<f32>, %y: tensor<f64>) {
  // expected-error @+1 {{all of {lhs, rhs} have same type}}
  %0 = "lazy.lt"(%x, %y) : (tensor<f32>, tensor<f64>) -> tensor<i1>
  return
}

// -----

func.func @select(%x: tensor<3xi1>, %y: tensor<2x3xf32>) {
  // expected-error @+1 {{the shapes [3] and [2, 3] differ}}
  %0 = lazy.select %x, %y, %y : tensor<3xi1>, tensor<2x3xf32>
  return
}

// -----

func.func @bitcast(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{float32 and int64 differ in width}}
  %0 = lazy.bitcast %x to i64 : tensor<2x3xf32>
  return
}

// -----

func.func @bitcast_to_bool(%x: tensor<i8>) {
  // expected-error @+1 {{int8 and bool differ in width}}
  %0 = lazy.bitcast %x to i1 : tensor<i8>
  return
}

// -----

func.func @reshape_count(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{6 elements do not fill the shape [7]}}
  %0 = lazy.reshape %x to [7] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @reshape_negative(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the shape [-2, -3] has a negative size}}
  %0 = lazy.reshape %x to [-2, -3] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @reshape_rank(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{a tensor has at most 8 axes}}
  %0 = lazy.reshape %x to [1, 1, 1, 1, 1, 1, 1, 1, 6] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @permute_length(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{'order' has 1 items for 2 axes}}
  %0 = lazy.permute %x by [0] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @permute_repeat(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the order [0, 0] leaves out axis 1}}
  %0 = lazy.permute %x by [0, 0] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @broadcast(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the shape [2, 3] does not broadcast to [1, 3]}}
  %0 = lazy.broadcast %x to [1, 3] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @broadcast_overflow(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{more than 2^48 elements}}
  %0 = lazy.broadcast %x to [9223372036854775807, 2, 3] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @slice_length(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{'steps' has 1 items for 2 axes}}
  %0 = lazy.slice %x starts [0, 0] sizes [1, 1] steps [1] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @slice_step(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the step of axis 1 is 0}}
  %0 = lazy.slice %x starts [0, 0] sizes [1, 1] steps [1, 0] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @slice_end(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{2 elements from 1 in steps of 2 do not fit axis 1 of size 3}}
  %0 = lazy.slice %x starts [0, 1] sizes [1, 2] steps [1, 2] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @slice_negative(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{-1 elements from 0}}
  %0 = lazy.slice %x starts [0, 0] sizes [-1, 1] steps [1, 1] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @slice_overflow(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{do not fit axis 1}}
  %0 = lazy.slice %x starts [0, 0] sizes [1, 3] steps [1, -9223372036854775808] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @window_outside(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the window reaches outside the 6 elements}}
  %0 = lazy.window %x offset 1 shape [3] strides [-1] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @dynamic_window_overlap(%x: tensor<2x3xf32>, %at: tensor<i64>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the strides [1, 1] overlap}}
  %0 = lazy.dynamic_window %x offset %at shape [2, 2] strides [1, 1] : tensor<2x3xf32>, tensor<i64> -> tensor<f32>
  return
}

// -----

func.func @dynamic_write_outside(%x: tensor<2x3xf32>, %at: tensor<i64>) {
  // expected-error @+1 {{the window reaches outside the 6 elements}}
  %0 = lazy.dynamic_write %x into %x offset %at strides [9223372036854775807, -1] : tensor<2x3xf32> into tensor<2x3xf32>, tensor<i64>
  return
}

// -----

func.func @dynamic_write_offset(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{'offset' must be an int64 scalar}}
  %0 = lazy.dynamic_write %x into %x offset %x strides [3, 1] : tensor<2x3xf32> into tensor<2x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @split_axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axis 2 is out of range for rank 2}}
  %0 = lazy.split_by_ref %x axis 2 sections [1] : tensor<2x3xf32>
  return
}

// -----

func.func @split_none(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{there must be at least one section}}
  %0 = lazy.split_by_ref %x axis 0 sections [] : tensor<2x3xf32>
  return
}

// -----

func.func @split_negative(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{section 1 is negative}}
  %0 = lazy.split_by_ref %x axis 1 sections [1, -1] : tensor<2x3xf32>
  return
}

// -----

func.func @split_over(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{the sections add up to more than 3, the size of axis 1}}
  %0 = lazy.split_by_ref %x axis 1 sections [1, 9223372036854775807] : tensor<2x3xf32>
  return
}

// -----

func.func @split_under(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{the sections add up to 2, but axis 1 has size 3}}
  %0 = lazy.split_by_ref %x axis 1 sections [2] : tensor<2x3xf32>
  return
}

// -----

func.func @sum_axis(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{axis -1 is out of range for rank 2}}
  %0 = lazy.sum %x over [-1] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @max_order(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the axes must be distinct and ascending}}
  %0 = lazy.max %x over [1, 0] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @min_repeat(%x: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the axes must be distinct and ascending}}
  %0 = lazy.min %x over [0, 0] : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @sum_weights(%x: tensor<2x3xf32>, %y: tensor<2x3xf64>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the element types float32 and float64 differ}}
  %0 = lazy.sum %x times %y : tensor<2x3xf64> over [] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @sort(%x: tensor<i64>) {
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0 = lazy.sort %x : tensor<i64>
  return
}

// -----

func.func @cumsum(%x: tensor<f32>) {
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0 = lazy.cumsum %x axis 0 : tensor<f32>
  return
}

// -----

func.func @matmul_types(%x: tensor<2x3xf32>, %y: tensor<3x3xf16>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the element types float32 and float16 differ}}
  %0 = lazy.matmul %x, %y : tensor<2x3xf32>, tensor<3x3xf16> -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_rank(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the operands must have the same rank, of 2 or more}}
  %0 = lazy.matmul %x, %y : tensor<2x3xf32>, tensor<3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_batch(%x: tensor<2x3x3xf32>, %y: tensor<1x3x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the batch axes differ}}
  %0 = lazy.matmul %x, %y : tensor<2x3x3xf32>, tensor<1x3x3xf32> -> tensor<2x3x3xf32>
  return
}

// -----

func.func @matmul_inner(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the left operand has 3 columns, but the right one has 2 rows}}
  %0 = lazy.matmul %x, %y : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @concat_types(%x: tensor<2x3xf32>, %y: tensor<2x3xi32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the element types float32 and int32 differ}}
  %0 = lazy.concat %x, %y axis 0 : tensor<2x3xf32>, tensor<2x3xi32> -> tensor<2x3xf32>
  return
}

// -----

func.func @concat_shapes(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the shapes [2, 3] and [2, 4] may differ only on axis 0}}
  %0 = lazy.concat %x, %y axis 0 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @concat_size(%x: tensor<281474976710656xi8>, %y: tensor<1xi8>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{more than 2^48 elements}}
  %0 = lazy.concat %x, %y axis 0 : tensor<281474976710656xi8>, tensor<1xi8> -> tensor<281474976710656xi8>
  return
}

// -----

func.func @write_types(%x: tensor<2x3xf32>, %y: tensor<2xf64>) {
  // expected-error @+1 {{the element types float32 and float64 differ}}
  %0 = lazy.write %y into %x offset 0 strides [1] : tensor<2xf64> into tensor<2x3xf32>
  return
}

// -----

func.func @write_outside(%x: tensor<2x3xf32>, %y: tensor<2xf32>) {
  // expected-error @+1 {{the window reaches outside the 6 elements}}
  %0 = lazy.write %y into %x offset 5 strides [1] : tensor<2xf32> into tensor<2x3xf32>
  return
}

// -----

func.func @write_broadcast(%x: tensor<2x3xf32>, %y: tensor<2xf32>) {
  // expected-error @+1 {{the strides [0] overlap}}
  %0 = lazy.write %y into %x offset 0 strides [0] : tensor<2xf32> into tensor<2x3xf32>
  return
}

// -----

func.func @check_index(%x: tensor<i64>) {
  // expected-error @+1 {{-1 is not the size of an axis}}
  %0 = lazy.check_index %x size -1 : tensor<i64>
  return
}

// -----

func.func @gather_type(%x: tensor<2x3xf32>, %y: tensor<2x3xi32>) {
  // expected-error @+1 {{'indices' must hold int64, not int32}}
  %0 = lazy.gather %x[%y] axis 0 : tensor<2x3xf32>, tensor<2x3xi32>
  return
}

// -----

func.func @gather_shape(%x: tensor<2x3xf32>, %y: tensor<2xi64>) {
  // expected-error @+1 {{the shapes [2, 3] and [2] may differ only on axis 0}}
  %0 = lazy.gather %x[%y] axis 0 : tensor<2x3xf32>, tensor<2xi64>
  return
}

// -----

func.func @gather_empty(%x: tensor<0xf32>, %y: tensor<1xi64>) {
  // expected-error @+1 {{axis 0 is empty, so no index is in range}}
  %0 = lazy.gather %x[%y] axis 0 : tensor<0xf32>, tensor<1xi64>
  return
}

// -----

func.func @scatter_shape(%x: tensor<3xf32>, %y: tensor<2xi64>) {
  // expected-error @+1 {{the shapes [2] and [3] differ}}
  %0 = lazy.scatter %x into %x[%y] axis 0 : tensor<3xf32> into tensor<3xf32>, tensor<2xi64>
  return
}

// -----

func.func @scatter_bool(%x: tensor<2xi1>, %y: tensor<2xi64>) {
  // expected-error @+1 {{bool elements cannot be added}}
  %0 = lazy.scatter %x into %x[%y] axis 0 accumulate : tensor<2xi1> into tensor<2xi1>, tensor<2xi64>
  return
}

// -----

func.func @no_ranks(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{a group cannot have 0 ranks}}
  %0 = lazy.all_reduce %x by "sum" ranks 0 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @unknown_reduction(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{needs 'op' to be sum, mean, prod, max or min}}
  %0 = lazy.all_reduce %x by "xor" ranks 2 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @mean_of_integers(%x: tensor<4xi32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{a mean needs floats, not int32}}
  %0 = lazy.all_reduce %x by "mean" ranks 2 : tensor<4xi32> -> tensor<4xi32>
  return
}

// -----

func.func @scattered_sections(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{the sections add up to 5, but axis 0 has size 4}}
  %0 = lazy.reduce_scatter %x by "sum" sections [4, 1] rank 0 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @negative_shard(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{section 1 is not from 0 to 2^48}}
  %0 = lazy.reduce_scatter %x by "sum" sections [5, -1] rank 0 : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @gathered_section(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{this rank's section is 1, but axis 0 has size 4}}
  %0 = lazy.all_gather %x sections [4, 1] rank 1 : tensor<4xf32> -> tensor<5xf32>
  return
}

// -----

func.func @gathered_number(%x: tensor<f32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0 = lazy.all_gather %x sections [1, 1] rank 1 : tensor<f32> -> tensor<2xf32>
  return
}

// -----

func.func @outside_root(%x: tensor<4xf32>) {
  // expected-error @+2 {{failed to infer returned types}}
  // expected-error @+1 {{root 2 is not in a group of 2}}
  %0 = lazy.collective_broadcast %x root 2 rank 0 of 2 : tensor<4xf32> -> tensor<4xf32>
  return
}
