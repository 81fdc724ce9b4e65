//===- Utils.h - What the passes on functions share -------------*- C++ -*-===//

#ifndef LATTEN_LIB_TRANSFORMS_UTILS_H
#define LATTEN_LIB_TRANSFORMS_UTILS_H

#include "latten/Dialect/LazyOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace latten {

/// Whether `function` is one block of lazy ops on lazy tensors. If it is not,
/// emits an error.
bool verifyProgram(mlir::func::FuncOp function);

/// Erases the ops that nothing with an effect needs.
void eraseDeadOps(mlir::func::FuncOp function);

/// Returns the value of each of `marks` as a result that names the mark, and
/// erases the marks.
void storeLiveValues(mlir::func::FuncOp function,
                     llvm::ArrayRef<lazy::LiveOp> marks);

/// Builds a kernel with one result, which `build` makes from the block
/// arguments.
lazy::KernelOp createKernel(
    mlir::OpBuilder &builder, mlir::Location loc, mlir::Type type,
    mlir::ValueRange inputs,
    llvm::function_ref<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)> build);

/// Whether `op` must be computed only once, because its order of summation is
/// up to its kernel or because it needs a kernel of its own.
bool isComputedOnce(mlir::Operation *op);

/// Rough instructions per element to compute each value from stored ones.
class RecomputeCosts {
public:
  static constexpr int Load = 2;
  static constexpr int Prohibitive = 1 << 12;

  int lookup(mlir::Value value) const { return costs.lookup_or(value, Load); }
  /// Sets the cost of `op`'s results from those of its operands.
  void add(mlir::Operation *op);
  void markStored(mlir::Value value) { costs.erase(value); }

private:
  llvm::DenseMap<mlir::Value, int> costs;
};

} // namespace latten

#endif // LATTEN_LIB_TRANSFORMS_UTILS_H
