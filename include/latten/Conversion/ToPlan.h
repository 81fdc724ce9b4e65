//===- ToPlan.h - From kernels to launches ----------------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_TOPLAN_H
#define LATTEN_CONVERSION_TOPLAN_H

#include "latten/Conversion/LoopGraph.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace latten {

/// How a target runs one kernel.
struct KernelCode {
  struct Stage {
    std::string function;
    int64_t units, work, scratch;
  };
  llvm::SmallVector<Stage, 1> stages;
  /// Bytes that the stages share. If any, they are one more argument.
  int64_t workspace = 0;
};

using KernelGenerator =
    llvm::function_ref<KernelCode(const LoopGraph &, unsigned numArguments)>;

/// Replaces `function`, whose memory is planned, by a `lazy.plan`. Calls
/// `generate` once for each distinct kernel.
mlir::LogicalResult convertToPlan(mlir::func::FuncOp function,
                                  KernelGenerator generate);

} // namespace latten

#endif // LATTEN_CONVERSION_TOPLAN_H
