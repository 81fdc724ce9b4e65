//===- Node.cpp - One recorded value --------------------------------------===//

#include "latten/Trace/Node.h"
#include "latten/Ops/Collectives.h"
#include "latten/Ops/InferContext.h"
#include "latten/Trace/OwedCollectives.h"

using namespace latten;

static constinit std::atomic<int64_t> orphanCount = 0;
static constinit std::atomic<int64_t> orphanBytes = 0;

static constexpr auto Relaxed = std::memory_order_relaxed;

uint64_t latten::takeSequenceNumber(uint64_t earlier) {
  // An atomic increment would cost a tenth of recording an op.
  alignas(64) static constinit std::atomic<uint64_t> latest = 0;
  static constinit thread_local uint64_t own = 0;
  uint64_t number = std::max(std::max(own, earlier), latest.load(Relaxed)) + 1;
  own = number;
  latest.store(number, Relaxed);
  return number;
}

Node::Node(State state, const TensorDesc &desc, Device device,
           size_t numOperands, size_t numAttributes)
    : state(state), numOperands(numOperands), numAttributes(numAttributes),
      numWords(numOperands + numAttributes), desc(desc), device(device) {}

static size_t getBlockBytes(size_t numWords) {
  static_assert(sizeof(void *) == sizeof(int64_t));
  return sizeof(Node) + numWords * sizeof(int64_t);
}

[[gnu::always_inline]] inline Ref<Node>
Node::allocate(State state, const TensorDesc &desc, Device device,
               size_t numOperands, size_t numAttributes) {
  void *block = allocatePooled(getBlockBytes(numOperands + numAttributes));
  return Ref<Node>::adopt(
      new (block) Node(state, desc, device, numOperands, numAttributes));
}

Ref<Node> Node::createOp(OpKind kind, llvm::ArrayRef<Node *> operands,
                         llvm::ArrayRef<int64_t> attributes,
                         unsigned resultIndex, Device sourceDevice) {
  Ref<Node> node =
      adoptOperands(kind, operands, attributes, resultIndex, sourceDevice);
  for (Node *operand : operands)
    retain(operand);
  if (isCollective(kind))
    OwedCollectives::add(*node);
  return node;
}

/// Whether this is the commonest case, which needs no `InferContext`: the op
/// has the shape rule of addition, and operands of one type that it takes.
static bool keepsOperandType(const OpInfo &info,
                             llvm::ArrayRef<Node *> operands) {
  if (info.shapeRule != getOpInfo(OpKind::Add).shapeRule ||
      operands.size() != info.operands.size())
    return false;
  const TensorDesc &desc = operands.front()->getDesc();
  for (Node *other : operands.drop_front())
    if (other->getDesc() != desc)
      return false;
  return contains(info.types, desc.dtype);
}

Ref<Node> Node::adoptOperands(OpKind kind, llvm::ArrayRef<Node *> operands,
                              llvm::ArrayRef<int64_t> attributes,
                              unsigned resultIndex, Device sourceDevice) {
  Device device = operands.empty() ? sourceDevice : operands.front()->device;
  if (keepsOperandType(getOpInfo(kind), operands))
    return createPending(kind, operands, attributes, resultIndex,
                         operands.front()->desc, device);
  llvm::SmallVector<const TensorDesc *, 64> descs;
  for (Node *operand : operands)
    descs.push_back(&operand->desc);
  InferContext ctx(getOpInfo(kind), descs, attributes);
  if (!ctx.run())
    throw ctx.getError();
  return createPending(kind, operands, attributes, resultIndex,
                       ctx.result(resultIndex), device);
}

Ref<Node> Node::createView(OpKind kind, Ref<Node> operand,
                           llvm::ArrayRef<int64_t> attributes,
                           unsigned resultIndex, const TensorDesc &desc) {
  Ref<Node> node = createPending(kind, operand.get(), attributes, resultIndex,
                                 desc, operand->device);
  operand.take();
  return node;
}

[[gnu::always_inline]] inline Ref<Node>
Node::createPending(OpKind kind, llvm::ArrayRef<Node *> operands,
                    llvm::ArrayRef<int64_t> attributes, unsigned resultIndex,
                    const TensorDesc &desc, Device device) {
  Ref<Node> node = allocate(State::Pending, desc, device, operands.size(),
                            attributes.size());
  node->kind = kind;
  node->resultIndex = resultIndex;
  copyFewWords(attributes, const_cast<int64_t *>(node->getAttributes().data()));
  auto **nextOperand = const_cast<Node **>(node->getOperands().data());
  uint64_t latestOperand = 0;
  uint32_t depth = 0;
  uint32_t ownedCount = 1;
  node->signature = (static_cast<uint32_t>(kind) + 1) * 0x9E3779B1U +
                    static_cast<uint32_t>(desc.numElements());
  for (Node *operand : operands) {
    assert(operand->device == device &&
           "the public functions reject operands on different devices");
    *nextOperand++ = operand;
    latestOperand = std::max(latestOperand, operand->sequence);
    node->dependsOnGradient |=
        operand->isGradient.load(Relaxed) ||
        (operand->followsGradient() && !operand->isStored());
    if (operand->isStored())
      continue;
    depth = std::max(depth, operand->depth.load(Relaxed));
    // The shift forgets an ancestor after eight generations.
    node->signature += operand->signature << 4;
    if (!operand->isOwned.load(Relaxed)) {
      operand->isOwned.store(true, Relaxed);
      ownedCount += operand->ownedCount.load(Relaxed);
    }
  }
  node->sequence = takeSequenceNumber(latestOperand);
  node->depth.store(depth + 1, Relaxed);
  node->ownedCount.store(ownedCount, Relaxed);
  return node;
}

Ref<Node> Node::createScalar(const TensorDesc &desc, uint64_t bits,
                             Device device) {
  Ref<Node> node = allocate(State::Scalar, desc, device);
  node->scalarBits = bits;
  return node;
}

Ref<Node> Node::createStored(const TensorDesc &desc, Memory memory,
                             std::shared_ptr<Fault> fault) {
  Ref<Node> node = allocate(State::Stored, desc, memory.getDevice());
  node->fault = std::move(fault);
  node->memory = std::move(memory);
  return node;
}

void Node::countAsOrphan() {
  if (!isOrphan.exchange(true)) {
    ++orphanCount;
    orphanBytes += desc.numBytes();
  }
}

Node::Orphans Node::countOrphans() { return {orphanCount, orphanBytes}; }

void Node::destroy(Node *node) {
  // A graph can be far deeper than the stack.
  node->nextDead = nullptr;
  for (Node *dead = node; dead;) {
    Node *next = std::exchange(dead, dead->nextDead);
    for (Node *operand : next->getOperands())
      if (operand->dropReference())
        operand->nextDead = std::exchange(dead, operand);
    if (next->isOrphan.load(Relaxed)) {
      --orphanCount;
      orphanBytes -= next->desc.numBytes();
    }
    size_t bytes = getBlockBytes(next->numWords);
    next->~Node();
    freePooled(next, bytes);
  }
}
