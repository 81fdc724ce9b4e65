//===- Recorder.cpp - Writing down what a function does -------------------===//

#include "Recording.h"

#include "latten/Trace/Cuts.h"

using namespace latten;
using llvm::ArrayRef;

static constinit thread_local Recorder *ownRecorder = nullptr;

Recorder::Recorder() : start(takeSequenceNumber()) {
  static constinit std::atomic<uint64_t> nextId = 0;
  assert(!ownRecorder && "a nested function is part of the outer recording");
  id = nextId++;
  ownRecorder = this;
  ++numActive;
}

Recorder::~Recorder() {
  --numActive;
  ownRecorder = nullptr;
}

Recorder *Recorder::getOwn() { return ownRecorder; }

[[noreturn]] static void rejectRead() {
  fail("cannot compute or read a tensor inside a compiled function: later "
       "calls would not see its value. Return the tensor, or choose with "
       "where()");
}

void Recorder::forbidRead() {
  if (Recorder *recorder = get()) {
    recorder->hasTriedToRead = true;
    rejectRead();
  }
}

Recorder::Pause::Pause()
    : recorder(get()), numUncaught(recorder ? std::uncaught_exceptions() : 0) {
  if (recorder)
    ownRecorder = nullptr;
}

Recorder::Pause::~Pause() {
  if (!recorder)
    return;
  ownRecorder = recorder;
  // The cause may lie in history from before the call, which no check sees.
  if (std::uncaught_exceptions() > numUncaught)
    recorder->giveUp("it catches an error of a gradient");
}

//===----------------------------------------------------------------------===//
// Slots
//===----------------------------------------------------------------------===//

int Recorder::add(const Tensor &tensor) {
  known.push_back({tensor});
  slots[tensor.getHandle()] = script.numTensors;
  return script.numTensors++;
}

void Recorder::addOuter(int slot, bool isCaptured) {
  Known &entry = known[slot];
  entry.outer = static_cast<int>(script.outers.size());
  entry.isCaptured = isCaptured;
  TensorImpl &tensor = entry.tensor.getImpl();
  script.outers.push_back(
      {slot, isCaptured ? entry.tensor : Tensor(), tensor.needsGradient()});
  relations.add(&tensor);
  hasOuterHistory |= tensor.needsGradient() && !tensor.isLeaf();
}

int Recorder::findSlot(const Tensor &tensor) {
  if (auto found = slots.find(tensor.getHandle()); found != slots.end())
    return found->second;
  // It may have been made from this call's arguments.
  if (tensor.getImpl().getSequence() > start)
    giveUp("it uses a tensor that another thread has made meanwhile");
  int slot = add(tensor);
  addOuter(slot, /*isCaptured=*/true);
  return slot;
}

int Recorder::use(const Tensor &tensor) {
  int slot = findSlot(tensor);
  known[slot].endOfUse = script.steps.size() + 1;
  return slot;
}

int Recorder::define(const Tensor &tensor) {
  add(tensor);
  return use(tensor);
}

int Recorder::define(Number &number) {
  auto slot = static_cast<int>(script.numbers.size());
  script.numbers.push_back(number.value);
  number.origin = std::make_shared<Number::Origin>(Number::Origin{id, slot});
  origins.push_back(number.origin);
  return slot;
}

bool Recorder::owns(const Number &number) const {
  return number.origin && number.origin->recorder == id;
}

int Recorder::use(const Number &number) {
  if (owns(number))
    return number.origin->slot;
  script.numbers.push_back(number.value);
  return static_cast<int>(script.numbers.size()) - 1;
}

void Recorder::addStep(std::function<void(Frame &)> run) {
  script.steps.push_back({std::move(run), gradEnabled()});
}

//===----------------------------------------------------------------------===//
// The start and the end
//===----------------------------------------------------------------------===//

std::vector<Tensor> Recorder::addArguments(std::span<const Tensor> arguments) {
  std::vector<Tensor> proxies;
  llvm::DenseMap<TensorImpl *, Tensor> proxyOf;
  for (const Tensor &argument : arguments) {
    Tensor &proxy = proxyOf[argument.defined() ? &argument.getImpl() : nullptr];
    if (argument.defined() && !proxy.defined()) {
      proxy = Tensor(TensorImpl::createProxy(argument.getImpl()));
      addOuter(add(proxy), /*isCaptured=*/false);
    } else {
      known.emplace_back();
      ++script.numTensors;
    }
    proxies.push_back(proxy);
  }
  return proxies;
}

std::vector<Number> Recorder::addArguments(std::span<const Number> arguments) {
  std::vector<Number> variables(arguments.begin(), arguments.end());
  for (Number &variable : variables)
    define(variable);
  return variables;
}

/// Whether the function has put a tensor or number of its own anywhere but in
/// its results, as in a variable or the closure of a custom gradient.
bool Recorder::hasLeaks(const std::vector<Tensor> &results) const {
  llvm::DenseMap<TensorImpl *, uint32_t> explained;
  for (const Tensor &result : results)
    ++explained[result.getHandle()];
  for (const Known &entry : known) {
    if (TensorImpl *handle = entry.tensor.getHandle()) {
      ++explained[handle];
      ++explained[handle->getParent()];
    }
  }
  auto isLeaked = [&](const Known &entry) {
    TensorImpl *handle = entry.tensor.getHandle();
    return handle && !entry.isCaptured &&
           handle->countReferences() > explained.lookup(handle);
  };
  return llvm::any_of(known, isLeaked) ||
         llvm::any_of(origins, [](auto &origin) { return !origin.expired(); });
}

std::optional<Script> Recorder::finish(const std::vector<Tensor> &results) {
  // Its handler is a path that the plain function would not have taken.
  if (hasTriedToRead)
    rejectRead();
  for (const Tensor &result : results)
    script.results.push_back(result.defined() ? use(result) : Script::NoSlot);
  // A custom gradient that is used up inside may refer to local variables.
  if (hasUserGradient && hasSweep)
    giveUp("it both makes a custom gradient and takes a gradient");
  if (hasLeaks(results))
    giveUp("it keeps a tensor or number of its own outside its results");
  if (obstacle)
    return std::nullopt;
  for (auto [slot, entry] : llvm::enumerate(known))
    if (entry.endOfUse > 0 && entry.endOfUse <= script.steps.size())
      script.steps[entry.endOfUse - 1].lastUses.push_back(
          static_cast<int>(slot));
  if (hasQuery)
    script.relations = relations.getPattern();
  return std::move(script);
}

std::vector<Ref<Node>> Recorder::getOuterStorages() const {
  std::vector<Ref<Node>> storages;
  for (const Known &entry : known)
    if (entry.outer >= 0)
      storages.push_back(entry.tensor.getImpl().getStorage());
  return storages;
}

//===----------------------------------------------------------------------===//
// Values. A step takes each of its operands out of the frame.
//===----------------------------------------------------------------------===//

static std::vector<int> getSlots(ArrayRef<Traced> values) {
  std::vector<int> slots;
  for (const Traced &value : values) {
    assert(value.slot >= 0 && "the recorder has not seen this value");
    slots.push_back(value.slot);
  }
  return slots;
}

static PooledVector<Traced> takeValues(Frame &frame, ArrayRef<int> slots) {
  PooledVector<Traced> values;
  values.reserve(slots.size());
  for (int slot : slots)
    values.push_back(std::move(frame.values[slot]));
  return values;
}

void Recorder::noteRead(const Tensor &tensor, Traced &value) {
  addStep([from = use(tensor), to = define(value)](Frame &frame) {
    frame.values[to] = implOf(frame.tensors[from]).read();
  });
}

void Recorder::noteOp(OpKind kind, ArrayRef<Traced> operands,
                      ArrayRef<int64_t> attributes, Traced &result) {
  addStep([kind, from = getSlots(operands), words = attributes.vec(),
           to = define(result)](Frame &frame) {
    PooledVector<Traced> values = takeValues(frame, from);
    frame.values[to] = recordOp(kind, values, words);
  });
}

void Recorder::noteSource(OpKind kind, ArrayRef<int64_t> attributes,
                          Traced &result) {
  addStep([kind, words = attributes.vec(), device = result.node->getDevice(),
           to = define(result)](Frame &frame) {
    frame.values[to].node = Node::createOp(kind, {}, words, 0, device);
  });
}

void Recorder::noteFill(const Number &number, Traced &result) {
  addStep([value = number.value, from = owns(number) ? use(number) : -1,
           desc = result.node->getDesc(), device = result.node->getDevice(),
           to = define(result)](Frame &frame) {
    Scalar present = from < 0 ? value : frame.numbers[from];
    Ref<Node> &node = frame.values[to].node;
    node = Node::createScalar(desc, present.toBits(desc.dtype), device);
    if (frame.variableNodes && from >= 0)
      frame.variableNodes->emplace_back(node, from);
  });
}

void Recorder::noteStored(Traced &value) {
  addStep([node = value.node, to = define(value)](Frame &frame) {
    frame.values[to].node = node;
  });
}

void Recorder::noteCheckSite(const Traced &value, const CheckSite &site) {
  addStep([slot = value.slot, site](Frame &frame) {
    frame.values[slot].node->setCheckSite(site);
  });
}

void Recorder::noteCustomGradient(ArrayRef<Traced> operands,
                                  const Traced &result,
                                  const CustomGradient &gradient) {
  addStep([from = getSlots(operands), to = result.slot,
           gradient](Frame &frame) {
    attachCustomGradient(takeValues(frame, from), frame.values[to], gradient);
  });
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

void Recorder::noteTensor(int valueSlot, const Tensor &tensor) {
  assert(valueSlot >= 0 && "the recorder has not seen this value");
  addStep([valueSlot, to = define(tensor)](Frame &frame) {
    frame.tensors[to] = wrap(std::move(frame.values[valueSlot]));
  });
}

void Recorder::noteView(const Tensor &parent, OpKind kind,
                        ArrayRef<int64_t> attributes, unsigned resultIndex,
                        const Tensor &view) {
  int from = use(parent);
  addStep([=, words = attributes.vec(), to = define(view)](Frame &frame) {
    frame.tensors[to] = viewOf(frame.tensors[from], kind, words, resultIndex);
  });
}

void Recorder::noteWrite(const Tensor &target, const Tensor &value) {
  addStep([to = use(target), from = use(value)](Frame &frame) {
    frame.tensors[to].assign(frame.tensors[from]);
  });
}

void Recorder::noteSmallWrite(const TensorDesc &storage, int64_t written) {
  addStep([=](Frame &) { latten::noteWrite(storage, written); });
}

//===----------------------------------------------------------------------===//
// Gradients. A replay sweeps anew, since history may lead out of the function.
//===----------------------------------------------------------------------===//

void Recorder::noteRequireGrad(const Tensor &tensor, bool required) {
  addStep([slot = use(tensor), required](Frame &frame) {
    frame.tensors[slot].requireGrad(required);
  });
}

void Recorder::noteGrad(const Tensor &output, const std::vector<Tensor> &inputs,
                        GradOptions options,
                        const std::vector<Tensor> &gradients) {
  hasSweep = script.hasGradientSteps = true;
  std::vector<int> from, to;
  for (auto [input, gradient] : llvm::zip_equal(inputs, gradients)) {
    from.push_back(use(input));
    to.push_back(define(gradient));
  }
  addStep([=, last = use(output)](Frame &frame) {
    std::vector<Tensor> wanted;
    wanted.reserve(from.size());
    for (int slot : from)
      wanted.push_back(frame.tensors[slot]);
    std::vector<Tensor> found = grad(frame.tensors[last], wanted, options);
    for (auto [slot, gradient] : llvm::zip_equal(to, found))
      frame.tensors[slot] = std::move(gradient);
  });
}

void Recorder::noteBackward(const Tensor &output, GradOptions options) {
  hasSweep = script.hasGradientSteps = true;
  addStep([last = use(output), options](Frame &frame) {
    frame.tensors[last].backward(options.retainGraph, options.createGraph);
  });
  hasOpenBackward |= hasOuterHistory || options.createGraph;
}

void Recorder::noteResetGrad(const Tensor &tensor, bool toZeros) {
  script.hasGradientSteps = true;
  noteGradientChange(tensor.getImpl());
  addStep([slot = use(tensor), toZeros](Frame &frame) {
    resetGrad(frame.tensors[slot], toZeros);
  });
}

Tensor Recorder::noteGradientOf(const Tensor &tensor, const Tensor &gradient) {
  script.hasGradientSteps = true;
  int from = use(tensor);
  GradientState state = getGradientState(gradient);
  noteQuery(tensor);
  if (int outer = known[from].outer; outer >= 0) {
    if (hasOpenBackward)
      giveUp("it looks at a grad that history from outside may have changed");
    if (knownGradients.insert(&tensor.getImpl()).second)
      script.outers[outer].gradient = state;
  }
  // The function may also have captured this very gradient.
  Tensor proxy = gradient.defined()
                     ? Tensor(TensorImpl::createProxy(gradient.getImpl()))
                     : Tensor();
  int to = proxy.defined() ? define(proxy) : Script::NoSlot;
  addStep([=](Frame &frame) {
    Tensor found = frame.tensors[from].grad();
    if (getGradientState(found) != state)
      fail("the gradient of ", frame.tensors[from].desc(),
           " has gained or lost history through an alias, unlike when the "
           "compiled function was recorded");
    if (to != Script::NoSlot)
      frame.tensors[to] = std::move(found);
  });
  return proxy;
}

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

void Recorder::noteSeed(const Number &seed) {
  script.streamSteps.push_back(script.steps.size());
  addStep([from = use(seed)](Frame &frame) {
    if (!frame.variableNodes)
      random::seed(frame.numbers[from]);
  });
}

void Recorder::noteDraw(int64_t count, Draw &draw) {
  script.streamSteps.push_back(script.steps.size());
  addStep([count, key = define(draw.key),
           position = define(draw.position)](Frame &frame) {
    if (frame.variableNodes)
      return;
    Draw next = takeDraw(count);
    frame.numbers[key] = next.key.peek();
    frame.numbers[position] = next.position.peek();
  });
}

Number Recorder::noteDerived(Number::Function function, const Number &lhs,
                             const Number &rhs, Scalar result) {
  Number derived = result;
  if (owns(lhs) || owns(rhs))
    script.derivations.push_back(
        {function, use(lhs), use(rhs), define(derived)});
  return derived;
}

void Recorder::pin(const Number &number) {
  if (owns(number))
    script.pinned.push_back(use(number));
}
