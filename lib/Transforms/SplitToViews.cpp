//===- SplitToViews.cpp - Pieces become offsets and strides ---------------===//

#include "Utils.h"

#include "latten/Transforms/Passes.h"

namespace latten {
#define GEN_PASS_DEF_SPLITTOVIEWSPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

static void convertSplit(SplitByRefOp split) {
  OpBuilder builder(split);
  Dims starts = Dims::filled(getDesc(split.getInput()).rank(), 0);
  for (auto [piece, size] : llvm::zip(split.getPieces(), split.getSections())) {
    if (!piece.use_empty())
      piece.replaceAllUsesWith(SliceOp::create(
          builder, split.getLoc(), split.getInput(), starts,
          getDesc(piece).shape, Dims::filled(starts.size(), 1)));
    starts[split.getAxis()] += size;
  }
  split.erase();
}

/// One slice that holds `first` and then `second` along `axis`, if they are
/// neighbours in one tensor.
static Value join(OpBuilder &builder, Value first, Value second, int64_t axis) {
  auto lhs = first.getDefiningOp<SliceOp>();
  auto rhs = second.getDefiningOp<SliceOp>();
  if (!lhs || !rhs || lhs.getInput() != rhs.getInput() ||
      lhs.getSteps() != rhs.getSteps() || lhs.getType().getNumElements() == 0 ||
      rhs.getType().getNumElements() == 0 || lhs.getSteps()[axis] != 1)
    return nullptr;
  Dims next = lhs.getStarts();
  Shape sizes = lhs.getSizes();
  next[axis] += sizes[axis];
  if (next != Dims(rhs.getStarts()))
    return nullptr;
  sizes[axis] += rhs.getSizes()[axis];
  return SliceOp::create(builder, lhs.getLoc(), lhs.getInput(), lhs.getStarts(),
                         sizes, lhs.getSteps());
}

static void joinNeighbours(ConcatOp concat) {
  OpBuilder builder(concat);
  SmallVector<Value> parts;
  for (Value part : concat.getInputs()) {
    if (getDesc(part).shape[concat.getAxis()] == 0)
      continue;
    Value joined = parts.empty()
                       ? nullptr
                       : join(builder, parts.back(), part, concat.getAxis());
    if (joined)
      parts.back() = joined;
    else
      parts.push_back(part);
  }
  if (parts.size() == 1)
    concat.replaceAllUsesWith(parts.front());
  else if (!parts.empty())
    concat.getInputsMutable().assign(parts);
}

namespace {
struct SplitToViewsPass : latten::impl::SplitToViewsPassBase<SplitToViewsPass> {
  void runOnOperation() override {
    getOperation().walk(convertSplit);
    getOperation().walk(joinNeighbours);
    eraseDeadOps(getOperation());
  }
};
} // namespace
