//===- Arena.h - Where temporaries lie --------------------------*- C++ -*-===//

#ifndef LATTEN_LIB_TRANSFORMS_ARENA_H
#define LATTEN_LIB_TRANSFORMS_ARENA_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>
#include <optional>

namespace latten {

/// Memory that is in use from step `first` to step `last`, inclusive.
struct Allocation {
  int64_t bytes;
  unsigned first, last;
  /// It outlives the program, and so is a buffer of its own.
  bool isResult = false;

  /// Where a temporary lies: in the result `host`, or else in the arena.
  std::optional<size_t> host;
  int64_t offset = 0;
};

struct MemoryTotals {
  /// The results and the arena.
  int64_t planned;
  /// The most bytes in use at one step, which no placement can go below.
  int64_t live;
};

/// Places each temporary, so that none that are in use together overlap. The
/// `last` of a result must be the last step of all.
MemoryTotals placeTemporaries(llvm::MutableArrayRef<Allocation> allocations);

} // namespace latten

#endif // LATTEN_LIB_TRANSFORMS_ARENA_H
