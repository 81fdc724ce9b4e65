//===- Transport.h - The calls of MPI that Latten makes ---------*- C++ -*-===//
//
// They are in a library of their own, so that only a program that `mpirun`
// starts needs MPI.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_RUNTIME_TRANSPORT_H
#define LATTEN_LIB_RUNTIME_TRANSPORT_H

#include <cstddef>
#include <cstdint>
#include <vector>

namespace latten {

/// A `start` function begins a nonblocking collective on bytes, which keeps its
/// arguments until `isDone`. There is one at a time. Failures throw a
/// `std::runtime_error`.
class Transport {
public:
  /// A range of bytes for each rank.
  struct Ranges {
    std::vector<int> offsets, sizes;
  };

  virtual ~Transport() = default;

  /// Replaces each word by its largest value on any rank.
  virtual void startMaximum(int64_t *words, int count) = 0;
  virtual void startAllToAll(const std::byte *source, const Ranges &sent,
                             std::byte *destination,
                             const Ranges &received) = 0;
  /// If `own` is null, which it must be on all ranks or on none, this rank's
  /// range is in place already.
  virtual void startAllGather(const std::byte *own, std::byte *whole,
                              const Ranges &ranges) = 0;
  virtual void startBroadcast(std::byte *data, int size, int root) = 0;
  /// Also moves the data along, which MPI does only within its calls.
  virtual bool isDone() = 0;

  /// Gathers `size` bytes from each rank on this machine, and waits for them.
  virtual void gatherLocally(const void *own, void *all, int size) = 0;
  /// Ends MPI, unless the program has started it, and so will end it too.
  virtual void finalize() = 0;

  int rank = 0, numRanks = 1, localRank = 0, numLocalRanks = 1;
};

/// The library's entry point. MPI calls `leave` when it is about to end.
extern "C" Transport *lattenStartMPI1(void (*leave)());

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_TRANSPORT_H
