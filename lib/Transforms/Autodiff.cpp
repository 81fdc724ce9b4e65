//===- Autodiff.cpp - Expand requests for gradients -----------------------===//

#include "Utils.h"

#include "IREmitter.h"
#include "latten/Ops/Gradients.h"
#include "latten/Transforms/Passes.h"

namespace latten {
#define GEN_PASS_DEF_AUTODIFFPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

static LogicalResult expand(GradOp request) {
  IREmitter emitter(request);
  SmallVector<TapeStep, 0> tape;
  DenseMap<Value, int> steps;
  auto addStep = [&](Value value, TapeStep step) {
    step.desc = getDesc(value);
    step.result = emitter.wrap(value);
    steps[value] = static_cast<int>(tape.size());
    tape.push_back(std::move(step));
  };
  auto stepOf = [&](Value value) {
    return steps.lookup_or(value, TapeStep::NoStep);
  };
  for (Value parameter : request.getParameters())
    addStep(parameter, {});

  // Any other op that a parameter flows through would hide part of the
  // gradient.
  DenseSet<Operation *> needed;
  SmallVector<Value> worklist = {request.getOutput()};
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val().getDefiningOp();
    if (!op || isa<DetachOp>(op) || !needed.insert(op).second)
      continue;
    if (op->getNumRegions() != 0 || op->getBlock() != request->getBlock())
      return op->emitOpError("cannot be differentiated");
    llvm::append_range(worklist, op->getOperands());
  }

  for (Operation &op :
       llvm::make_range(request->getBlock()->begin(), request->getIterator())) {
    if (!needed.contains(&op) ||
        llvm::none_of(op.getOperands(),
                      [&](Value operand) { return steps.contains(operand); }))
      continue;
    auto primitive = dyn_cast<PrimitiveOp>(op);
    if (!primitive)
      return op.emitOpError("cannot be differentiated");
    if (!isDifferentiable(primitive.getKind()) ||
        !isFloat(getDesc(op.getResult(0)).dtype))
      continue;
    TapeStep step;
    step.kind = primitive.getKind();
    step.attributes.assign(ArrayRef<int64_t>(packAttributes(primitive)));
    for (Value operand : op.getOperands())
      step.operands.push_back(
          {getDesc(operand), emitter.wrap(operand), stepOf(operand)});
    for (OpResult result : op.getResults()) {
      step.resultIndex = result.getResultNumber();
      addStep(result, step);
    }
  }

  // The sweep starts from the last step.
  tape.truncate(stepOf(request.getOutput()) + 1);
  SmallVector<int> wanted;
  for (Value parameter : request.getParameters())
    wanted.push_back(std::cmp_less(stepOf(parameter), tape.size())
                         ? stepOf(parameter)
                         : TapeStep::NoStep);
  SmallVector<Term> gradients = sweep(emitter, tape, wanted);
  for (auto [result, gradient] : llvm::zip(request.getGradients(), gradients))
    result.replaceAllUsesWith(emitter.unwrap(
        gradient ? gradient : emitter.constant(getDesc(result), 0)));
  request.erase();
  return success();
}

namespace {
struct AutodiffPass : latten::impl::AutodiffPassBase<AutodiffPass> {
  void runOnOperation() override {
    SmallVector<GradOp> requests;
    getOperation().walk([&](GradOp request) { requests.push_back(request); });
    for (GradOp request : requests)
      if (failed(expand(request)))
        return signalPassFailure();
  }
};
} // namespace
