//===- ExpandSort.cpp - A sort as a bitonic network -----------------------===//

#include "IREmitter.h"
#include "latten/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace latten {
#define GEN_PASS_DEF_EXPANDSORTPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::terms;

/// Orders each element and the one whose position differs by the bits `mask`.
/// All comparisons point one way, so a missing partner is as good as a huge
/// one.
static Term exchange(Term x, Term positions, int64_t mask) {
  Term partners = apply(OpKind::Xor, {positions, positions.like(mask)});
  partners = select(partners < x.shape().back(), partners, positions);
  Term others =
      apply(OpKind::Gather, {x, partners}, PackedAttrs(x.desc().rank() - 1));
  return select((others < x) == (positions < partners), others, x);
}

namespace {
struct ExpandSortPass : latten::impl::ExpandSortPassBase<ExpandSortPass> {
  void runOnOperation() override {
    for (auto op :
         llvm::make_early_inc_range(getOperation().getOps<lazy::SortOp>())) {
      IREmitter emitter(op);
      Term x = emitter.wrap(op.getInput());
      Shape shape = x.shape();
      for (int64_t run = 1; run < shape.back(); run *= 2) {
        Term positions = emitter.positions(shape, x.desc().rank() - 1);
        x = exchange(x, positions, 2 * run - 1);
        for (int64_t distance = run / 2; distance > 0; distance /= 2)
          x = exchange(x, positions, distance);
      }
      op.replaceAllUsesWith(emitter.unwrap(x));
      op.erase();
    }
  }
};
} // namespace
