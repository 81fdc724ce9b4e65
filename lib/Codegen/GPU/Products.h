//===- Products.h - Matrix products on a GPU --------------------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_GPU_PRODUCTS_H
#define LATTEN_LIB_CODEGEN_GPU_PRODUCTS_H

#include "Tile.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

namespace latten::gpu {

struct ProductSchedule {
  LoopGraph graph;
  /// The values that go into shared memory. If they are halves, the product's
  /// operands are these, widened.
  std::array<NodeId, 2> factors;
  Tile tile;
  /// How much of the inner axis one block sums. If that is not all of it, the
  /// graph stores partial sums, by the number of their part.
  int64_t partDepth;
  /// The `gemm` attribute of the launch, if a library may do it instead.
  llvm::SmallVector<int64_t, 0> gemm;

  DType getFactorType() const { return graph[factors[0]].type; }
  AxisSet getBatchAxes() const;
  int64_t countUnits() const;
  std::string print() const;
};

/// If the product cannot run its own epilogue, `epilogue` becomes a loop graph
/// that does.
ProductSchedule scheduleProduct(const LoopGraph &graph, Workspace &workspace,
                                std::optional<LoopGraph> &epilogue);

void emitProduct(Block &block, const ProductSchedule &schedule);

} // namespace latten::gpu

#endif // LATTEN_LIB_CODEGEN_GPU_PRODUCTS_H
