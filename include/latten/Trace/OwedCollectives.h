//===- OwedCollectives.h - What other ranks wait for ------------*- C++ -*-===//
//
// A collective is owed from when it is recorded until it has run. Every program
// takes all that are owed on its device, so they run once each and in order,
// whatever is read or dropped. Two such programs share pending nodes, and so
// never run at once.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRACE_OWEDCOLLECTIVES_H
#define LATTEN_TRACE_OWEDCOLLECTIVES_H

#include "latten/Trace/Node.h"

namespace latten {

class OwedCollectives {
public:
  /// Every collective comes here when it is recorded.
  static void add(Node &node);
  static size_t count() { return numOwed.load(std::memory_order_relaxed); }
  /// The devices of the programs that would run them all, in order.
  static llvm::SmallVector<Device> listTurns();

  // For `Program`, under its lock.
  /// The first ones, as far as they are on `device`.
  static PooledVector<Node *> listNext(Device device);
  /// Moves the first `count` to `finished`.
  static void removeFirst(size_t count, PooledVector<Ref<Node>> &finished);

  /// While one exists, its thread records work that is not meant to run, and so
  /// owes nothing for it.
  class Waiver {
  public:
    Waiver();
    ~Waiver();
    Waiver(const Waiver &) = delete;
    bool hasWaived() const { return wasUsed; }

  private:
    friend class OwedCollectives;
    Waiver *outer;
    bool wasUsed = false;
  };

private:
  struct List;
  static inline constinit std::atomic<size_t> numOwed = 0;
};

} // namespace latten

#endif // LATTEN_TRACE_OWEDCOLLECTIVES_H
