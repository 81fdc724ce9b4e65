//===- OffsetHistory.h - Which slices of a program move ---------*- C++ -*-===//

#ifndef LATTEN_JIT_OFFSETHISTORY_H
#define LATTEN_JIT_OFFSETHISTORY_H

#include "latten/Trace/Program.h"

#include <mutex>
#include <unordered_map>
#include <unordered_set>

namespace latten {

/// Compares a program with the first that differed from it only in where it
/// reads and writes. What has moved at one size is expected to move at others.
/// Any number of threads can use it.
class OffsetHistory {
public:
  /// A program whose values keep their numbers. Its dynamic windows and writes
  /// lack their offsets, which are inputs after all others.
  struct Moving {
    ProgramKey key;
    llvm::SmallVector<int64_t, 8> offsets;
  };
  /// The same work with dynamic offsets, if any has been seen to change.
  std::optional<Moving> generalize(const ProgramKey &key);

private:
  struct Place {
    int64_t firstOffset;
    /// A hash that stands for this place at every size.
    size_t role;
    bool moves = false;
  };

  std::mutex mutex;
  /// Two hashes that are equal by chance cost only speed.
  std::unordered_map<size_t, std::vector<Place>> programs;
  std::unordered_set<size_t> movingRoles;
  size_t numPlaces = 0;
};

} // namespace latten

#endif // LATTEN_JIT_OFFSETHISTORY_H
