//===- TensorImpl.h - Storage, views and writes -----------------*- C++ -*-===//
//
// A *base* is a storage: it points to the node of its current value. A *view*
// is an op on its parent, replayed at each use. So it sees every write, and
// holds no old value that would keep a write from happening in place.
//
// History belongs to an *owner*: a base, a detached view, or a view that was
// made a leaf. Any other view derives its history from its parent's.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRACE_TENSORIMPL_H
#define LATTEN_TRACE_TENSORIMPL_H

#include "latten/Ops/Layout.h"
#include "latten/Trace/History.h"

#include "llvm/ADT/ilist_node.h"

namespace latten {

void retain(TensorImpl *impl);
void release(TensorImpl *impl);

class TensorImpl : public llvm::ilist_node<TensorImpl>, public Pooled {
  struct Registry;

public:
  static Ref<TensorImpl> createBase(Traced &&value);
  /// Another identity for `target`, by which a function that is being compiled
  /// tells an argument from the same tensor that it has captured.
  static Ref<TensorImpl> createProxy(TensorImpl &target);
  /// Nothing but this and the count of references is valid on a proxy.
  TensorImpl &resolve() { return target ? *target : *this; }

  /// A view by the op `kind`, or null if no strides describe it. Throws if the
  /// attributes do not suit this tensor.
  Ref<TensorImpl> createView(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                             unsigned resultIndex = 0);

  /// How a view follows from its parent.
  struct ViewStep {
    OpKind kind;
    std::vector<int64_t> attributes;
    unsigned resultIndex;
    bool isDetached;
  };
  ViewStep getViewStep() const;
  Ref<TensorImpl> createView(const ViewStep &step);
  /// Null for a base.
  TensorImpl *getParent() const { return view ? view->parent.get() : nullptr; }
  TensorImpl &getBase() { return view ? *view->base : *this; }
  TensorImpl &getOwner() {
    TensorImpl *owner = this;
    while (!owner->ownsHistory)
      owner = owner->view->parent.get();
    return *owner;
  }

  uint32_t countReferences() const { return references; }
  /// From `takeSequenceNumber`, when it was created.
  uint64_t getSequence() const { return sequence; }
  const TensorDesc &getDesc() const { return desc; }
  Device getDevice() const { return device; }
  /// Where the elements lie in those of `getStorage`.
  Layout getLayout() const {
    return view ? view->layout : Layout::dense(desc.shape);
  }
  bool isContiguous() const { return !view || view->layout.isContiguous(); }
  int64_t getOffset() const { return view ? view->layout.offset : 0; }
  /// The current value of the whole storage.
  Ref<Node> getStorage() const;
  /// The same without a lock, for a caller that no other thread's write races.
  Node &peekStorage() { return *getBase().node; }
  /// Of a base. It leaves the history alone.
  void setStorage(Ref<Node> value);
  bool aliases(TensorImpl &other) { return &getBase() == &other.getBase(); }

  /// The current value, recorded through the views.
  Traced read() {
    if (view)
      return readThroughViews();
    return {node, history && gradEnabled() ? history : nullptr};
  }
  /// Makes `value`, of this tensor's type, its contents. If it throws, it has
  /// changed nothing.
  void write(TensorImpl &value);
  /// Throws if this is a broadcast, or part of a leaf that needs a gradient.
  void checkWritable();

  /// Null unless it needs a gradient.
  Ref<History> getHistory();
  bool needsGradient() { return static_cast<bool>(getOwner().history); }
  void setNeedsGradient(bool needs);
  /// Whether `setNeedsGradient` has made this very tensor a leaf.
  bool isLeaf() const { return isKnownToLeaf; }
  /// What `backward` has accumulated.
  Ref<TensorImpl> getGradient() const;
  /// Fails if another thread has replaced `expected` first.
  bool replaceGradient(const Ref<TensorImpl> &expected, Ref<TensorImpl> value);
  void setGradient(Ref<TensorImpl> value);
  /// The tensor that `leaf` belongs to, if it still exists.
  static Ref<TensorImpl> getTensorOf(History &leaf);

  enum class Threads : uint8_t { Calling, All };
  /// The bases whose value is not stored, in the order of their creation.
  static PooledVector<Ref<TensorImpl>> listPending(Threads threads);
  /// Hides the tensors that this thread creates meanwhile from other threads'
  /// lists, so that no barrier runs them.
  class HiddenScope {
  public:
    HiddenScope();
    ~HiddenScope();
    HiddenScope(const HiddenScope &) = delete;

  private:
    Registry *outer;
  };

  static void lockForFork();
  static void unlockAfterFork();

private:
  friend void retain(TensorImpl *impl);
  friend void release(TensorImpl *impl);

  struct View : Pooled {
    Ref<TensorImpl> parent;
    TensorImpl *base;
    OpKind kind;
    PooledVector<int64_t> attributes;
    unsigned resultIndex;
    Layout layout;
    /// The number of views from the base, this one included.
    unsigned depth;
  };

  TensorImpl(const TensorDesc &desc, Device device)
      : device(device), desc(desc), sequence(takeSequenceNumber()) {}
  ~TensorImpl();
  static Ref<TensorImpl> create(const TensorDesc &desc, Device device) {
    return Ref<TensorImpl>::adopt(new TensorImpl(desc, device));
  }
  bool dropReference();
  Traced readThroughViews();
  Ref<Node> recordViews();
  /// The views that lead from `ancestor` to this tensor, in order.
  llvm::SmallVector<TensorImpl *, 8> getPathFrom(const TensorImpl &ancestor);
  Ref<TensorImpl> shortenPath(bool keepsHistory);
  Ref<History> recordWrite(Ref<History> written);
  void list();
  void unlist();
  Ref<TensorImpl> tryRetain();

  std::atomic<uint32_t> references = 1;
  Device device;
  TensorDesc desc;
  uint64_t sequence;
  Ref<TensorImpl> target;
  std::unique_ptr<View> view;

  // Of a base. The registry's lock guards `node`, which other threads list.
  Ref<Node> node;
  Registry *registry = nullptr;
  std::atomic<bool> isListed = false;

  bool ownsHistory = true;
  /// Whether `history->tensor` is this one.
  bool isKnownToLeaf = false;
  /// For a view that is no owner, the step that was last derived.
  Ref<History> history;
  Ref<TensorImpl> gradient;
};

} // namespace latten

#endif // LATTEN_TRACE_TENSORIMPL_H
