// The upstream program stops at a bad index even if nothing reads it.

// RUN: sed 's/SIZE/3/' %s | latten-opt --lazy-to-linalg | %{run-upstream}
// RUN: sed 's/SIZE/2/' %s | latten-opt --lazy-to-linalg | %{lower-upstream} > %t
// RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash %{mlir-runner} %t

func.func @main() {
  %given = arith.constant dense<[0, -3]> : tensor<2xi64>
  %checked = lazy.check_index %given size SIZE : tensor<2xi64>
  return
}
