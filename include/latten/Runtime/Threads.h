//===- Threads.h - How many threads to use ----------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_THREADS_H
#define LATTEN_RUNTIME_THREADS_H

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

} // namespace latten

#endif // LATTEN_RUNTIME_THREADS_H
