// The verifiers of the ops that are not primitives.

// RUN: latten-opt %s --split-input-file --verify-diagnostics

func.func @grad_of_nothing(%x: tensor<f32>) {
  // expected-error @+1 {{needs at least one parameter}}
  "lazy.grad"(%x) : (tensor<f32>) -> ()
  return
}

// -----

func.func @grad_parameter(%x: tensor<f32>) {
  %y = lazy.exp %x : tensor<f32>
  // expected-error @+1 {{takes only function arguments as parameters}}
  %0 = lazy.grad %y wrt %y : tensor<f32> wrt tensor<f32>
  return
}

// -----

func.func @grad_of_integer(%x: tensor<f32>, %y: tensor<i32>) {
  // expected-error @+1 {{can only differentiate floats, not 'tensor<i32>'}}
  %0 = lazy.grad %x wrt %y : tensor<f32> wrt tensor<i32>
  return
}

// -----

func.func @grad_of_vector(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @+1 {{needs an output with one element}}
  %0 = lazy.grad %x wrt %y : tensor<4xf32> wrt tensor<4xf32>
  return
}

// -----

func.func @grad_type(%x: tensor<f32>, %y: tensor<4xf32>) {
  // expected-error @+1 {{each gradient has the type of its parameter}}
  %0 = "lazy.grad"(%x, %y) : (tensor<f32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @live_type(%x: tensor<?xf32>) {
  // expected-error @+1 {{must be statically shaped tensor}}
  lazy.live %x id 0 : tensor<?xf32>
  return
}

// -----

func.func @report_type(%x: tensor<1xi64>) {
  // expected-error @+1 {{needs a tensor<i64>}}
  lazy.report_index %x check 0 : tensor<1xi64>
  return
}

// -----

func.func @report_number(%x: tensor<i64>) {
  // expected-error @+1 {{has a negative number}}
  lazy.report_index %x check -1 : tensor<i64>
  return
}

// -----

func.func @kernel_terminator(%x: tensor<4xf32>) {
  // expected-error @+1 {{must end in 'lazy.yield'}}
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    llvm.unreachable
  }
  return
}

// -----

func.func @kernel_arguments(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a block argument of each input's type}}
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>, %extra: tensor<4xf32>):
    lazy.yield %in : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_results(%x: tensor<4xf32>) {
  // expected-error @+1 {{must yield its results}}
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    lazy.yield %in, %in : tensor<4xf32>, tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_in_parts(%x: tensor<4xf32>) {
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    // expected-error @+1 {{cannot be part of a kernel}}
    %1 = lazy.concat %in axis 0 : tensor<4xf32> -> tensor<4xf32>
    lazy.yield %1 : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_foreign(%x: tensor<4xf32>) {
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    // expected-error @+1 {{cannot be part of a kernel}}
    %1 = arith.negf %in : tensor<4xf32>
    lazy.yield %1 : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_scan(%x: tensor<4xf32>) {
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    // expected-error @+1 {{can only be the anchor of its kernel}}
    %1 = lazy.cumsum %in axis 0 : tensor<4xf32>
    %2 = lazy.neg %1 : tensor<4xf32>
    lazy.yield %2 : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_update(%x: tensor<4xf32>) {
  %0 = lazy.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    %1 = lazy.neg %in : tensor<4xf32>
    // expected-error @+1 {{must update an input of its kernel}}
    %2 = lazy.write %in into %1 offset 3 strides [-1] : tensor<4xf32> into tensor<4xf32>
    lazy.yield %2 : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_memory_count(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs memory for every result or for none}}
  %0 = lazy.kernel(%x) into(%x, %x : tensor<4xf32>, tensor<4xf32>) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    lazy.yield %in : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_memory_size(%x: tensor<4xf32>, %y: tensor<4xi8>) {
  // expected-error @+1 {{cannot store 'tensor<4xf32>' into 'tensor<4xi8>'}}
  %0 = lazy.kernel(%x) into(%y : tensor<4xi8>) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    lazy.yield %in : tensor<4xf32>
  }
  return
}

// -----

func.func @kernel_update_memory(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @+1 {{must store an update into the tensor that it updates}}
  %0 = lazy.kernel(%x) into(%y : tensor<4xf32>) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: tensor<4xf32>):
    %1 = lazy.write %in into %in offset 3 strides [-1] : tensor<4xf32> into tensor<4xf32>
    lazy.yield %1 : tensor<4xf32>
  }
  return
}

// -----

func.func @stray_yield(%x: tensor<4xf32>) {
  // expected-error @+1 {{expects parent op 'lazy.kernel'}}
  lazy.yield %x : tensor<4xf32>
}

// -----

func.func @stray_alloc() {
  // expected-error @+1 {{expects parent op 'lazy.plan'}}
  %0 = lazy.alloc 4
  return
}

// -----

// expected-error @+1 {{must take and return tensors}}
lazy.plan @plan (f32) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  lazy.finish(%x) offsets [0]
}

// -----

// expected-error @+1 {{needs a buffer for each argument}}
lazy.plan @plan () -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  lazy.finish(%x) offsets [0]
}

// -----

// expected-error @+1 {{must finish with a buffer and offset for each result}}
lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  lazy.finish(%x) offsets []
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{needs an offset for each buffer}}
  lazy.launch @kernel(%x) offsets [] units 1 work 1 scratch 0 copied 0
  lazy.finish(%x) offsets [0]
}

// -----

// expected-error @+1 {{needs a buffer for each argument}}
lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: f32):
  %0 = lazy.alloc 16
  lazy.finish(%0) offsets [0]
}

// -----

// expected-error @+1 {{has more live ids than results}}
lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [0, 1] {
^bb0(%x: !lazy.buffer):
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{cannot be part of a plan}}
  %0 = lazy.iota 1 : tensor<1xi64>
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{has a negative size}}
  %0 = lazy.alloc -1
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{has a negative count}}
  lazy.launch @kernel() offsets [] units -1 work 1 scratch 0 copied 0
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{has a negative number}}
  lazy.report %x offset 0 check -1
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  // expected-error @+1 {{needs 8 bytes at offset 12 of a buffer of 16}}
  lazy.report %x offset 12 check 0
  lazy.finish(%x) offsets [0]
}

// -----

lazy.plan @plan (tensor<4xf32>) -> tensor<4xf32> live [] {
^bb0(%x: !lazy.buffer):
  %0 = lazy.alloc 15
  // expected-error @+1 {{needs 16 bytes at offset 0 of a buffer of 15}}
  lazy.finish(%0) offsets [0]
}

// -----

func.func @guest_outside_its_host() {
  %0 = lazy.empty : tensor<16xf32>
  // expected-error @+1 {{does not lie within its host}}
  %1 = lazy.empty arena 4 in(%0 : tensor<16xf32>) : tensor<16xf32>
  return
}

// -----

func.func @host_is_an_argument(%x: tensor<16xf32>) {
  // expected-error @+1 {{needs a host that is a buffer of its own}}
  %0 = lazy.empty arena 0 in(%x : tensor<16xf32>) : tensor<16xf32>
  return
}

// -----

func.func @fused_collective(%x: tensor<f32>) {
  %0 = lazy.kernel(%x) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f32>):
    %e = lazy.exp %in : tensor<f32>
    // expected-error @+1 {{must have its kernel to itself}}
    %s = lazy.all_reduce %e by "sum" ranks 2 : tensor<f32> -> tensor<f32>
    lazy.yield %s : tensor<f32>
  }
  return
}

// -----

lazy.plan @early_await () -> () live [] {
  // expected-error @+1 {{waits for a collective that has not started}}
  lazy.await 1
  lazy.finish() offsets []
}

// -----

lazy.plan @no_room_to_gather () -> () live [] {
  %0 = lazy.alloc 8
  // expected-error @+1 {{needs 16 bytes at offset 0 of a buffer of 8}}
  lazy.start %0 offset 0 into %0 offset 0 {
  ^bb0(%in: tensor<2xf32>):
    %1 = lazy.all_gather %in sections [2, 2] rank 0 : tensor<2xf32> -> tensor<4xf32>
  }
  lazy.finish() offsets []
}
