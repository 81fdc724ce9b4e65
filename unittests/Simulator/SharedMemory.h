//===- SharedMemory.h - Shared memory, and its races ------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_SHAREDMEMORY_H
#define LATTEN_UNITTESTS_SIMULATOR_SHAREDMEMORY_H

#include "Kernel.h"

#include <array>

namespace latten::sim {

/// Remembers who touched each element, so that a missing barrier is a fault
/// whichever thread happened to run first.
class SharedMemory {
public:
  explicit SharedMemory(const std::vector<SharedVariable> &variables);

  void startBlock();
  void passBarrier() { warpBarriers.fill(lastBarrier = ++now); }
  void passWarpBarrier(unsigned warp) { warpBarriers[warp] = ++now; }

  /// Throws if the access is out of bounds, or races with an earlier one.
  std::byte *access(unsigned thread, Address address, unsigned bytes,
                    unsigned elementBytes, Effect effect);

private:
  /// The first and the last thread to do something since the last barrier.
  struct Touch {
    uint32_t time = 0;
    uint16_t first = 0, last = 0;
  };
  struct Variable {
    Address start = 0;
    std::vector<std::byte> bytes;
    /// For each byte, a touch of each `Effect`.
    std::vector<std::array<Touch, 3>> touches;
  };

  void checkOrder(const Touch &earlier, unsigned thread, Address offset) const;

  std::vector<Variable> variables;
  uint32_t now = 0, lastBarrier = 0;
  std::array<uint32_t, MaxThreads / WarpSize> warpBarriers{};
};

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_SHAREDMEMORY_H
