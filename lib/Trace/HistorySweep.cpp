//===- HistorySweep.cpp - The reverse sweep, recorded ---------------------===//

#include "latten/Ops/Gradients.h"
#include "latten/Support/Format.h"
#include "latten/Trace/History.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

namespace latten {

/// Lays history out as a tape, and records what the sweep emits.
class HistorySweep : public Emitter {
public:
  PooledVector<Gradient> run(History *output, ArrayRef<History *> inputs,
                             SweepOptions options);

  Term emit(OpKind kind, ArrayRef<Term> operands,
            ArrayRef<int64_t> attributes) override {
    if (operands.empty() || !recordsHistory) {
      SmallVector<Node *, 64> nodes;
      for (Term operand : operands)
        nodes.push_back(values[operand.id].node.get());
      return wrap({Node::createOp(kind, nodes, attributes, 0, device)});
    }
    Values given = unwrap(operands);
    return wrap(recordOp(kind, given, attributes));
  }
  TensorDesc describe(Term term) const override {
    return values[term.id].node->getDesc();
  }

private:
  using Values = PooledVector<Traced>;

  Term wrap(Traced value) {
    if (!value.node)
      return {};
    values.push_back(std::move(value));
    return {this, static_cast<unsigned>(values.size() - 1)};
  }
  Values unwrap(ArrayRef<Term> terms) const {
    Values result;
    result.reserve(terms.size());
    for (Term term : terms)
      result.push_back(term ? values[term.id] : Traced());
    return result;
  }
  void collect(History *output, ArrayRef<History *> inputs);
  void fillEntry(History &step, TapeStep &entry, size_t number);
  int numberOf(History *step, size_t end) const;

  Values values;
  /// In the order of their creation.
  PooledVector<Ref<History>> steps;
  PooledVector<uint64_t> sequences;
  bool recordsHistory = false;
};

} // namespace latten

void HistorySweep::collect(History *output, ArrayRef<History *> inputs) {
  // Nothing that is older than every input can lead to one.
  uint64_t oldest = inputs.empty() ? 0 : ~uint64_t(0);
  for (History *input : inputs)
    oldest = std::min(oldest, input->sequence);
  // Taken latest first, the edges to one step are next to each other.
  PooledVector<std::pair<uint64_t, History *>> waiting;
  auto visit = [&](History *step) {
    if (!step || step->sequence < oldest)
      return;
    waiting.emplace_back(step->sequence, step);
    std::push_heap(waiting.begin(), waiting.end(), llvm::less_first());
  };
  visit(output);
  while (!waiting.empty()) {
    std::pop_heap(waiting.begin(), waiting.end(), llvm::less_first());
    History &step = *waiting.back().second;
    waiting.pop_back();
    if (!steps.empty() && steps.back().get() == &step)
      continue;
    if (step.isReleased && (inputs.empty() || step.sequence > oldest))
      fail("the history of this tensor was released by an earlier gradient; "
           "retain the graph there, or detach what is carried over");
    steps.emplace_back(&step);
    sequences.push_back(step.sequence);
    for (const History::Operand &operand : step.operands)
      visit(operand.history.get());
  }
  std::reverse(steps.begin(), steps.end());
  std::reverse(sequences.begin(), sequences.end());
}

/// The position of `step` among the first `end`, where it is mostly near the
/// last.
int HistorySweep::numberOf(History *step, size_t end) const {
  if (!step)
    return TapeStep::NoStep;
  constexpr size_t near = 8;
  size_t begin =
      end > near && sequences[end - near] <= step->sequence ? end - near : 0;
  auto last = sequences.begin() + end;
  auto found =
      std::lower_bound(sequences.begin() + begin, last, step->sequence);
  return found != last && *found == step->sequence
             ? static_cast<int>(found - sequences.begin())
             : TapeStep::NoStep;
}

void HistorySweep::fillEntry(History &step, TapeStep &entry, size_t number) {
  // Only a gradient of the gradient, or a custom one, looks at these histories.
  auto wrapSaved = [&](const Ref<Node> &value, History *history) {
    return value ? wrap({value,
                         recordsHistory || step.custom ? history : nullptr})
                 : Term();
  };
  entry.kind = step.kind;
  entry.attributes.assign(step.attributes.begin(), step.attributes.end());
  entry.resultIndex = step.resultIndex;
  for (const auto &[desc, value, history] : step.operands)
    entry.operands.push_back({desc, wrapSaved(value, history.get()),
                              numberOf(history.get(), number)});
  entry.desc = step.desc;
  entry.device = step.device;
  entry.result = wrapSaved(step.result, &step);
  if (!step.custom)
    return;
  entry.custom = [this, custom = step.custom](const TapeStep &own,
                                              Term gradient) {
    SmallVector<Term> saved;
    for (const TapeStep::Operand &operand : own.operands)
      saved.push_back(operand.value);
    Values ends = unwrap({own.result, gradient});
    SmallVector<Term> shares;
    for (Traced &share : custom(unwrap(saved), ends[0], ends[1]))
      shares.push_back(wrap(std::move(share)));
    return shares;
  };
}

PooledVector<Gradient> HistorySweep::run(History *output,
                                         ArrayRef<History *> inputs,
                                         SweepOptions options) {
  collect(output, inputs);
  PooledVector<Gradient> gradients;
  for (History *input : inputs)
    gradients.push_back({input, {}});
  recordsHistory = options.createGraph;
  values.reserve(4 * steps.size());
  PooledVector<TapeStep> tape;
  tape.reserve(steps.size());
  for (auto [number, step] : llvm::enumerate(steps)) {
    fillEntry(*step, tape.emplace_back(), number);
    if (inputs.empty() && step->isLeaf())
      gradients.push_back({step, {}});
  }

  PooledVector<int> wanted;
  for (const Gradient &gradient : gradients)
    wanted.push_back(numberOf(gradient.of.get(), steps.size()));
  llvm::SaveAndRestore mode(gradEnabled(), recordsHistory);
  for (auto [gradient, value] :
       llvm::zip(gradients, unwrap(sweep(*this, tape, wanted)))) {
    gradient.value = std::move(value);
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

PooledVector<Gradient> latten::sweepHistory(History *output,
                                            ArrayRef<History *> inputs,
                                            SweepOptions options) {
  return HistorySweep().run(output, inputs, options);
}
