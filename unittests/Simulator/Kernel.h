//===- Kernel.h - A kernel as host code, and its hooks ----------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_KERNEL_H
#define LATTEN_UNITTESTS_SIMULATOR_KERNEL_H

#include "Memory.h"

#include <vector>

namespace latten::sim {

inline constexpr unsigned WarpSize = 32;
inline constexpr unsigned MaxThreads = 1024;

/// An address in shared memory is this tag, the number of a variable of the
/// module, and a place in its window.
inline constexpr Address SharedTag = Address(1) << 61;
inline constexpr int SharedWindowBits = 32;

struct SharedVariable {
  unsigned number;
  Address start;
  size_t size;
};

struct Kernel {
  std::string name;
  void (*function)(Address argument) = nullptr;
  std::vector<SharedVariable> shared;
  /// Whether its threads wait for each other.
  bool synchronizes = false;
  unsigned minThreads = 1, maxThreads = MaxThreads;
  unsigned launches = 0;
};

enum class Register : uint32_t { Thread, Block, Threads, Blocks, Lane };

enum class Effect : uint32_t { Read, Write, Atomic };

/// An instruction at which threads wait for each other.
enum class Collective : uint32_t {
  Barrier,
  WarpBarrier,
  ShuffleUp,
  ShuffleDown,
  ShuffleButterfly,
  ShuffleIndex,
  MmaFloat16,
  MmaBFloat16,
  LoadMatrix,
  LoadMatrixTransposed
};

/// One thread's side of a collective. A value fills the low bytes of its slot.
struct Exchange {
  uint64_t operands[10];
  uint64_t results[4];
};

/// What stands in for the instructions that only a GPU has.
namespace hooks {
uint32_t read(Register name);
/// Checks an access, and returns the host address to make it at.
std::byte *access(Address address, uint32_t bytes, uint32_t alignment,
                  uint32_t elementBytes, Effect effect);
/// `site` tells the instructions of a module apart.
void wait(Collective kind, uint32_t site, uint32_t numResults,
          Exchange *exchange);
void trap();
} // namespace hooks

/// Runs every thread of a grid. Throws the first fault.
void runGrid(Kernel &kernel, unsigned blocks, unsigned threads,
             Address argument);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_KERNEL_H
