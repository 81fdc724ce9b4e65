//===- TensorImpl.cpp - Storage, views and writes -------------------------===//

#include "latten/Trace/TensorImpl.h"
#include "latten/Ops/InferContext.h"
#include "latten/Runtime/Fork.h"
#include "latten/Support/SpinLock.h"
#include "latten/Trace/Cuts.h"

#include "llvm/ADT/simple_ilist.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

/// A longer chain of views is replaced by one window.
static constexpr unsigned MaxViewDepth = 16;

/// Guards what links tensors and history, which threads may share while
/// reading.
static constinit SpinLock historyMutex;

//===----------------------------------------------------------------------===//
// The list of pending tensors
//===----------------------------------------------------------------------===//

/// Threads take the registries in turn, so recording rarely waits for a lock.
struct alignas(64) TensorImpl::Registry {
  static llvm::MutableArrayRef<Registry> all() {
    constexpr size_t count = 33;
    static auto *registries = new Registry[count];
    return {registries, count};
  }
  static Registry &hidden() { return all().front(); }
  static llvm::MutableArrayRef<Registry> visible() {
    return all().drop_front();
  }
  static Registry *&ofThisThread() {
    static constinit std::atomic<size_t> numThreads = 0;
    static constinit thread_local Registry *own = nullptr;
    Registry *&registry = own;
    if (!registry) [[unlikely]]
      registry = &visible()[numThreads++ % visible().size()];
    return registry;
  }

  SpinLock mutex;
  /// Those that have been stored since are dropped when the list is read.
  llvm::simple_ilist<TensorImpl> pending;
};

TensorImpl::HiddenScope::HiddenScope()
    : outer(std::exchange(Registry::ofThisThread(), &Registry::hidden())) {}
TensorImpl::HiddenScope::~HiddenScope() { Registry::ofThisThread() = outer; }

// For both, the caller has the registry's lock.
void TensorImpl::list() {
  registry->pending.push_back(*this);
  isListed.store(true, std::memory_order_relaxed);
}
void TensorImpl::unlist() {
  if (!isListed.load(std::memory_order_relaxed))
    return;
  registry->pending.remove(*this);
  isListed.store(false, std::memory_order_release);
}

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

[[gnu::constructor]] static void prepareForForks() {
  setForkHandlers(ForkStage::Tensors,
                  {TensorImpl::lockForFork, TensorImpl::unlockAfterFork,
                   TensorImpl::unlockAfterFork});
}

/// Null if another thread is already destroying this tensor.
Ref<TensorImpl> TensorImpl::tryRetain() {
  uint32_t count = references;
  while (count != 0 && !references.compare_exchange_weak(count, count + 1)) {
  }
  return Ref<TensorImpl>::adopt(count ? this : nullptr);
}

PooledVector<Ref<TensorImpl>> TensorImpl::listPending(Threads threads) {
  PooledVector<Ref<TensorImpl>> found;
  for (Registry &registry : threads == Threads::All
                                ? Registry::visible()
                                : *Registry::ofThisThread()) {
    std::lock_guard lock(registry.mutex);
    for (TensorImpl &base : llvm::make_early_inc_range(registry.pending)) {
      if (base.node->isStored()) {
        base.unlist();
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
  if (!isListed && !node->isStored())
    list();
  lock.unlock();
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

Ref<TensorImpl> TensorImpl::createBase(Traced &&value) {
  Ref<TensorImpl> base = create(value.node->getDesc(), value.node->getDevice());
  base->registry = Registry::ofThisThread();
  base->history = std::move(value.history);
  base->node = std::move(value.node);
  if (!base->node->isStored()) {
    std::lock_guard lock(base->registry->mutex);
    base->list();
  }
  return base;
}

Ref<TensorImpl> TensorImpl::createProxy(TensorImpl &target) {
  Ref<TensorImpl> proxy = create(target.desc, target.device);
  proxy->target = &target;
  return proxy;
}

TensorImpl::~TensorImpl() {
  if (isKnownToLeaf) {
    std::lock_guard lock(historyMutex);
    history->tensor = nullptr;
  }
  if (isListed.load(std::memory_order_acquire)) {
    std::lock_guard lock(registry->mutex);
    unlist();
  }
  if (node)
    node->markOrphan();
}

/// Whether that was the last one. A list and a leaf can each give out a new
/// reference; without those, dropping the only one needs no atomic instruction.
bool TensorImpl::dropReference() {
  bool wasListed = isListed.load(std::memory_order_acquire);
  if (references.load(std::memory_order_acquire) == 1 && !isKnownToLeaf) {
    if (!wasListed)
      return true;
    std::lock_guard lock(registry->mutex);
    if (references.load(std::memory_order_acquire) == 1) {
      unlist();
      return true;
    }
  }
  return --references == 0;
}

void latten::retain(TensorImpl *impl) {
  impl->references.fetch_add(1, std::memory_order_relaxed);
}

void latten::release(TensorImpl *impl) {
  while (impl && impl->dropReference()) {
    TensorImpl *parent = impl->view ? impl->view->parent.take() : nullptr;
    delete impl;
    impl = parent;
  }
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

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
  Ref<TensorImpl> alias = create(desc, device);
  PackedAttrs attributes(window->offset, window->shape, window->strides);
  ArrayRef<int64_t> words = attributes;
  alias->ownsHistory = false;
  alias->view.reset(new View{{},
                             &start,
                             view->base,
                             OpKind::Window,
                             {words.begin(), words.end()},
                             0,
                             view->layout,
                             start.view ? start.view->depth + 1 : 1});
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
      kind == OpKind::Detach || (needsGradient() && !gradEnabled());
  Ref<TensorImpl> parent = this;
  // Any view on the path may be an input of `grad`.
  if (view && view->depth >= MaxViewDepth && (isDetached || !needsGradient()))
    parent = shortenPath(!isDetached);
  Ref<TensorImpl> result = create(ctx.result(resultIndex), device);
  result->ownsHistory = isDetached;
  unsigned depth = parent->view ? parent->view->depth + 1 : 1;
  result->view.reset(new View{{},
                              std::move(parent),
                              &getBase(),
                              kind,
                              {attributes.begin(), attributes.end()},
                              resultIndex,
                              *layout,
                              depth});
  return result;
}

TensorImpl::ViewStep TensorImpl::getViewStep() const {
  return {view->kind,
          {view->attributes.begin(), view->attributes.end()},
          view->resultIndex,
          ownsHistory};
}

Ref<TensorImpl> TensorImpl::createView(const ViewStep &step) {
  Ref<TensorImpl> result =
      createView(step.kind, step.attributes, step.resultIndex);
  result->ownsHistory = step.isDetached;
  return result;
}

Ref<Node> TensorImpl::recordViews() {
  if (!view)
    return node;
  if (view->depth > MaxViewDepth)
    return Node::createOp(
        OpKind::Window, &peekStorage(),
        PackedAttrs(view->layout.offset, desc.shape, view->layout.strides));
  return Node::createView(view->kind, view->parent->recordViews(),
                          view->attributes, view->resultIndex, desc);
}

Traced TensorImpl::readThroughViews() {
  return {recordViews(),
          needsGradient() && gradEnabled() ? getHistory() : nullptr};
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
  if (isKnownToLeaf)
    history->tensor = nullptr;
  history = needs ? History::createLeaf(this, desc, device) : nullptr;
  ownsHistory = true;
  isKnownToLeaf = needs;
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

void TensorImpl::setGradient(Ref<TensorImpl> value) {
  // The old one is freed after the lock is.
  std::lock_guard lock(historyMutex);
  std::swap(gradient, value);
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
  if (view && view->layout.isBroadcast())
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
  TensorImpl &owner = getOwner();
  Traced written = value.read();
  TensorImpl &base = getBase();
  Ref<Node> next = std::move(written.node);
  if (!isContiguous() || desc.numElements() != base.desc.numElements()) {
    next = Node::createOp(OpKind::Write, {&peekStorage(), next.get()},
                          PackedAttrs(getOffset(), view->layout.strides));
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
