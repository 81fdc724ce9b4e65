//===- Chains.h - Kernels that run a block of rows at a time ----*- C++ -*-===//
//
// The steps of a stencil cannot be fused, since each reads its input at several
// places. They can take turns on a block of rows that stays in one core's
// cache, if each computes the few rows around the block that the next ones
// need.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CONVERSION_CHAINS_H
#define LATTEN_LIB_CONVERSION_CHAINS_H

#include "latten/Conversion/LoopGraph.h"
#include "latten/Dialect/LazyOps.h"

namespace latten {

struct PendingKernel {
  lazy::KernelOp op;
  LoweredKernel lowered;
};

/// See `lazy.blocks`.
struct Chain {
  struct Argument {
    /// Whether it lies in the memory of the thread, and not in its operand.
    bool isLocal;
    /// In bytes: where the first block starts, and how far each row moves it.
    int64_t offset, step;
  };
  struct Stage {
    /// The work of one block.
    LoopGraph graph;
    llvm::SmallVector<Argument> arguments;
  };

  llvm::SmallVector<Stage, 0> stages;
  int64_t rows, blockRows, localBytes;
};

/// The longest chain that starts with the first of `kernels`, if one is faster
/// than they are. `overlap` says whether two tensors share memory.
std::optional<Chain>
findChain(llvm::ArrayRef<PendingKernel> kernels, int64_t cacheBytes,
          llvm::function_ref<bool(mlir::Value, mlir::Value)> overlap);

} // namespace latten

#endif // LATTEN_LIB_CONVERSION_CHAINS_H
