//===- History.cpp - What gradients need to know of the past --------------===//

#include "latten/Trace/History.h"
#include "latten/Ops/Collectives.h"
#include "latten/Ops/Gradients.h"
#include "latten/Trace/OwedCollectives.h"

using namespace latten;
using llvm::ArrayRef;

static constinit std::atomic<uint64_t> nextSequence = 0;

bool &latten::gradEnabled() {
  static constinit thread_local bool isEnabled = true;
  return isEnabled;
}

/// How many sweeps have released history.
static constinit std::atomic<uint32_t> numReleases = 0;

History::History(const TensorDesc &desc)
    : sequence(nextSequence++), checkedAt(numReleases.load()), desc(desc) {}

void latten::release(History *history) {
  if (!history->dropReference())
    return;
  // History can be far deeper than the stack.
  for (History *dead = history; dead;) {
    History *next = std::exchange(dead, dead->nextDead);
    for (History::Operand &operand : next->operands) {
      History *parent = operand.history.take();
      if (!parent)
        continue;
      --parent->numUsers;
      if (parent->dropReference())
        parent->nextDead = std::exchange(dead, parent);
    }
    delete next;
  }
}

void History::releaseSaved() {
  isReleased = true;
  for (const Operand &operand : operands)
    if (operand.history)
      --operand.history->numUsers;
  operands.clear();
  result = nullptr;
  custom = nullptr;
}

void History::noteRelease() { ++numReleases; }

/// Releases this step if no sweep can cross it: all that it leads to is
/// released, and cannot be asked for. A total of losses would otherwise keep
/// steps for every iteration. It looks once after each sweep.
bool History::releaseIfSpent(int depth) {
  uint32_t now = numReleases;
  if (depth == 0 || checkedAt.exchange(now) == now || operands.empty())
    return isReleased;
  bool isSpent = true;
  for (const Operand &operand : operands)
    if (History *parent = operand.history.get())
      isSpent &= parent->releaseIfSpent(depth - 1) &&
                 parent->references == parent->numUsers;
  if (isSpent)
    releaseSaved();
  return isSpent;
}

Ref<History> History::createLeaf(TensorImpl *tensor, const TensorDesc &desc,
                                 Device device) {
  auto leaf = Ref<History>::adopt(new History(desc));
  leaf->tensor = tensor;
  leaf->device = device;
  return leaf;
}

Ref<History> History::createStep(OpKind kind, PooledVector<Operand> operands,
                                 ArrayRef<int64_t> attributes,
                                 const TensorDesc &desc, unsigned resultIndex) {
  // Threads may share a step. One that finds another at work leaves it be.
  static constinit std::atomic_flag isSearching;
  constexpr int searchDepth = 64;
  for (const Operand &operand : operands) {
    History *parent = operand.history.get();
    if (!parent)
      continue;
    ++parent->numUsers;
    // A view's step is made under a lock, which freeing a step may need.
    if (parent->checkedAt != numReleases &&
        getOpInfo(kind).opClass != OpClass::View &&
        !isSearching.test_and_set()) {
      parent->releaseIfSpent(searchDepth);
      isSearching.clear();
    }
  }
  auto step = Ref<History>::adopt(new History(desc));
  for (const Operand &operand : operands)
    if (operand.history)
      step->device = operand.history->device;
  step->kind = kind;
  step->resultIndex = resultIndex;
  step->operands = std::move(operands);
  step->attributes.assign(attributes.begin(), attributes.end());
  return step;
}

Ref<History> History::createCustom(ArrayRef<Traced> operands,
                                   const Ref<Node> &result,
                                   CustomGradient gradient) {
  PooledVector<Operand> saved;
  for (const Traced &operand : operands)
    saved.push_back({operand.node->getDesc(), operand.node, operand.history});
  Ref<History> step =
      createStep(OpKind::Constant, std::move(saved), {}, result->getDesc());
  step->result = result;
  step->device = result->getDevice();
  step->custom = std::move(gradient);
  return step;
}

Ref<History> History::createTransfer(const Ref<History> &source, Device device,
                                     CustomGradient copyBack) {
  Ref<History> step = createStep(
      OpKind::Constant, {{source->desc, nullptr, source}}, {}, source->desc);
  step->device = device;
  step->custom = std::move(copyBack);
  return step;
}

/// Takes the node of each of `operands`.
[[gnu::always_inline]] static inline Ref<Node>
recordNode(OpKind kind, llvm::MutableArrayRef<Traced> operands,
           ArrayRef<int64_t> attributes) {
  llvm::SmallVector<Node *, 64> nodes;
  for (const Traced &operand : operands)
    nodes.push_back(operand.node.get());
  Ref<Node> node = Node::adoptOperands(kind, nodes, attributes);
  for (Traced &operand : operands)
    operand.node.take();
  if (isCollective(kind)) [[unlikely]]
    OwedCollectives::add(*node);
  return node;
}

Traced latten::recordOp(OpKind kind, llvm::MutableArrayRef<Traced> operands,
                        ArrayRef<int64_t> attributes) {
  unsigned needsGradient = 0;
  for (auto [index, operand] : llvm::enumerate(operands))
    if (operand.history)
      needsGradient |= 1U << std::min<size_t>(index, 31);
  if (!needsGradient || !gradEnabled() || !isDifferentiable(kind))
    return {recordNode(kind, operands, attributes), nullptr};

  SavedValues saved = getSavedValues(kind, attributes, needsGradient);
  PooledVector<History::Operand> inputs;
  inputs.reserve(operands.size());
  for (Traced &operand : operands) {
    inputs.push_back({operand.node->getDesc(),
                      saved.operands & 1 ? operand.node : nullptr,
                      std::move(operand.history)});
    saved.operands >>= 1;
  }
  Traced result{recordNode(kind, operands, attributes), nullptr};
  const TensorDesc &desc = result.node->getDesc();
  if (!isFloat(desc.dtype))
    return result;
  result.history =
      History::createStep(kind, std::move(inputs), attributes, desc);
  if (saved.result)
    result.history->result = result.node;
  return result;
}
