//===- Arena.h - Packing temporaries into one block -------------*- C++ -*-===//

#ifndef LATTEN_LIB_TRANSFORMS_ARENA_H
#define LATTEN_LIB_TRANSFORMS_ARENA_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

namespace latten {

/// A buffer that is in use from step `first` to step `last`, inclusive.
struct Temporary {
  int64_t bytes;
  unsigned first, last;
  int64_t offset = 0;
};

/// Gives each temporary an offset, so that none that are in use together
/// overlap.
void packArena(llvm::MutableArrayRef<Temporary> temporaries);

} // namespace latten

#endif // LATTEN_LIB_TRANSFORMS_ARENA_H
