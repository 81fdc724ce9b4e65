//===- ThreadTeam.h - The threads that run kernels --------------*- C++ -*-===//

#ifndef LATTEN_LIB_RUNTIME_THREADTEAM_H
#define LATTEN_LIB_RUNTIME_THREADTEAM_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <mutex>

namespace latten {

/// Sole use of the process's worker threads. If another thread has them, the
/// team is only the calling thread.
class ThreadTeam {
public:
  explicit ThreadTeam(int wanted);
  int size() const { return numThreads; }

  using LoopBody =
      llvm::function_ref<void(int64_t begin, int64_t end, int member)>;
  /// Calls `body` on disjoint ranges that cover [0, count). It waits only for
  /// the threads that have taken one, and so not for one that is asleep or that
  /// a busy machine has not scheduled.
  void run(int64_t count, LoopBody body) const;

private:
  std::unique_lock<std::mutex> lock;
  int numThreads = 1;
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_THREADTEAM_H
