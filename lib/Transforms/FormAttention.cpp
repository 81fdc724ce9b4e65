//===- FormAttention.cpp - Finds a softmax between two products -----------===//

#include "Utils.h"
#include "latten/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

namespace latten {
#define GEN_PASS_DEF_FORMATTENTIONPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// The op of type `Op` that gives `value`, if nothing else reads that.
template <typename Op>
static Op getPrivate(Value value) {
  return value && value.hasOneUse() ? value.getDefiningOp<Op>() : nullptr;
}

static Value skipReshapes(Value value) {
  while (auto reshape = getPrivate<ReshapeOp>(value))
    value = reshape.getInput();
  return value;
}

/// What `value` repeats along its last axis, and along no other.
static Value getRepeated(Value value) {
  auto broadcast = getPrivate<BroadcastOp>(value);
  if (!broadcast)
    return nullptr;
  Shape kept = getDesc(value).shape;
  kept[kept.size() - 1] = 1;
  return getDesc(broadcast.getInput()).shape == kept ? broadcast.getInput()
                                                     : nullptr;
}

/// Whether `value` is the reduction `Op` of each row of `rows`, which has just
/// one other reader.
template <typename Op>
static bool reducesRows(Value value, Value rows) {
  auto op = getPrivate<Op>(skipReshapes(value));
  return op && op->getNumOperands() == 1 && op.getInput() == rows &&
         op.getAxes() == ArrayRef<int64_t>(getDesc(rows).rank() - 1) &&
         llvm::hasNItems(rows.getUses(), 2);
}

/// What `value` is the softmax of, over the last axis.
static Value matchSoftmax(Value value) {
  Value weights, total;
  if (auto ratio = getPrivate<DivOp>(value)) {
    weights = ratio.getLhs();
    total = getRepeated(ratio.getRhs());
  } else if (auto product = getPrivate<MulOp>(value)) {
    weights = product.getLhs();
    auto inverse = getPrivate<DivOp>(getRepeated(product.getRhs()));
    if (inverse && matchPattern(inverse.getLhs(), m_OneFloat()))
      total = inverse.getRhs();
  }
  if (!reducesRows<SumOp>(total, weights))
    return nullptr;
  auto exp = weights.getDefiningOp<ExpOp>();
  auto shifted = exp ? getPrivate<SubOp>(exp.getInput()) : nullptr;
  if (!shifted ||
      !reducesRows<MaxOp>(getRepeated(shifted.getRhs()), shifted.getLhs()))
    return nullptr;
  return shifted.getLhs();
}

/// Whether `scores` come from a product that need not be stored.
static bool followsProduct(Value scores) {
  SmallVector<Value> worklist = {scores};
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val().getDefiningOp();
    if (isa_and_nonnull<MatmulOp>(op))
      return true;
    if (hasClass(op, OpClass::Pointwise) || isa_and_nonnull<ReshapeOp>(op))
      llvm::copy_if(op->getOperands(), std::back_inserter(worklist),
                    std::mem_fn(&Value::hasOneUse));
  }
  return false;
}

static bool formAttention(MatmulOp op) {
  TensorDesc weights = getDesc(op.getLhs());
  int64_t numKeys = weights.shape.back();
  if (!isFloat(weights.dtype) || isHalf(weights.dtype) || numKeys < 2 ||
      weights.shape[weights.rank() - 2] < 2 ||
      getDesc(op.getRhs()).shape.back() < 2)
    return false;
  Value scores = matchSoftmax(skipReshapes(op.getLhs()));
  if (!scores || getDesc(scores).shape.back() != numKeys ||
      !followsProduct(scores))
    return false;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (getDesc(scores) != weights)
    scores = ReshapeOp::create(builder, scores, weights.shape);
  op.replaceAllUsesWith(
      AttendOp::create(builder, scores, op.getRhs()).getResult());
  return true;
}

namespace {
struct FormAttentionPass
    : latten::impl::FormAttentionPassBase<FormAttentionPass> {
  void runOnOperation() override {
    bool hasChanged = false;
    for (MatmulOp op : getOperation().getOps<MatmulOp>())
      hasChanged |= formAttention(op);
    if (hasChanged)
      eraseDeadOps(getOperation());
  }
};
} // namespace
