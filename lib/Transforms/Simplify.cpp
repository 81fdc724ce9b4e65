//===- Simplify.cpp - Fold, merge and erase ops ---------------------------===//

#include "Utils.h"

#include "latten/Transforms/Passes.h"

#include "llvm/ADT/DenseSet.h"

namespace latten {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {

struct EquivalentOps : DenseMapInfo<Operation *> {
  static unsigned getHashValue(Operation *op) {
    return OperationEquivalence::computeHash(
        op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(Operation *lhs, Operation *rhs) {
    auto isOp = [](Operation *op) {
      return op != getEmptyKey() && op != getTombstoneKey();
    };
    return lhs == rhs || (isOp(lhs) && isOp(rhs) &&
                          OperationEquivalence::isEquivalentTo(
                              lhs, rhs, OperationEquivalence::IgnoreLocations));
  }
};

/// Does what `--canonicalize --cse` would on primitives. Operands come before
/// their users, so one walk is enough, and no worklist or dominance is needed.
struct SimplifyPass : latten::impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    OpBuilder builder(&getContext());
    for (Block &block : getOperation().getBody()) {
      DenseSet<Operation *, EquivalentOps> known;
      auto findEqual = [&](Operation *op) { return *known.insert(op).first; };
      for (Operation &op : block) {
        if (!isa<PrimitiveOp>(op) || isa<CheckIndexOp>(op) ||
            hasClass(&op, OpClass::Collective))
          continue;
        builder.setInsertionPoint(&op);
        SmallVector<Value, 1> folded;
        if (failed(builder.tryFold(&op, folded)) || folded.empty())
          folded = findEqual(&op)->getResults();
        else if (auto constant = folded[0].getDefiningOp<ConstantOp>())
          folded = findEqual(constant)->getResults();
        if (folded[0].getDefiningOp() != &op)
          op.replaceAllUsesWith(folded);
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
