//===- Cuts.cpp - When a graph that nobody reads is run anyway ------------===//

#include "latten/Trace/Cuts.h"

using namespace latten;

static constexpr int64_t MaxPendingNodes = 16384;
/// Of tensors that no handle holds any more, since the thread's last program.
static constexpr int64_t MaxOrphanBytes = 256 << 20;
/// A few of them are the inputs of an ordinary program, however large they are.
static constexpr int64_t MinOrphans = 4;

namespace {
struct CutState {
  Node::Orphans baseline = {0, 0};
  std::array<uint32_t, 8> signatures = {};
  size_t numCuts = 0;
};
} // namespace

static constinit thread_local CutState state;

void latten::noteProgramRun() { state.baseline = Node::countOrphans(); }

bool latten::shouldCut(const Node &node) {
  Node::Orphans now = Node::countOrphans();
  state.baseline.count = std::min(state.baseline.count, now.count);
  state.baseline.bytes = std::min(state.baseline.bytes, now.bytes);
  auto exceeds = [&](int64_t share) {
    return node.countPending() >= MaxPendingNodes / share ||
           (now.bytes - state.baseline.bytes >= MaxOrphanBytes / share &&
            now.count - state.baseline.count >= MinOrphans &&
            node.countPending() >= MinOrphans);
  };
  if (!exceeds(2))
    return false;
  if (llvm::is_contained(state.signatures, node.getSignature()))
    return true;
  if (!exceeds(1))
    return false;
  state.signatures[state.numCuts++ % state.signatures.size()] =
      node.getSignature();
  return true;
}
