// RUN: latten-opt %s --lazy-to-linalg | %{run-upstream} | FileCheck %s

// Every primitive has a lowering, but for the collectives.
// RUN: sed -e '/lazy.grad/d' -e 's/%%0#1 : tensor<3xf64>/%%arg1 : tensor<3xf64>/' \
// RUN:     -e '/lazy.plan/,/^  }/d' -e '/@collectives/,/^  }/d' \
// RUN:     %S/../Dialect/syntax.mlir \
// RUN:   | latten-opt --lazy-expand-sort --lazy-convert-to-linalg | mlir-opt | not grep lazy

!grid = tensor<2x3xf32>
!row = tensor<3xf32>

func.func private @printMemrefF32(tensor<*xf32>)

func.func @print(%x: !grid) {
  %flat = lazy.reshape %x to [6] : !grid -> tensor<6xf32>
  %any = tensor.cast %flat : tensor<6xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}

func.func @printRow(%x: !row) {
  %any = tensor.cast %x : !row to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}

func.func @gradient(%x: !grid) -> !grid {
  %fixed = lazy.detach %x : !grid
  %square = lazy.mul %x, %x : !grid
  %loss = lazy.sum %square times %fixed : !grid over [0, 1] : !grid -> tensor<f32>
  %dx = lazy.grad %loss wrt %x : tensor<f32> wrt !grid
  return %dx : !grid
}

func.func @main() {
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : !grid

  // CHECK: [0, 0.693147, 1.09861, 1.38629, 1.60944, 1.79176]
  %log = lazy.log %x : !grid
  call @print(%log) : (!grid) -> ()

  // CHECK: [255, 254, 253, 252, 251, 250]
  %bytes = lazy.cast %x to ui8 : !grid
  %wrapped = lazy.neg %bytes : tensor<2x3xui8>
  %halves = lazy.cast %wrapped to bf16 : tensor<2x3xui8>
  %back = lazy.cast %halves to f32 : tensor<2x3xbf16>
  call @print(%back) : (!grid) -> ()

  // CHECK: [6, 4, 2, 6, 4, 2]
  %flat = lazy.reshape %x to [6] : !grid -> tensor<6xf32>
  %even = lazy.slice %flat starts [5] sizes [3] steps [-2] : tensor<6xf32> -> !row
  %twice = lazy.broadcast %even to [2, 3] : !row -> !grid
  call @print(%twice) : (!grid) -> ()

  // CHECK: [2, 4, 6, 1, 3, 5]
  %window = lazy.window %x offset 1 shape [2, 3] strides [-1, 2] : !grid -> !grid
  call @print(%window) : (!grid) -> ()

  // CHECK: [2, 3, 1, 5, 6, 4]
  %pieces:2 = lazy.split_by_ref %x axis 1 sections [1, 2] : !grid
  %rolled = lazy.concat %pieces#1, %pieces#0 axis 1 : tensor<2x2xf32>, tensor<2x1xf32> -> !grid
  call @print(%rolled) : (!grid) -> ()

  // CHECK: [17, 29, 45]
  %squares = lazy.sum %x times %x : !grid over [0] : !grid -> !row
  call @printRow(%squares) : (!row) -> ()

  // CHECK: [0, 0, 0]
  %nothing = lazy.constant dense<> : tensor<0x3xf32>
  %zeros = lazy.sum %nothing over [0] : tensor<0x3xf32> -> !row
  call @printRow(%zeros) : (!row) -> ()

  // CHECK: [1, 3, 6, 4, 9, 15]
  %running = lazy.cumsum %x axis 1 : !grid
  call @print(%running) : (!grid) -> ()

  // CHECK: [142, 188, 234, 340, 449, 558]
  %t = lazy.permute %x by [1, 0] : !grid -> tensor<3x2xf32>
  %gram = lazy.matmul %x, %t : !grid, tensor<3x2xf32> -> tensor<2x2xf32>
  %product = lazy.matmul %gram, %x : tensor<2x2xf32>, !grid -> !grid
  call @print(%product) : (!grid) -> ()

  // CHECK: [1, 2, 3, 45, 29, 17]
  %written = lazy.write %squares into %x offset 5 strides [-1] : !row into !grid
  call @print(%written) : (!grid) -> ()

  // CHECK: [3, 1, 3, 5, 5, 4]
  %given = arith.constant dense<[[-1, 0, 2], [1, -2, -3]]> : tensor<2x3xi64>
  %i = lazy.check_index %given size 3 : tensor<2x3xi64>
  %gathered = lazy.gather %x[%i] axis 1 : !grid, tensor<2x3xi64>
  call @print(%gathered) : (!grid) -> ()

  // CHECK: [2, 2, 3, 6, 5, 6]
  %last = lazy.scatter %x into %x[%i] axis 1 : !grid into !grid, tensor<2x3xi64>
  call @print(%last) : (!grid) -> ()

  // CHECK: [3, 2, 7, 10, 14, 6]
  %added = lazy.scatter %x into %x[%i] axis 1 accumulate : !grid into !grid, tensor<2x3xi64>
  call @print(%added) : (!grid) -> ()

  // CHECK: [2, 8, 18, 32, 50, 72]
  %dx = call @gradient(%x) : (!grid) -> !grid
  call @print(%dx) : (!grid) -> ()

  // No update has changed its operand.
  // CHECK: [1, 2, 3, 4, 5, 6]
  call @print(%x) : (!grid) -> ()
  return
}
