//===- HistorySweep.cpp - The reverse sweep, recorded ---------------------===//

#include "latten/Ops/Gradients.h"
#include "latten/Support/Format.h"
#include "latten/Trace/History.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

namespace latten {

/// Lays history out as a tape, and records what the sweep emits.
class HistorySweep : public Emitter {
public:
  SmallVector<Gradient> run(History *output, ArrayRef<History *> inputs,
                            SweepOptions options);

  Term emit(OpKind kind, ArrayRef<Term> operands,
            ArrayRef<int64_t> attributes) override {
    if (operands.empty())
      return wrap({Node::createOp(kind, {}, attributes, 0, device), nullptr});
    return wrap(recordOp(kind, unwrap(operands), attributes));
  }
  TensorDesc describe(Term term) const override {
    return values[term.id].node->getDesc();
  }

private:
  Term wrap(Traced value) {
    if (!value.node)
      return {};
    values.push_back(std::move(value));
    return {this, static_cast<unsigned>(values.size() - 1)};
  }
  SmallVector<Traced, 3> unwrap(ArrayRef<Term> terms) const {
    SmallVector<Traced, 3> result;
    for (Term term : terms)
      result.push_back(term ? values[term.id] : Traced());
    return result;
  }
  void collect(History *output, ArrayRef<History *> inputs);
  TapeStep toTapeStep(History &step);
  int numberOf(History *step) const {
    return numbers.lookup_or(step, TapeStep::NoStep);
  }

  std::vector<Traced> values;
  std::vector<Ref<History>> steps;
  llvm::DenseMap<History *, int> numbers;
};

} // namespace latten

void HistorySweep::collect(History *output, ArrayRef<History *> inputs) {
  // Nothing that is older than every input can lead to one.
  uint64_t oldest = inputs.empty() ? 0 : ~uint64_t(0);
  for (History *input : inputs)
    oldest = std::min(oldest, input->sequence);
  auto visit = [&](History *step) {
    if (step && step->sequence >= oldest && numbers.try_emplace(step).second)
      steps.emplace_back(step);
  };
  visit(output);
  for (size_t next = 0; next < steps.size(); ++next) {
    History &step = *steps[next];
    if (step.isReleased && (inputs.empty() || step.sequence > oldest))
      fail("the history of this tensor was released by an earlier gradient; "
           "retain the graph there, or detach what is carried over");
    for (const History::Operand &operand : step.operands)
      visit(operand.history.get());
  }
  llvm::sort(steps, [](const Ref<History> &lhs, const Ref<History> &rhs) {
    return lhs->sequence < rhs->sequence;
  });
  for (auto [number, step] : llvm::enumerate(steps))
    numbers[step.get()] = static_cast<int>(number);
}

TapeStep HistorySweep::toTapeStep(History &step) {
  TapeStep entry{step.kind, step.attributes, step.resultIndex};
  for (const auto &[desc, value, history] : step.operands)
    entry.operands.push_back(
        {desc, wrap({value, history}), numberOf(history.get())});
  entry.desc = step.desc;
  entry.device = step.device;
  entry.result = wrap({step.result, &step});
  if (!step.custom)
    return entry;
  entry.custom = [this, custom = step.custom](const TapeStep &own,
                                              Term gradient) {
    SmallVector<Term> saved;
    for (const TapeStep::Operand &operand : own.operands)
      saved.push_back(operand.value);
    SmallVector<Traced, 3> ends = unwrap({own.result, gradient});
    SmallVector<Term> shares;
    for (Traced &share : custom(unwrap(saved), ends[0], ends[1]))
      shares.push_back(wrap(std::move(share)));
    return shares;
  };
  return entry;
}

SmallVector<Gradient> HistorySweep::run(History *output,
                                        ArrayRef<History *> inputs,
                                        SweepOptions options) {
  collect(output, inputs);
  SmallVector<Gradient> gradients;
  for (History *input : inputs)
    gradients.push_back({input, {}});
  SmallVector<TapeStep, 0> tape;
  for (const Ref<History> &step : steps) {
    tape.push_back(toTapeStep(*step));
    if (inputs.empty() && step->isLeaf())
      gradients.push_back({step, {}});
  }

  SmallVector<int> wanted;
  for (const Gradient &gradient : gradients)
    wanted.push_back(numberOf(gradient.of.get()));
  llvm::SaveAndRestore recordsHistory(gradEnabled(), options.createGraph);
  for (auto [gradient, value] :
       llvm::zip(gradients, unwrap(sweep(*this, tape, wanted)))) {
    gradient.value = value;
    if (!options.createGraph)
      gradient.value.history = nullptr;
  }
  if (options.retainGraph || options.createGraph)
    return gradients;
  // The step of a view saves nothing, and all users of that view share it.
  for (auto [step, entry] : llvm::zip(steps, tape))
    if (entry.isCrossed() && getOpInfo(step->kind).opClass != OpClass::View)
      step->releaseSaved();
  History::noteRelease();
  return gradients;
}

SmallVector<Gradient> latten::sweepHistory(History *output,
                                           ArrayRef<History *> inputs,
                                           SweepOptions options) {
  return HistorySweep().run(output, inputs, options);
}
