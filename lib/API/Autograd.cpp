//===- Autograd.cpp - Gradients -------------------------------------------===//

#include "Recording.h"

#include "latten/Trace/Cuts.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

NoGradScope::NoGradScope() : wasEnabled(std::exchange(gradEnabled(), false)) {}
NoGradScope::~NoGradScope() { gradEnabled() = wasEnabled; }
bool latten::isGradEnabled() { return gradEnabled(); }

Tensor Tensor::detach() const { return viewOf(*this, OpKind::Detach, {}); }

Tensor Tensor::requireGrad(bool required) const {
  // Only a leaf can stop needing a gradient.
  if (Recorder *recorder = Recorder::get())
    required ? recorder->touch(*this) : recorder->noteQuery(*this);
  getImpl().setNeedsGradient(required);
  if (Recorder *recorder = Recorder::get())
    recorder->noteRequireGrad(*this, required);
  return *this;
}

bool Tensor::requiresGrad() const {
  if (Recorder *recorder = Recorder::get())
    recorder->noteQuery(*this);
  return getImpl().needsGradient();
}

Tensor Tensor::grad() const {
  Tensor gradient(getImpl().getGradient());
  Recorder *recorder = Recorder::get();
  return recorder ? recorder->noteGradientOf(*this, gradient) : gradient;
}

void latten::resetGrad(const Tensor &tensor, bool toZeros) {
  Recorder::Pause pause;
  Tensor zeros =
      toZeros ? constant(tensor.desc(), 0, tensor.device()) : Tensor();
  tensor.getImpl().setGradient(zeros.getHandle());
  if (pause.recorder)
    pause.recorder->noteResetGrad(tensor, toZeros);
}

void Tensor::clearGrad() const { resetGrad(*this, /*toZeros=*/false); }

static Ref<History> getHistoryOf(const Call &call, const Tensor &tensor,
                                 std::string_view role) {
  if (!isFloat(tensor.dtype()))
    call.reject<Error::Kind::Type>("only floats have gradients, but ", role,
                                   " is ", tensor.desc());
  Ref<History> history = tensor.getImpl().getHistory();
  if (!history)
    call.reject(role, ", ", tensor.desc(), ", does not require a gradient");
  return history;
}

static PooledVector<Gradient> differentiate(std::string_view name,
                                            const Tensor &output,
                                            const std::vector<Tensor> &inputs,
                                            GradOptions options) {
  Call call(name, {output});
  Ref<History> start = getHistoryOf(call, output, "the output");
  if (output.numElements() != 1)
    call.reject("the output must have exactly one element");
  PooledVector<Ref<History>> held;
  PooledVector<History *> wanted;
  for (const Tensor &input : inputs)
    wanted.push_back(
        held.emplace_back(getHistoryOf(call, input, "an input")).get());
  return sweepHistory(start.get(), wanted,
                      {options.retainGraph, options.createGraph});
}

/// Stores `roots`, and this thread's pending numbers but for `skipped`. Totals
/// of losses and the like would otherwise grow beside the loop.
static void evaluateStep(PooledVector<Ref<Node>> roots,
                         ArrayRef<Ref<Node>> skipped = {}) {
  for (const Ref<TensorImpl> &live :
       TensorImpl::listPending(TensorImpl::Threads::Calling))
    if (Ref<Node> node = live->getStorage();
        node->getDesc().numElements() == 1 &&
        node->getState() == Node::State::Pending &&
        !llvm::is_contained(skipped, node))
      roots.push_back(node);
  evaluate(roots);
}

void latten::finishStep(PooledVector<Ref<Node>> roots) {
  if (cutsEnabled())
    evaluateStep(std::move(roots));
}

/// A training loop is cut once a step, here, when its last update is still
/// pending at the next sweep. All its programs are then the same, and keep no
/// activations.
static void cutTrainingStep(const Tensor &output, ArrayRef<Tensor> gradients) {
  Ref<Node> loss = output.getImpl().getStorage();
  PooledVector<Ref<Node>> swept;
  for (const Tensor &gradient : gradients)
    swept.emplace_back(gradient.getImpl().getStorage())->markGradient();
  if (!loss->followsGradient() || !cutsEnabled())
    return;
  // A loop that has read its loss is cut there already.
  PooledVector<Ref<Node>> roots;
  if (!loss->isStored()) {
    roots.push_back(loss);
    llvm::append_range(roots, swept);
  }
  evaluateStep(std::move(roots), swept);
}

std::vector<Tensor> latten::grad(const Tensor &output,
                                 const std::vector<Tensor> &inputs,
                                 GradOptions options) {
  if (inputs.empty())
    Call("grad", {output}).reject("needs at least one input");
  Recorder::Pause pause;
  std::vector<Tensor> gradients;
  gradients.reserve(inputs.size());
  for (auto [input, gradient] :
       llvm::zip(inputs, differentiate("grad", output, inputs, options)))
    gradients.push_back(gradient.value.node ? wrap(std::move(gradient.value))
                                            : zerosLike(input));
  if (!options.createGraph)
    cutTrainingStep(output, gradients);
  if (pause.recorder)
    pause.recorder->noteGrad(output, inputs, options, gradients);
  return gradients;
}

void Tensor::backward(bool retainGraph, bool createGraph) const {
  Recorder::Pause pause;
  PooledVector<Tensor> totals;
  for (Gradient &gradient :
       differentiate("backward", *this, {}, {retainGraph, createGraph})) {
    Tensor leaf(TensorImpl::getTensorOf(*gradient.of));
    if (!leaf.defined() || !gradient.value.node)
      continue;
    llvm::SaveAndRestore recordsHistory(gradEnabled(), createGraph);
    Tensor share = wrap(std::move(gradient.value));
    Tensor &total = totals.emplace_back();
    Ref<TensorImpl> earlier;
    do {
      earlier = leaf.getImpl().getGradient();
      total = earlier ? Tensor(earlier) + share : share;
    } while (!leaf.getImpl().replaceGradient(earlier, &total.getImpl()));
    if (pause.recorder)
      pause.recorder->noteGradientChange(leaf.getImpl());
  }
  if (!createGraph)
    cutTrainingStep(*this, totals);
  if (pause.recorder)
    pause.recorder->noteBackward(*this, {retainGraph, createGraph});
}

void latten::attachCustomGradient(ArrayRef<Traced> operands, Traced &result,
                                  const CustomGradient &gradient) {
  if (isFloat(result.node->getDesc().dtype) &&
      llvm::any_of(operands,
                   [](const Traced &operand) { return operand.history.get(); }))
    result.history = History::createCustom(operands, result.node, gradient);
  if (Recorder *recorder = Recorder::get())
    recorder->noteCustomGradient(operands, result, gradient);
}

Tensor latten::withPureGradient(
    const std::vector<Tensor> &inputs,
    const std::function<Tensor(const std::vector<Tensor> &)> &forward,
    GradientFunction gradient) {
  SmallVector<Traced> operands;
  for (const Tensor &input : inputs)
    operands.push_back(readValue(input));
  Traced result = [&] {
    NoGradScope noHistory;
    return readValue(clone(forward(inputs)));
  }();
  auto adapt = [gradient = std::move(gradient)](ArrayRef<Traced> saved,
                                                const Traced &output,
                                                const Traced &outputGrad) {
    std::vector<Tensor> values;
    for (const Traced &value : saved)
      values.push_back(wrap(value));
    std::vector<Tensor> shares =
        gradient(values, wrap(output), wrap(outputGrad));
    Call call("withGradient", values);
    if (shares.size() != values.size())
      call.reject("the gradient function gave ", shares.size(), " tensors for ",
                  values.size(), " inputs");
    SmallVector<Traced> results;
    for (auto [share, value] : llvm::zip(shares, saved)) {
      if (share.defined() && share.desc() != value.node->getDesc())
        call.reject("the gradient function gave ", share.desc(),
                    " for the input ", value.node->getDesc());
      if (share.defined() && share.device() != value.node->getDevice())
        call.reject("the gradient function gave a tensor on ", share.device());
      results.push_back(share.defined() ? share.getImpl().read() : Traced());
    }
    return results;
  };
  attachCustomGradient(operands, result, adapt);
  return wrap(std::move(result));
}

Tensor latten::withGradient(
    const std::vector<Tensor> &inputs,
    const std::function<Tensor(const std::vector<Tensor> &)> &forward,
    GradientFunction gradient) {
  if (Recorder *recorder = Recorder::get())
    recorder->noteUserGradient();
  return withPureGradient(inputs, forward, std::move(gradient));
}
