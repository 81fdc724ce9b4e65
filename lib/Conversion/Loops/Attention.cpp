//===- Attention.cpp - What every target's attention shares ---------------===//

#include "latten/Conversion/Loops/Attention.h"

#include <cmath>

using namespace latten;

Attention::Attention(const LoopGraph &graph)
    : graph(graph), attend(*graph.find(LoopNode::Attend)),
      product(graph.find(LoopNode::Product)),
      batch(graph[attend].axes - AxisSet::of(graph.product->row) -
            AxisSet::of(graph.product->column)) {
  const LoopNode &scores = graph[getScores()];
  if (scores.kind != LoopNode::Apply || scores.op != OpKind::Select ||
      (product && findSources(scores.operands[0])[*product]))
    return;
  for (bool keeps : {false, true})
    if (NodeId fill = scores.operands[1 + keeps]; graph[fill].axes.empty())
      mask = {scores.operands[0], fill, keeps};
}

llvm::SmallVector<bool> Attention::findSources(NodeId root) const {
  llvm::SmallVector<bool> isSource(graph.getNodes().size());
  isSource[root] = true;
  for (NodeId id = root + 1; id-- > 0;)
    if (isSource[id] && graph[id].kind != LoopNode::Product)
      for (NodeId operand : graph[id].operands)
        isSource[operand] = true;
  return isSource;
}

Value Attention::emitLowestScore(CodeBuilder &builder, int64_t lanes) const {
  DType type = getType();
  return builder.constant(type == DType::Float32
                              ? std::numeric_limits<float>::lowest()
                              : std::numeric_limits<double>::lowest(),
                          type, lanes);
}

Value Attention::emitWeightScale(CodeBuilder &builder, Int numKeys) const {
  DType type = getType();
  DType bits = integerType(sizeOf(type), /*isSigned=*/false);
  // Infinity has the bits of the exponent, and no others.
  Value count = emitPointwise(
      builder, OpKind::Bitcast, type, bits,
      emitCast(builder, builder.toValue(numKeys), DType::Int64, type));
  Value rounded = emitPointwise(
      builder, OpKind::Bitcast, bits, type,
      builder.apply(
          OpKind::And, bits,
          {count, emitConstant(builder, bits, Scalar(INFINITY).toBits(type))}));
  return builder.apply(OpKind::Div, type,
                       {builder.constant(0.5, type), rounded});
}

Value Attention::emitHasWeight(CodeBuilder &builder, Value score, Value largest,
                               int64_t lanes) const {
  DType type = getType();
  // Below this, the exponential is 0. A NaN is not below it.
  Value underflow =
      builder.constant(type == DType::Float32 ? -105 : -746, type, lanes);
  Value gap = builder.apply(OpKind::Sub, type, {score, largest});
  return builder.apply(
      OpKind::Not, DType::Bool,
      emitPointwise(builder, OpKind::Lt, type, DType::Bool, {gap, underflow}));
}
