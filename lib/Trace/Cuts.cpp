//===- Cuts.cpp - When a graph that nobody reads is run anyway ------------===//

#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"
#include "latten/Trace/Program.h"
#include "latten/Trace/TensorImpl.h"

using namespace latten;

static constexpr int64_t MaxPendingNodes = 16384;
/// No graph need hold them, so they are counted on their own.
static constexpr size_t MaxOwedCollectives = 1024;
/// Of tensors that no handle holds any more, since the thread's last cut.
static constexpr int64_t MaxOrphanBytes = 256 << 20;
/// A few of them are the inputs of an ordinary program, however large they are.
static constexpr int64_t MinOrphans = 4;
/// A tensor is worth running early if it keeps over this many times its own
/// size.
static constexpr int64_t MinSaving = 4;
/// Copying less costs about as much as looking for a way around it.
static constexpr int64_t MinGuardedBytes = 1 << 20;

namespace {
struct CutState {
  Node::Orphans baseline = {0, 0};
  std::array<uint32_t, 8> signatures = {};
  size_t numCuts = 0;
  bool hasSmallWrite = false;
  bool isEnabled = true;
};
} // namespace

static constinit thread_local CutState state;

bool &latten::cutsEnabled() { return state.isEnabled; }

/// Those of `pending`, and of the pending tensors that this thread created,
/// that keep far more orphans than their size.
static Cut findKeepers(Cut pending = {}) {
  for (const Ref<TensorImpl> &tensor :
       TensorImpl::listPending(TensorImpl::Threads::Calling))
    pending.push_back(tensor->getStorage());
  Cut keepers;
  for (auto [node, extent] : llvm::zip(pending, measurePending(pending)))
    if (extent.orphanBytes > MinSaving * node->getDesc().numBytes())
      keepers.push_back(node);
  return keepers;
}

Cut latten::findCut(Node &node) {
  if (!state.isEnabled)
    return {};
  Node::Orphans now = Node::countOrphans();
  state.baseline.count = std::min(state.baseline.count, now.count);
  state.baseline.bytes = std::min(state.baseline.bytes, now.bytes);
  auto isKnown = [&] {
    return llvm::is_contained(state.signatures, node.getSignature());
  };
  auto isDue = [&](int64_t amount, int64_t limit) {
    return amount >= limit / 2 && node.getState() == Node::State::Pending &&
           (amount >= limit || isKnown());
  };

  Cut cut;
  if (isDue(node.countPending(), MaxPendingNodes)) {
    // The estimate still counts ancestors that have run since.
    Ref<Node> root = &node;
    if (measurePending(root).front().numNodes >= MaxPendingNodes / 4)
      cut.push_back(root);
  } else if (now.count - state.baseline.count >= MinOrphans &&
             isDue(now.bytes - state.baseline.bytes, MaxOrphanBytes)) {
    state.baseline = now;
    cut = findKeepers({&node});
    if (cut.empty() && OwedCollectives::count() > 0)
      cut.emplace_back(&node);
  } else if (OwedCollectives::count() >= MaxOwedCollectives) {
    cut.emplace_back(&node);
  }
  if (!cut.empty() && !isKnown())
    state.signatures[state.numCuts++ % state.signatures.size()] =
        node.getSignature();
  return cut;
}

void latten::noteWrite(const TensorDesc &storage, int64_t written) {
  state.hasSmallWrite |= storage.numBytes() >= MinGuardedBytes &&
                         written * MinSaving <= storage.numElements();
}

Cut latten::previewReadersBeforeWrites() {
  return state.hasSmallWrite && state.isEnabled ? findKeepers() : Cut();
}

Cut latten::findReadersBeforeWrites() {
  Cut readers = previewReadersBeforeWrites();
  state.hasSmallWrite = false;
  return readers;
}
