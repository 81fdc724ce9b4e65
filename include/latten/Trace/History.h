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
void retain(History *history);
void release(History *history);

/// A value, and its history if it needs a gradient.
struct Traced {
  Ref<Node> node;
  Ref<History> history;
};

/// Whether the calling thread records history.
bool &gradEnabled();

/// Records a primitive, with its history if an operand has one.
Traced recordOp(OpKind kind, llvm::ArrayRef<Traced> operands,
                llvm::ArrayRef<int64_t> attributes = {});

/// Maps saved operands, the result and its gradient to the operands' gradients.
using CustomGradient = std::function<llvm::SmallVector<Traced>(
    llvm::ArrayRef<Traced>, const Traced &, const Traced &)>;

class History {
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
  static Ref<History> createStep(OpKind kind,
                                 llvm::SmallVector<Operand, 2> operands,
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
  friend Traced recordOp(OpKind, llvm::ArrayRef<Traced>,
                         llvm::ArrayRef<int64_t>);
  friend class HistorySweep;

  explicit History(const TensorDesc &desc);
  void releaseSaved();
  static void noteRelease();
  bool releaseIfSpent(int depth);

  std::atomic<uint32_t> references = 0;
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
  llvm::SmallVector<Operand, 2> operands;
  llvm::SmallVector<int64_t, 4> attributes;
  Ref<Node> result;
  CustomGradient custom;
};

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
llvm::SmallVector<Gradient> sweepHistory(History *output,
                                         llvm::ArrayRef<History *> inputs,
                                         SweepOptions options);

} // namespace latten

#endif // LATTEN_TRACE_HISTORY_H
