//===- Attention.h - What every target's attention shares -------*- C++ -*-===//
//
// Keys come a block at a time. Each block rescales what the earlier ones have
// summed, if it raises the largest score.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_LOOPS_ATTENTION_H
#define LATTEN_CONVERSION_LOOPS_ATTENTION_H

#include "latten/Conversion/LoopGraph.h"
#include "latten/Conversion/Loops/CodeBuilder.h"

namespace latten {

/// A graph with an `Attend` node, and the roles of its parts.
struct Attention {
  explicit Attention(const LoopGraph &graph);

  NodeId getScores() const { return graph[attend].operands[0]; }
  NodeId getValues() const { return graph[attend].operands[1]; }
  DType getType() const { return graph[attend].type; }
  /// The axis that queries and keys are multiplied along.
  Axis getInnerAxis() const { return graph[*product].reduced.list().front(); }
  /// Marks what `root` is computed from, short of the operands of a product.
  llvm::SmallVector<bool> findSources(NodeId root) const;

  /// The largest score before any key: finite, so that -inf is never subtracted
  /// from itself.
  Value emitLowestScore(CodeBuilder &builder, int64_t lanes) const;
  /// A power of two that keeps the sum of all weights below 1, so that weighted
  /// values overflow no sooner than they would after a softmax.
  Value emitWeightScale(CodeBuilder &builder, Int numKeys) const;
  /// Whether the weight of `score` beside `largest` may be other than 0.
  Value emitHasWeight(CodeBuilder &builder, Value score, Value largest,
                      int64_t lanes) const;

  LoopGraph graph;
  NodeId attend;
  /// The product of queries and keys, unless the scores come from elsewhere.
  std::optional<NodeId> product;
  AxisSet batch;

  /// The scores are the one number `fill` where `condition` is not `keeps`.
  struct Mask {
    NodeId condition, fill;
    bool keeps;
  };
  std::optional<Mask> mask;
};

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPS_ATTENTION_H
