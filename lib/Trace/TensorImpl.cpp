//===- TensorImpl.cpp - Storage, views and writes -------------------------===//

#include "latten/Trace/TensorImpl.h"
#include "latten/Ops/InferContext.h"
#include "latten/Trace/Cuts.h"

#include "llvm/ADT/simple_ilist.h"

#include <mutex>

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

/// A longer chain of views is replaced by one window.
static constexpr unsigned MaxViewDepth = 16;

/// Guards what links tensors and history, which threads may share while
/// reading.
static constinit std::mutex historyMutex;

//===----------------------------------------------------------------------===//
// The list of pending tensors
//===----------------------------------------------------------------------===//

/// Threads take the registries in turn, so recording rarely waits for a lock.
struct alignas(64) TensorImpl::Registry {
  static llvm::MutableArrayRef<Registry> all() {
    constexpr size_t count = 32;
    static auto *registries = new Registry[count];
    return {registries, count};
  }
  static Registry &ofThisThread() {
    static constinit std::atomic<size_t> numThreads = 0;
    static thread_local Registry &own = all()[numThreads++ % all().size()];
    return own;
  }

  std::mutex mutex;
  /// Those that have been stored since are dropped when the list is read.
  llvm::simple_ilist<TensorImpl> pending;
};

void TensorImpl::lockForFork() {
  historyMutex.lock();
  for (Registry &registry : Registry::all())
    registry.mutex.lock();
}

void TensorImpl::unlockAfterFork() {
  for (Registry &registry : Registry::all())
    registry.mutex.unlock();
  historyMutex.unlock();
}

/// Null if another thread is already destroying this tensor.
Ref<TensorImpl> TensorImpl::tryRetain() {
  uint32_t count = references;
  while (count != 0 && !references.compare_exchange_weak(count, count + 1)) {
  }
  return Ref<TensorImpl>::adopt(count ? this : nullptr);
}

std::vector<Ref<TensorImpl>> TensorImpl::listPending(Threads threads) {
  std::vector<Ref<TensorImpl>> found;
  for (Registry &registry :
       threads == Threads::All ? Registry::all() : Registry::ofThisThread()) {
    std::lock_guard lock(registry.mutex);
    for (TensorImpl &base : llvm::make_early_inc_range(registry.pending)) {
      if (base.node->isStored()) {
        registry.pending.remove(base);
        base.isListed = false;
      } else if (Ref<TensorImpl> alive = base.tryRetain()) {
        found.push_back(std::move(alive));
      }
    }
  }
  llvm::sort(found, [](const Ref<TensorImpl> &lhs, const Ref<TensorImpl> &rhs) {
    return lhs->sequence < rhs->sequence;
  });
  return found;
}

void TensorImpl::setStorage(Ref<Node> value) {
  std::unique_lock lock(registry->mutex);
  std::swap(node, value);
  if (!std::exchange(isListed, true))
    registry->pending.push_back(*this);
  lock.unlock();
  if (value)
    value->markOrphan();
}

Ref<Node> TensorImpl::getStorage() const {
  const TensorImpl &base = view ? *view->base : *this;
  std::lock_guard lock(base.registry->mutex);
  return base.node;
}

//===----------------------------------------------------------------------===//
// Creation and destruction
//===----------------------------------------------------------------------===//

Ref<TensorImpl> TensorImpl::createBase(Traced value) {
  static constinit std::atomic<uint64_t> nextSequence = 0;
  Ref<TensorImpl> base =
      new TensorImpl(value.node->getDesc(), value.node->getDevice());
  base->registry = &Registry::ofThisThread();
  base->sequence = nextSequence.fetch_add(1, std::memory_order_relaxed);
  base->history = std::move(value.history);
  base->setStorage(std::move(value.node));
  return base;
}

TensorImpl::~TensorImpl() {
  if (history && ownsHistory) {
    std::lock_guard lock(historyMutex);
    if (history->tensor == this)
      history->tensor = nullptr;
  }
  if (view)
    return;
  node->markOrphan();
  std::lock_guard lock(registry->mutex);
  if (isListed)
    registry->pending.remove(*this);
}

void latten::retain(TensorImpl *impl) {
  impl->references.fetch_add(1, std::memory_order_relaxed);
}

void latten::release(TensorImpl *impl) {
  while (impl && --impl->references == 0) {
    TensorImpl *parent = impl->view ? impl->view->parent.take() : nullptr;
    delete impl;
    impl = parent;
  }
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

TensorImpl &TensorImpl::getOwner() {
  TensorImpl *owner = this;
  while (!owner->ownsHistory)
    owner = owner->view->parent.get();
  return *owner;
}

SmallVector<TensorImpl *, 8>
TensorImpl::getPathFrom(const TensorImpl &ancestor) {
  SmallVector<TensorImpl *, 8> path;
  for (TensorImpl *next = this; next != &ancestor;
       next = next->view->parent.get())
    path.push_back(next);
  std::reverse(path.begin(), path.end());
  return path;
}

/// An alias of this view that is one window away from its owner, or from its
/// base if history does not matter. It is this view itself if there is no such
/// window.
Ref<TensorImpl> TensorImpl::shortenPath(bool keepsHistory) {
  TensorImpl &start = keepsHistory ? getOwner() : getBase();
  std::optional<Layout> window = Layout::dense(start.desc.shape);
  SmallVector<TensorImpl *, 8> path = getPathFrom(start);
  for (TensorImpl *step : path)
    if (window)
      window = window->apply(step->view->kind, step->view->attributes,
                             step->view->resultIndex);
  if (!window || path.size() < 2)
    return this;
  Ref<TensorImpl> alias = new TensorImpl(desc, device);
  PackedAttrs attributes(window->offset, window->shape, window->strides);
  alias->ownsHistory = false;
  alias->view.reset(
      new View{&start, view->base, OpKind::Window,
               SmallVector<int64_t, 8>(ArrayRef<int64_t>(attributes)), 0,
               view->layout, start.view ? start.view->depth + 1 : 1});
  return alias;
}

Ref<TensorImpl> TensorImpl::createView(OpKind kind,
                                       ArrayRef<int64_t> attributes,
                                       unsigned resultIndex) {
  const TensorDesc *input = &desc;
  InferContext ctx(getOpInfo(kind), input, attributes);
  if (!ctx.run())
    throw ctx.getError();
  std::optional<Layout> layout =
      getLayout().apply(kind, attributes, resultIndex);
  if (!layout)
    return nullptr;

  bool isDetached =
      kind == OpKind::Detach || (!gradEnabled() && needsGradient());
  Ref<TensorImpl> parent = this;
  // Any view on the path may be an input of `grad`.
  if (view && view->depth >= MaxViewDepth && (isDetached || !needsGradient()))
    parent = shortenPath(!isDetached);
  Ref<TensorImpl> result = new TensorImpl(ctx.result(resultIndex), device);
  result->ownsHistory = isDetached;
  result->view.reset(new View{
      parent, &getBase(), kind, SmallVector<int64_t, 8>(attributes),
      resultIndex, *layout, parent->view ? parent->view->depth + 1 : 1});
  return result;
}

Traced TensorImpl::read() {
  Ref<Node> value = getStorage();
  if (view && view->depth > MaxViewDepth)
    value = Node::createOp(
        OpKind::Window, value.get(),
        PackedAttrs(view->layout.offset, desc.shape, view->layout.strides));
  else
    for (TensorImpl *step : getPathFrom(getBase()))
      value = Node::createOp(step->view->kind, value.get(),
                             step->view->attributes, step->view->resultIndex);
  return {std::move(value), gradEnabled() ? getHistory() : nullptr};
}

//===----------------------------------------------------------------------===//
// History
//===----------------------------------------------------------------------===//

Ref<History> TensorImpl::getHistory() {
  TensorImpl &owner = getOwner();
  if (&owner == this || !owner.history)
    return owner.history;
  // A view keeps its step while that is valid, so that it can be an input of
  // `grad`. An outdated one is freed after the lock is, since a custom gradient
  // behind it may hold tensors.
  SmallVector<Ref<History>, 4> outdated;
  std::lock_guard lock(historyMutex);
  for (TensorImpl *step : getPathFrom(owner)) {
    const View &own = *step->view;
    if (step->history && step->history->follows(own.parent->history.get()))
      continue;
    outdated.push_back(std::move(step->history));
    step->history = History::createStep(
        own.kind, {{own.parent->desc, nullptr, own.parent->history}},
        own.attributes, step->desc, own.resultIndex);
  }
  return history;
}

void TensorImpl::setNeedsGradient(bool needs) {
  if (needs == needsGradient())
    return;
  if (!needs && !(ownsHistory && history->isLeaf()))
    fail("requireGrad(false): ", desc, " is not a leaf; detach it instead");
  if (!isFloat(desc.dtype))
    fail<Error::Kind::Type>("requireGrad(", desc,
                            "): only floats have gradients");
  std::lock_guard lock(historyMutex);
  if (!needs)
    history->tensor = nullptr;
  history = needs ? History::createLeaf(this, desc, device) : nullptr;
  ownsHistory = true;
}

Ref<TensorImpl> TensorImpl::getTensorOf(History &leaf) {
  std::lock_guard lock(historyMutex);
  return leaf.tensor ? leaf.tensor->tryRetain() : nullptr;
}

Ref<TensorImpl> TensorImpl::getGradient() const {
  std::lock_guard lock(historyMutex);
  return gradient;
}

bool TensorImpl::replaceGradient(const Ref<TensorImpl> &expected,
                                 Ref<TensorImpl> value) {
  std::lock_guard lock(historyMutex);
  if (gradient != expected)
    return false;
  gradient = std::move(value);
  return true;
}

void TensorImpl::clearGradient() {
  while (!replaceGradient(getGradient(), nullptr)) {
  }
}

//===----------------------------------------------------------------------===//
// Writes
//===----------------------------------------------------------------------===//

/// The owner's history after a value with the history `written` has replaced
/// this view.
Ref<History> TensorImpl::recordWrite(Ref<History> written) {
  TensorImpl &owner = getOwner();
  if (&owner == this && written)
    return History::createStep(OpKind::Copy, {{desc, nullptr, written}}, {},
                               desc);

  // Usually one window reaches from the owner to this view. If the owner is
  // itself strided it may take several, each within the one before.
  struct Window {
    TensorImpl *outer;
    Layout layout;
  };
  SmallVector<Window, 1> windows = {{&owner, Layout::dense(owner.desc.shape)}};
  for (TensorImpl *step : getPathFrom(owner)) {
    const View &own = *step->view;
    auto apply = [&](const Layout &layout) {
      return layout.apply(own.kind, own.attributes, own.resultIndex);
    };
    if (std::optional<Layout> next = apply(windows.back().layout))
      windows.back().layout = *next;
    else
      windows.push_back(
          {own.parent.get(), *apply(Layout::dense(own.parent->desc.shape))});
  }
  for (const auto &[outer, layout] : llvm::reverse(windows))
    written = History::createStep(
        OpKind::Write,
        {{outer->desc, nullptr, outer->getHistory()},
         {{desc.dtype, layout.shape}, nullptr, written}},
        PackedAttrs(layout.offset, layout.strides), outer->desc);
  return written;
}

void TensorImpl::checkWritable() {
  if (getLayout().isBroadcast())
    fail("cannot write to ", desc,
         ": it is a broadcast view, whose elements "
         "repeat; clone it first");
  TensorImpl &owner = getOwner();
  if (gradEnabled() && owner.history && owner.history->isLeaf())
    fail("cannot write to ", desc,
         ": it is, or is a view of, a leaf that needs a "
         "gradient; write through detach() or in a NoGradScope");
}

void TensorImpl::write(TensorImpl &value) {
  assert(value.desc == desc && "the caller broadcasts and casts");
  checkWritable();
  Layout layout = getLayout();
  TensorImpl &owner = getOwner();
  Traced written = value.read();
  TensorImpl &base = getBase();
  Ref<Node> next = std::move(written.node);
  if (!layout.isContiguous() || desc.numElements() != base.desc.numElements()) {
    next = Node::createOp(OpKind::Write, {getStorage().get(), next.get()},
                          PackedAttrs(layout.offset, layout.strides));
  } else {
    // A view of other memory must not come to stand for this storage.
    if (value.view)
      next = Node::createOp(OpKind::Copy, next.get(), {});
    if (desc != base.desc)
      next = Node::createOp(OpKind::Reshape, next.get(),
                            PackedAttrs(base.desc.shape));
  }
  if (gradEnabled() && (owner.history || written.history))
    owner.history = recordWrite(std::move(written.history));
  if (base.history && base.history->isLeaf())
    next->markParameter();
  base.setStorage(std::move(next));
  noteWrite(base.desc, desc.numElements());
}
