//===- Folds.cpp - Simplifications that keep every bit --------------------===//
//
// There is no arithmetic here on purpose: `x * 0`, `x + 0` and `log(exp(x))`
// all differ from their textbook values for some float.
//
//===----------------------------------------------------------------------===//

#include "latten/Dialect/LazyOps.h"
#include "latten/Ops/Layout.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

template <typename Op>
static OpFoldResult foldInvolution(Op op) {
  auto inner = op.getInput().template getDefiningOp<Op>();
  return inner ? inner.getInput() : OpFoldResult();
}

OpFoldResult NegOp::fold(FoldAdaptor) { return foldInvolution(*this); }
OpFoldResult NotOp::fold(FoldAdaptor) { return foldInvolution(*this); }

OpFoldResult SelectOp::fold(FoldAdaptor adaptor) {
  if (getOnTrue() == getOnFalse())
    return getOnTrue();
  auto known = dyn_cast_or_null<SplatElementsAttr>(adaptor.getCondition());
  if (!known || known.empty())
    return {};
  return known.getSplatValue<bool>() ? getOnTrue() : getOnFalse();
}

/// Folds an op that does nothing when it keeps its one operand's type.
static OpFoldResult foldIfSameType(Operation *op) {
  Value input = op->getOperand(0);
  if (op->getNumOperands() == 1 &&
      input.getType() == op->getResult(0).getType())
    return input;
  return {};
}

OpFoldResult CastOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult BitcastOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult SumOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult ProdOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult MaxOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult MinOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult ConcatOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

/// Folds a view of a constant, and a view that changes nothing.
static OpFoldResult foldView(PrimitiveOp op, Attribute constant) {
  Value input = op->getOperand(0);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  auto splat = dyn_cast_or_null<SplatElementsAttr>(constant);
  if (splat && type.getNumElements() != 0)
    return splat.resizeSplat(type);
  if (input.getType() != type)
    return {};
  std::optional<Layout> layout = Layout::dense(getDesc(type).shape)
                                     .apply(op.getKind(), packAttributes(op));
  return layout && layout->isContiguous() ? input : OpFoldResult();
}

/// Folds a view whose result does not depend on an equal view before it.
template <typename Op>
static OpFoldResult foldAbsorbingView(Op op, Attribute constant) {
  auto inner = op.getInput().template getDefiningOp<Op>();
  if (!inner)
    return foldView(op, constant);
  op.getInputMutable().assign(inner.getInput());
  return op.getResult();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  return foldAbsorbingView(*this, adaptor.getInput());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return foldAbsorbingView(*this, adaptor.getInput());
}

OpFoldResult PermuteOp::fold(FoldAdaptor adaptor) {
  auto inner = getInput().getDefiningOp<PermuteOp>();
  if (!inner)
    return foldView(*this, adaptor.getInput());
  Dims order;
  for (int64_t axis : getOrder())
    order.append(inner.getOrder()[axis]);
  setOrder(order);
  getInputMutable().assign(inner.getInput());
  return getResult();
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  auto inner = getInput().getDefiningOp<SliceOp>();
  if (!inner || getType().getNumElements() == 0)
    return foldView(*this, adaptor.getInput());
  Dims starts;
  Dims steps;
  for (auto [axis, size] : llvm::enumerate(getSizes())) {
    int64_t step = inner.getSteps()[axis];
    starts.append(inner.getStarts()[axis] + step * getStarts()[axis]);
    steps.append(size == 1 ? 1 : step * getSteps()[axis]);
  }
  setStarts(starts);
  setSteps(steps);
  getInputMutable().assign(inner.getInput());
  return getResult();
}

OpFoldResult WindowOp::fold(FoldAdaptor adaptor) {
  return foldView(*this, adaptor.getInput());
}
