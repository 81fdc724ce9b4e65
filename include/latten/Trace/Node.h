//===- Node.h - One recorded value ------------------------------*- C++ -*-===//
//
// Nodes are immutable values: a write makes a new one. Recording takes no lock.
// Only a Program changes a node, when it stores the node's elements and lets go
// of its operands.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRACE_NODE_H
#define LATTEN_TRACE_NODE_H

#include "latten/Ops/Attributes.h"
#include "latten/Runtime/Buffer.h"
#include "latten/Support/Error.h"
#include "latten/Support/Pool.h"

#include <memory>
#include <source_location>

namespace latten {

/// An error that depends on data, and so is found only when a program runs.
struct Fault {
  explicit Fault(Error error) : error(std::move(error)) {}
  Error error;
  std::atomic<bool> isReported = false;
};

/// The call that an index check stands for.
struct CheckSite {
  std::string_view function;
  std::source_location caller;
  int64_t axis;
  /// The check guards a write that does nothing if it fails, so that no value
  /// is spoiled.
  bool guardsWrite;
};

/// A number above `earlier` and all that this thread has been given. Those of
/// different threads are in order too, unless they ask at the same moment.
uint64_t takeSequenceNumber(uint64_t earlier = 0);

/// For the few words of attributes or a shape, a call of `memmove` or a
/// vectorized loop would take longer than the copy.
inline void copyFewWords(llvm::ArrayRef<int64_t> words, int64_t *destination) {
  for (int64_t word : words)
    *static_cast<volatile int64_t *>(destination++) = word;
}

/// Its operands and attributes follow it in one pooled block.
class Node {
public:
  enum class State : uint8_t {
    /// A primitive that has not run.
    Pending,
    /// Filled with one number, which is an argument of the compiled code.
    Scalar,
    Stored
  };

  /// Throws if the operands do not suit the op. `sourceDevice` is for an op
  /// that has no operands.
  static Ref<Node> createOp(OpKind kind, llvm::ArrayRef<Node *> operands,
                            llvm::ArrayRef<int64_t> attributes,
                            unsigned resultIndex = 0, Device sourceDevice = {});
  /// The same, but if it returns it has taken over a reference to each operand.
  static Ref<Node> adoptOperands(OpKind kind, llvm::ArrayRef<Node *> operands,
                                 llvm::ArrayRef<int64_t> attributes,
                                 unsigned resultIndex = 0,
                                 Device sourceDevice = {});
  /// A view whose shape rule has already given `desc`.
  static Ref<Node> createView(OpKind kind, Ref<Node> operand,
                              llvm::ArrayRef<int64_t> attributes,
                              unsigned resultIndex, const TensorDesc &desc);
  static Ref<Node> createScalar(const TensorDesc &desc, uint64_t bits,
                                Device device);
  static Ref<Node> createStored(const TensorDesc &desc, Memory memory,
                                std::shared_ptr<Fault> fault = nullptr);

  const TensorDesc &getDesc() const { return desc; }
  Device getDevice() const { return device; }
  State getState() const { return state.load(std::memory_order_acquire); }
  bool isStored() const { return getState() == State::Stored; }
  /// Of a stored node.
  const Memory &getMemory() const { return memory; }
  const std::shared_ptr<Fault> &getFault() const { return fault; }

  /// Whether more than one reference holds it.
  bool isShared() const { return references.load() > 1; }

  void setCheckSite(const CheckSite &where) {
    site.reset(new PooledSite{{}, where});
  }

  /// About how many nodes would run with this one.
  uint32_t countPending() const {
    return std::max(depth.load(), ownedCount.load());
  }
  /// A hash of the op and its closest ancestors, which recurs in a loop.
  uint32_t getSignature() const { return signature; }

  /// Marks a result of a reverse sweep.
  void markGradient() { isGradient.store(true, std::memory_order_relaxed); }
  /// Whether this was recorded on top of pending work on a sweep's result.
  bool followsGradient() const { return dependsOnGradient; }

  /// Marks the new value of a leaf, which any program that computes it stores.
  void markParameter() { isParameter.store(true, std::memory_order_relaxed); }

  /// Notes that a handle has let go of this stored node, which others may hold.
  void markOrphan() {
    if (isStored() && isShared())
      countAsOrphan();
  }
  struct Orphans {
    int64_t count, bytes;
  };
  /// The stored nodes that only pending work or history keeps.
  static Orphans countOrphans();

  friend void retain(Node *node) {
    node->references.fetch_add(1, std::memory_order_relaxed);
  }
  friend void release(Node *node) {
    if (node->dropReference())
      destroy(node);
  }

private:
  friend class Program;
  friend class PendingWalk;
  struct PooledSite : Pooled, CheckSite {};

  Node(State state, const TensorDesc &desc, Device device, size_t numOperands,
       size_t numAttributes);
  static Ref<Node> allocate(State state, const TensorDesc &desc, Device device,
                            size_t numOperands = 0, size_t numAttributes = 0);
  static Ref<Node> createPending(OpKind kind, llvm::ArrayRef<Node *> operands,
                                 llvm::ArrayRef<int64_t> attributes,
                                 unsigned resultIndex, const TensorDesc &desc,
                                 Device device);
  static void destroy(Node *node);
  void countAsOrphan();
  /// Whether that was the last one. Nobody can copy the only reference while
  /// it is dropped, so that case needs no atomic instruction.
  bool dropReference() {
    return references.load(std::memory_order_acquire) == 1 || --references == 0;
  }

  /// Each holds a reference.
  llvm::ArrayRef<Node *> getOperands() const {
    return {reinterpret_cast<Node *const *>(this + 1), numOperands};
  }
  llvm::ArrayRef<int64_t> getAttributes() const {
    return {reinterpret_cast<const int64_t *>(this + 1) + numWords -
                numAttributes,
            numAttributes};
  }

  std::atomic<uint32_t> references = 1;
  std::atomic<State> state;
  OpKind kind = OpKind::Constant;
  unsigned resultIndex = 0;
  /// `numOperands` becomes 0 when the node is stored.
  uint32_t numOperands, numAttributes, numWords;
  uint64_t sequence = 0;
  TensorDesc desc;
  union {
    uint64_t scalarBits = 0;
    /// Links the nodes that are about to be freed.
    Node *nextDead;
  };
  Memory memory;
  std::shared_ptr<Fault> fault;
  std::unique_ptr<PooledSite> site;
  Device device;

  // For the automatic cuts. A node is owned by its first user, so that shared
  // ancestors are counted once.
  std::atomic<uint32_t> depth = 0, ownedCount = 0;
  uint32_t signature = 0;
  std::atomic<bool> isOwned = false, isOrphan = false, isGradient = false,
                    isParameter = false;
  bool dependsOnGradient = false;

  // These belong to Program, under its lock.
  static constexpr uint32_t NoSlot = ~0U;
  uint32_t slot = NoSlot;
  /// Which operand, if any, is a product that this sum does not round. It is
  /// decided once, so that the value is the same in every program.
  enum class Absorbs : uint8_t { Undecided, Nothing, First, Second };
  Absorbs absorbs = Absorbs::Undecided;
  bool isRunning = false;
  /// A program has computed this while it was live, and has not stored it.
  bool wasLeftLazy = false;
};

} // namespace latten

#endif // LATTEN_TRACE_NODE_H
