//===- Node.cpp - One recorded value --------------------------------------===//

#include "latten/Trace/Node.h"
#include "latten/Ops/InferContext.h"

using namespace latten;

static constinit std::atomic<uint64_t> nextSequence = 0;
static constinit std::atomic<int64_t> orphanCount = 0;
static constinit std::atomic<int64_t> orphanBytes = 0;

Node::Node(State state, const TensorDesc &desc, Device device)
    : state(state),
      sequence(nextSequence.fetch_add(1, std::memory_order_relaxed)),
      desc(desc), device(device) {}

Ref<Node> Node::createOp(OpKind kind, llvm::ArrayRef<Node *> operands,
                         llvm::ArrayRef<int64_t> attributes,
                         unsigned resultIndex, Device sourceDevice) {
  llvm::SmallVector<const TensorDesc *, 3> descs;
  for (Node *operand : operands)
    descs.push_back(&operand->desc);
  InferContext ctx(getOpInfo(kind), descs, attributes);
  if (!ctx.run())
    throw ctx.getError();

  Device device = operands.empty() ? sourceDevice : operands.front()->device;
  assert(
      llvm::all_of(operands,
                   [&](Node *operand) { return operand->device == device; }) &&
      "the public functions reject operands on different devices");
  Ref<Node> node = new Node(State::Pending, ctx.result(resultIndex), device);
  node->kind = kind;
  node->resultIndex = resultIndex;
  node->attributes.assign(attributes);
  node->operands.assign(operands);
  uint32_t depth = 0;
  uint32_t ownedCount = 1;
  node->signature = (static_cast<uint32_t>(kind) + 1) * 0x9E3779B1U +
                    static_cast<uint32_t>(node->desc.numElements());
  constexpr auto relaxed = std::memory_order_relaxed;
  for (Node *operand : operands) {
    retain(operand);
    node->dependsOnGradient |=
        operand->isGradient.load(relaxed) ||
        (operand->followsGradient() && !operand->isStored());
    if (operand->isStored())
      continue;
    depth = std::max(depth, operand->depth.load(relaxed));
    // The shift forgets an ancestor after eight generations.
    node->signature += operand->signature << 4;
    if (!operand->isOwned.load(relaxed)) {
      operand->isOwned.store(true, relaxed);
      ownedCount += operand->ownedCount.load(relaxed);
    }
  }
  node->depth.store(depth + 1, relaxed);
  node->ownedCount.store(ownedCount, relaxed);
  return node;
}

Ref<Node> Node::createScalar(const Splat &splat, Device device) {
  Ref<Node> node = new Node(State::Scalar, splat.desc, device);
  node->scalarBits = splat.bits;
  return node;
}

Ref<Node> Node::createStored(const TensorDesc &desc, Memory memory,
                             std::shared_ptr<Fault> fault) {
  Ref<Node> node = new Node(State::Stored, desc, memory.getDevice());
  node->fault = std::move(fault);
  node->memory = std::move(memory);
  return node;
}

void Node::markOrphan() {
  if (references > 1 && isStored() && !isOrphan.exchange(true)) {
    ++orphanCount;
    orphanBytes += desc.numBytes();
  }
}

Node::Orphans Node::countOrphans() { return {orphanCount, orphanBytes}; }

void Node::destroy(Node *node) {
  // A graph can be far deeper than the stack.
  llvm::SmallVector<Node *, 8> dead = {node};
  while (!dead.empty()) {
    Node *next = dead.pop_back_val();
    for (Node *operand : next->operands)
      if (--operand->references == 0)
        dead.push_back(operand);
    if (next->isOrphan.load(std::memory_order_relaxed)) {
      --orphanCount;
      orphanBytes -= next->desc.numBytes();
    }
    delete next;
  }
}
