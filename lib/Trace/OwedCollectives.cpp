//===- OwedCollectives.cpp - What other ranks wait for --------------------===//

#include "latten/Trace/OwedCollectives.h"
#include "latten/Runtime/Fork.h"

#include <deque>
#include <mutex>

using namespace latten;

struct OwedCollectives::List {
  /// Never destroyed, since it is settled at exit.
  static List &get() {
    static auto *list = new List;
    return *list;
  }

  /// The child of a fork is no rank, and owes nothing. It leaks the nodes,
  /// since freeing borrowed memory would run its owner's code within `fork`.
  [[gnu::constructor]] static void prepareForForks() {
    auto inChild = [] {
      new (&get().nodes) std::deque<Ref<Node>>;
      numOwed = 0;
      get().mutex.unlock();
    };
    setForkHandlers(
        ForkStage::OwedCollectives,
        {[] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, inChild});
  }

  std::mutex mutex;
  std::deque<Ref<Node>> nodes;
};

static constinit thread_local OwedCollectives::Waiver *ownWaiver = nullptr;

OwedCollectives::Waiver::Waiver() : outer(std::exchange(ownWaiver, this)) {}
OwedCollectives::Waiver::~Waiver() { ownWaiver = outer; }

void OwedCollectives::add(Node &node) {
  if (ownWaiver) {
    ownWaiver->wasUsed = true;
    return;
  }
  List &list = List::get();
  std::lock_guard lock(list.mutex);
  list.nodes.emplace_back(&node);
  ++numOwed;
}

llvm::SmallVector<Device> OwedCollectives::listTurns() {
  llvm::SmallVector<Device> turns;
  if (count() == 0)
    return turns;
  List &list = List::get();
  std::lock_guard lock(list.mutex);
  for (const Ref<Node> &node : list.nodes)
    if (turns.empty() || turns.back() != node->getDevice())
      turns.push_back(node->getDevice());
  return turns;
}

PooledVector<Node *> OwedCollectives::listNext(Device device) {
  PooledVector<Node *> next;
  if (count() == 0)
    return next;
  List &list = List::get();
  std::lock_guard lock(list.mutex);
  for (const Ref<Node> &node : list.nodes) {
    if (node->getDevice() != device)
      break;
    next.push_back(node.get());
  }
  return next;
}

void OwedCollectives::removeFirst(size_t count,
                                  PooledVector<Ref<Node>> &finished) {
  for (; count > 0; --count) {
    List &list = List::get();
    std::lock_guard lock(list.mutex);
    finished.push_back(std::move(list.nodes.front()));
    list.nodes.pop_front();
    --numOwed;
  }
}
