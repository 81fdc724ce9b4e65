//===- History.h - What gradients need to know of the past ------*- C++ -*-===//
//
// History is a graph of its own beside the nodes. A node forgets its operands
// once it is stored, and a write outside of history changes only the node.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRACE_HISTORY_H
#define LATTEN_TRACE_HISTORY_H

#include "latten/Trace/Node.h"

#include <functional>

namespace latten {

class History;
class TensorImpl;
inline void retain(History *history);
void release(History *history);

/// A value, and its history if it needs a gradient.
struct Traced {
  Ref<Node> node;
  Ref<History> history;
  /// Its number in the function that is being compiled, if any.
  int slot = -1;
};

/// Whether the calling thread records history.
bool &gradEnabled();

/// Records a primitive, with its history if an operand has one. It moves from
/// `operands`.
Traced recordOp(OpKind kind, llvm::MutableArrayRef<Traced> operands,
                llvm::ArrayRef<int64_t> attributes = {});

/// Maps saved operands, the result and its gradient to the operands' gradients.
using CustomGradient = std::function<llvm::SmallVector<Traced>(
    llvm::ArrayRef<Traced>, const Traced &, const Traced &)>;

class History : public Pooled {
public:
  struct Operand {
    TensorDesc desc;
    /// Null unless the gradient needs it.
    Ref<Node> value;
    Ref<History> history;
  };

  /// The start of history. `backward` gives its gradient to `tensor`.
  static Ref<History> createLeaf(TensorImpl *tensor, const TensorDesc &desc,
                                 Device device);
  static Ref<History> createStep(OpKind kind, PooledVector<Operand> operands,
                                 llvm::ArrayRef<int64_t> attributes,
                                 const TensorDesc &desc,
                                 unsigned resultIndex = 0);
  static Ref<History> createCustom(llvm::ArrayRef<Traced> operands,
                                   const Ref<Node> &result,
                                   CustomGradient gradient);

  /// A copy of `source` to `device`. `copyBack` gets only the gradient.
  static Ref<History> createTransfer(const Ref<History> &source, Device device,
                                     CustomGradient copyBack);

  bool isLeaf() const {
    return kind == OpKind::Constant && !custom && !isReleased;
  }
  /// Whether this is still a step from `parent`.
  bool follows(const History *parent) const {
    return !operands.empty() && operands[0].history.get() == parent;
  }

  /// Of a leaf; null once the tensor is gone. `TensorImpl` guards it.
  TensorImpl *tensor = nullptr;

private:
  friend void retain(History *history);
  friend void release(History *history);
  friend Traced recordOp(OpKind, llvm::MutableArrayRef<Traced>,
                         llvm::ArrayRef<int64_t>);
  friend class HistorySweep;

  explicit History(const TensorDesc &desc);
  void releaseSaved();
  static void noteRelease();
  bool releaseIfSpent(int depth);
  /// Whether that was the last one. See `Node::dropReference`.
  bool dropReference() {
    return references.load(std::memory_order_acquire) == 1 || --references == 0;
  }

  std::atomic<uint32_t> references = 1;
  /// The references from later steps. Any other may be a tensor's.
  std::atomic<uint32_t> numUsers = 0;
  uint64_t sequence;
  /// The number of sweeps before `releaseIfSpent` last looked at this.
  std::atomic<uint32_t> checkedAt;
  OpKind kind = OpKind::Constant;
  unsigned resultIndex = 0;
  bool isReleased = false;
  TensorDesc desc;
  Device device;
  PooledVector<Operand> operands;
  PooledVector<int64_t> attributes;
  Ref<Node> result;
  CustomGradient custom;
  /// Links the steps that are about to be freed.
  History *nextDead = nullptr;
};

inline void retain(History *history) {
  history->references.fetch_add(1, std::memory_order_relaxed);
}

struct SweepOptions {
  bool retainGraph, createGraph;
};

struct Gradient {
  Ref<History> of;
  /// Null if the output does not depend on it.
  Traced value;
};

/// Records the gradients of `output` for `inputs`, or for every leaf that it
/// depends on if there are none. If it throws, no history has been released.
PooledVector<Gradient> sweepHistory(History *output,
                                    llvm::ArrayRef<History *> inputs,
                                    SweepOptions options);

} // namespace latten

#endif // LATTEN_TRACE_HISTORY_H
