//===- KernelOrder.h - An order of kernels with a low peak ------*- C++ -*-===//

#ifndef LATTEN_LIB_TRANSFORMS_KERNELORDER_H
#define LATTEN_LIB_TRANSFORMS_KERNELORDER_H

#include "Utils.h"

#include "llvm/ADT/SetVector.h"

namespace latten {

/// Who still needs each buffer of a fused function, as its kernels run. A
/// buffer is named by the value that `lazy::getPlace` gives.
class BufferUses {
public:
  explicit BufferUses(mlir::func::FuncOp function);

  /// The distinct buffers that `kernel` reads.
  static llvm::SmallSetVector<mlir::Value, 4> readBy(lazy::KernelOp kernel);

  /// Whether the program's caller gets `buffer`, or an outcome from it.
  bool isResult(mlir::Value buffer) const { return results.contains(buffer); }
  /// Whether `buffer` is free once its kernels have read it.
  bool isDisposable(mlir::Value buffer) const;
  unsigned countReaders(mlir::Value buffer) const {
    return readers.lookup(buffer);
  }
  /// Whether `buffer` is free after the one kernel that has yet to read it.
  bool isLastUse(mlir::Value buffer) const {
    return countReaders(buffer) == 1 && isDisposable(buffer);
  }

  void markRun(lazy::KernelOp kernel);

private:
  mutable mlir::func::FuncOp function;
  llvm::DenseMap<mlir::Value, unsigned> readers;
  llvm::DenseSet<mlir::Value> results;
};

/// Reorders the kernels of `function`.
void orderKernels(mlir::func::FuncOp function);

} // namespace latten

#endif // LATTEN_LIB_TRANSFORMS_KERNELORDER_H
