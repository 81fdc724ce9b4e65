//===- FoldDetach.cpp - Remove detaches that have done their job ----------===//

#include "Utils.h"

#include "latten/Transforms/Passes.h"

namespace latten {
#define GEN_PASS_DEF_FOLDDETACHPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {
struct FoldDetachPass : latten::impl::FoldDetachPassBase<FoldDetachPass> {
  void runOnOperation() override {
    SmallVector<Value> worklist;
    getOperation().walk([&](GradOp op) { worklist.push_back(op.getOutput()); });
    DenseSet<Operation *> feedsGradient;
    while (!worklist.empty()) {
      Operation *op = worklist.pop_back_val().getDefiningOp();
      if (op && feedsGradient.insert(op).second)
        llvm::append_range(worklist, op->getOperands());
    }
    getOperation().walk([&](DetachOp op) {
      if (feedsGradient.contains(op))
        return;
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    });
  }
};
} // namespace
