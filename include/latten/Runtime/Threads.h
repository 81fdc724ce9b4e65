//===- Threads.h - The threads that run kernels -----------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_THREADS_H
#define LATTEN_RUNTIME_THREADS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

namespace latten {

inline constexpr int MaxThreads = 1024;

/// The CPUs in the affinity mask, or fewer if the cgroup's quota pays for
/// fewer.
int countAvailableCPUs();

/// `LATTEN_NUM_THREADS`: 0 if it is unset, and none if it is no integer.
std::optional<int> readNumThreadsVariable();

/// The CPUs, rounded up, that the tightest quota of this process's cgroup and
/// its ancestors allows. `root` is put in front of `/proc` and `/sys`.
std::optional<int> readCgroupQuota(const std::string &root = "");

/// Sole use of the process's worker threads. If another thread has them, the
/// team is only the calling thread.
class ThreadTeam {
public:
  explicit ThreadTeam(int numThreads);
  int size() const { return numThreads; }

  /// Runs `script` on the calling thread, while the others wait for its loops.
  /// So a loop never waits for a thread that has not started, as on a busy
  /// machine.
  void lead(llvm::function_ref<void()> script);

  using LoopBody =
      llvm::function_ref<void(int64_t begin, int64_t end, int member)>;
  /// Within `lead`, calls `body` on disjoint ranges that cover [0, count).
  void run(int64_t count, LoopBody body);

private:
  void serve(int member);
  void takeItems(int member);

  struct Loop {
    LoopBody body;
    int64_t count = 0, perItem = 0;
  };
  /// A member reads `loop` only once it has claimed one of its items.
  Loop loop;
  alignas(64) std::atomic<int64_t> numUnfinished = 0;
  alignas(64) std::atomic<bool> isOver = false;
  std::unique_lock<std::mutex> lock;
  int numThreads = 1;
};

} // namespace latten

#endif // LATTEN_RUNTIME_THREADS_H
