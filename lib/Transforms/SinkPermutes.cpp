//===- SinkPermutes.cpp - Keeps values in the order they are made in ------===//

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

namespace {
struct SinkPermutesPass : latten::impl::SinkPermutesPassBase<SinkPermutesPass> {
  void runOnOperation() override {
    if (PermuteSinker().run(getOperation()))
      eraseDeadOps(getOperation());
  }
};
} // namespace
