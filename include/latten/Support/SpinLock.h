//===- SpinLock.h - A lock for a few instructions ---------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_SPINLOCK_H
#define LATTEN_SUPPORT_SPINLOCK_H

#include <atomic>
#include <mutex>
#include <sched.h>

namespace latten {

/// Costs one atomic instruction, where a mutex costs two and two calls.
class SpinLock {
public:
  void lock() {
    while (isHeld.exchange(true, std::memory_order_acquire)) [[unlikely]]
      sched_yield();
  }
  void unlock() { isHeld.store(false, std::memory_order_release); }

private:
  std::atomic<bool> isHeld = false;
};

} // namespace latten

#endif // LATTEN_SUPPORT_SPINLOCK_H
