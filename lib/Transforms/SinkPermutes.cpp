//===- SinkPermutes.cpp - Keeps values in the order they are made in ------===//

#include "IREmitter.h"
#include "Utils.h"
#include "latten/Transforms/Passes.h"

#include "llvm/ADT/DenseSet.h"

namespace latten {
#define GEN_PASS_DEF_SINKPERMUTESPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {

class PermuteSinker {
public:
  /// Says whether it has changed anything.
  bool run(func::FuncOp function);

private:
  PermuteOp findSinkable(Operation *op) const;
  void sink(PrimitiveOp op, PermuteOp permute);

  /// Results of products, and what has been computed from them in their order.
  DenseSet<Value> anchored;
};

} // namespace

/// The permutation of an anchored operand of `op`, if it moves the last axis.
PermuteOp PermuteSinker::findSinkable(Operation *op) const {
  for (Value operand : op->getOperands())
    if (auto permute = operand.getDefiningOp<PermuteOp>();
        permute && anchored.contains(permute.getInput()) &&
        permute.getOrder().back() + 1 != std::ssize(permute.getOrder()))
      return permute;
  return nullptr;
}

void PermuteSinker::sink(PrimitiveOp op, PermuteOp permute) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Dims inverse = permute.getOrder();
  for (auto [axis, source] : llvm::enumerate(permute.getOrder()))
    inverse[source] = static_cast<int64_t>(axis);
  SmallVector<Value, 3> operands;
  for (Value operand : op->getOperands()) {
    auto own = operand.getDefiningOp<PermuteOp>();
    operands.push_back(own && own.getOrder() == permute.getOrder()
                           ? own.getInput()
                           : PermuteOp::create(builder, operand, inverse));
  }
  Value result = createPrimitive(builder, op.getLoc(), op.getKind(), operands,
                                 packAttributes(op))
                     ->getResult(0);
  anchored.insert(result);
  op->getResult(0).replaceAllUsesWith(
      PermuteOp::create(builder, result, permute.getOrder()));
}

bool PermuteSinker::run(func::FuncOp function) {
  bool hasChanged = false;
  auto isAnchored = [&](Value value) { return anchored.contains(value); };
  for (PrimitiveOp op : function.getOps<PrimitiveOp>()) {
    bool isPointwise = hasClass(op, OpClass::Pointwise);
    if (PermuteOp permute = isPointwise ? findSinkable(op) : nullptr) {
      sink(op, permute);
      hasChanged = true;
    } else if (hasClass(op, OpClass::Contraction) ||
               hasClass(op, OpClass::Reduction) ||
               ((isPointwise || isa<ReshapeOp>(op)) &&
                llvm::any_of(op->getOperands(), isAnchored))) {
      anchored.insert(op->getResult(0));
    }
  }
  return hasChanged;
}

/// Whether `value` is another with its last two axes swapped.
static bool isTranspose(Value value) {
  auto permute = value.getDefiningOp<PermuteOp>();
  if (!permute || permute.getOrder().size() < 2)
    return false;
  SmallVector<int64_t> order(permute.getOrder());
  std::swap(order.end()[-1], order.end()[-2]);
  return llvm::is_sorted(order);
}

/// The transpose of `value` as a product of its own, if nothing else needs it.
static Term swapFactors(IREmitter &emitter, Value value) {
  if (!value.hasOneUse())
    return {};
  if (auto cast = value.getDefiningOp<CastOp>()) {
    Term swapped = swapFactors(emitter, cast.getInput());
    return swapped ? terms::convert(swapped, getDesc(value).dtype) : Term();
  }
  auto product = value.getDefiningOp<MatmulOp>();
  if (!product)
    return {};
  auto transpose = [&](Value factor) {
    return isTranspose(factor)
               ? emitter.wrap(factor.getDefiningOp()->getOperand(0))
               : terms::transpose(emitter.wrap(factor));
  };
  Term swapped = terms::apply(OpKind::Matmul, {transpose(product.getRhs()),
                                               transpose(product.getLhs())});
  emitter.unwrap(swapped).getDefiningOp()->setDiscardableAttrs(
      product->getDiscardableAttrDictionary());
  return swapped;
}

/// A kernel stores a product row by row, so writing its transpose would take a
/// copy. The gradient of a linear layer's weight goes into its bucket so.
static bool untransposeWrites(func::FuncOp function) {
  bool hasChanged = false;
  for (WriteOp write : function.getOps<WriteOp>()) {
    Value value = write.getValue();
    if (!isTranspose(value) || !value.hasOneUse() ||
        !llvm::is_sorted(write.getStrides(), std::greater()))
      continue;
    Value product = value.getDefiningOp()->getOperand(0);
    IREmitter emitter(write);
    if (Term swapped = swapFactors(emitter, product)) {
      write.getValueMutable().assign(emitter.unwrap(swapped));
      hasChanged = true;
    }
  }
  return hasChanged;
}

namespace {
struct SinkPermutesPass : latten::impl::SinkPermutesPassBase<SinkPermutesPass> {
  void runOnOperation() override {
    if (untransposeWrites(getOperation()))
      eraseDeadOps(getOperation());
    if (PermuteSinker().run(getOperation()))
      eraseDeadOps(getOperation());
  }
};
} // namespace
