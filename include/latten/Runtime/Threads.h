//===- Threads.h - The threads that run kernels -----------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_THREADS_H
#define LATTEN_RUNTIME_THREADS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <mutex>
#include <optional>
#include <string>

namespace latten {

inline constexpr int MaxThreads = 1024;

/// The CPUs in the affinity mask, or fewer if the cgroup's quota pays for
/// fewer.
int countAvailableCPUs();

/// The CPUs, rounded up, that the tightest quota of this process's cgroup and
/// its ancestors allows. `root` is put in front of `/proc` and `/sys`.
std::optional<int> readCgroupQuota(const std::string &root = "");

/// Sole use of the process's worker threads. If another thread has them, the
/// team is only the calling thread.
class ThreadTeam {
public:
  explicit ThreadTeam(int numThreads);
  int size() const { return numThreads; }

  /// Calls `body(begin, end, member)` on disjoint ranges that cover [0, count).
  void run(int64_t count,
           llvm::function_ref<void(int64_t, int64_t, int)> body) const;

  /// A child process has none of its parent's workers, and starts its own.
  static void forgetWorkersAfterFork();

private:
  std::unique_lock<std::mutex> lock;
  int numThreads = 1;
};

} // namespace latten

#endif // LATTEN_RUNTIME_THREADS_H
