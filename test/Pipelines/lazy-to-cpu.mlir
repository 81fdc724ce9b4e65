// One op of each class, from the source and from the IR of every stage.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{save} x.npy f4 2x3 1 2 3 4 5 6
// RUN: %{save} i.npy i8 2x3 -1 0 2 1 -2 -3
// RUN: env LATTEN_DUMP=dump latten-run %s --input=x.npy --input=i.npy > printed
// RUN: FileCheck %s < printed
// RUN: latten-opt %s --lazy-to-cpu | latten-run - --input=x.npy --input=i.npy | diff - printed
// RUN: sh -c 'for f in $(find dump -name "*.mlir"); do \
// RUN:   latten-opt $f -o reprinted.mlir && echo $f \
// RUN:   && latten-run $f --input=x.npy --input=i.npy | diff - printed || exit 1; done' \
// RUN:   | grep fuse

// RUN: latten-opt %s --lazy-to-cpu --mlir-print-op-generic \
// RUN:   | mlir-opt --allow-unregistered-dialect | FileCheck %s --check-prefix=LOWERED
// LOWERED: llvm.func

!grid = tensor<2x3xf32>
!row = tensor<3xf32>
!index = tensor<2x3xi64>

func.func @main(%x: !grid, %given: !index)
    -> (tensor<3xi64>, !grid, !row, !row, !grid, tensor<2x2xf32>, !grid, !grid, !grid, !grid, !grid) {
  // CHECK: [0, 1, 2]
  %iota = lazy.iota 3 : tensor<3xi64>

  // CHECK-NEXT: [2, 6, 12], [20, 30, 42]
  %fma = lazy.fma %x, %x, %x : !grid

  // CHECK-NEXT: [6, 4, 2]
  %even = lazy.window %x offset 5 shape [3] strides [-2] : !grid -> !row

  // CHECK-NEXT: [17, 29, 45]
  %squares = lazy.sum %x times %x : !grid over [0] : !grid -> !row

  // CHECK-NEXT: [1, 3, 6], [4, 9, 15]
  %running = lazy.cumsum %x axis 1 : !grid

  // CHECK-NEXT: [14, 32], [32, 77]
  %t = lazy.permute %x by [1, 0] : !grid -> tensor<3x2xf32>
  %gram = lazy.matmul %x, %t : !grid, tensor<3x2xf32> -> tensor<2x2xf32>

  // CHECK-NEXT: [3, 1, 3], [5, 5, 4]
  %i = lazy.check_index %given size 3 : !index
  %gathered = lazy.gather %x[%i] axis 1 : !grid, !index

  // CHECK-NEXT: [2, 2, 3], [6, 5, 6]
  %scattered = lazy.scatter %x into %x[%i] axis 1 : !grid into !grid, !index

  // CHECK-NEXT: [1, 2, 3], [45, 29, 17]
  %written = lazy.write %squares into %x offset 5 strides [-1] : !row into !grid

  // CHECK-NEXT: [2, 3, 1], [5, 6, 4]
  %p:2 = lazy.split_by_ref %x axis 1 sections [1, 2] : !grid
  %rolled = lazy.concat %p#1, %p#0 axis 1 : tensor<2x2xf32>, tensor<2x1xf32> -> !grid

  // CHECK-NEXT: [2, 6, 12], [20, 30, 42]
  %fixed = lazy.detach %fma : !grid
  %loss = lazy.sum %x times %fixed : !grid over [0, 1] : !grid -> tensor<f32>
  %gradient = lazy.grad %loss wrt %x : tensor<f32> wrt !grid

  return %iota, %fma, %even, %squares, %running, %gram, %gathered, %scattered, %written, %rolled, %gradient
      : tensor<3xi64>, !grid, !row, !row, !grid, tensor<2x2xf32>, !grid, !grid, !grid, !grid, !grid
}
