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

class TensorImpl : public llvm::ilist_node<TensorImpl> {
public:
  static Ref<TensorImpl> createBase(Traced value);
  /// A view by the op `kind`, or null if no strides describe it. Throws if the
  /// attributes do not suit this tensor.
  Ref<TensorImpl> createView(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                             unsigned resultIndex = 0);

  const TensorDesc &getDesc() const { return desc; }
  Device getDevice() const { return device; }
  /// Where the elements lie in those of `getStorage`.
  Layout getLayout() const {
    return view ? view->layout : Layout::dense(desc.shape);
  }
  /// The current value of the whole storage.
  Ref<Node> getStorage() const;
  bool aliases(TensorImpl &other) { return &getBase() == &other.getBase(); }

  /// The current value, recorded through the views.
  Traced read();
  /// Makes `value`, of this tensor's type, its contents. If it throws, it has
  /// changed nothing.
  void write(TensorImpl &value);
  /// Throws if this is a broadcast, or part of a leaf that needs a gradient.
  void checkWritable();

  /// Null unless it needs a gradient.
  Ref<History> getHistory();
  bool needsGradient() { return static_cast<bool>(getOwner().history); }
  void setNeedsGradient(bool needs);
  /// What `backward` has accumulated.
  Ref<TensorImpl> getGradient() const;
  /// Fails if another thread has replaced `expected` first.
  bool replaceGradient(const Ref<TensorImpl> &expected, Ref<TensorImpl> value);
  void clearGradient();
  /// The tensor that `leaf` belongs to, if it still exists.
  static Ref<TensorImpl> getTensorOf(History &leaf);

  enum class Threads : uint8_t { Calling, All };
  /// The bases whose value is not stored, in the order of their creation.
  static std::vector<Ref<TensorImpl>> listPending(Threads threads);

  static void lockForFork();
  static void unlockAfterFork();

private:
  friend void retain(TensorImpl *impl);
  friend void release(TensorImpl *impl);
  struct Registry;

  struct View {
    Ref<TensorImpl> parent;
    TensorImpl *base;
    OpKind kind;
    llvm::SmallVector<int64_t, 8> attributes;
    unsigned resultIndex;
    Layout layout;
    /// The number of views from the base, this one included.
    unsigned depth;
  };

  TensorImpl(const TensorDesc &desc, Device device)
      : desc(desc), device(device) {}
  ~TensorImpl();
  TensorImpl &getBase() { return view ? *view->base : *this; }
  TensorImpl &getOwner();
  /// The views that lead from `ancestor` to this tensor, in order.
  llvm::SmallVector<TensorImpl *, 8> getPathFrom(const TensorImpl &ancestor);
  Ref<TensorImpl> shortenPath(bool keepsHistory);
  Ref<History> recordWrite(Ref<History> written);
  void setStorage(Ref<Node> value);
  Ref<TensorImpl> tryRetain();

  std::atomic<uint32_t> references = 0;
  TensorDesc desc;
  Device device;
  std::unique_ptr<View> view;

  // Of a base. The registry's lock guards `node`, which other threads list.
  Ref<Node> node;
  Registry *registry = nullptr;
  uint64_t sequence = 0;
  bool isListed = false;

  bool ownsHistory = true;
  /// For a view that is no owner, the step that was last derived.
  Ref<History> history;
  Ref<TensorImpl> gradient;
};

} // namespace latten

#endif // LATTEN_TRACE_TENSORIMPL_H
