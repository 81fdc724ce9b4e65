//===- Threads.cpp - The threads that run kernels -------------------------===//

#include "latten/Runtime/Threads.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <pthreadpool.h>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <utility>

using namespace latten;
namespace fs = std::filesystem;

std::optional<int> latten::readCgroupQuota(const std::string &root) {
  std::optional<int> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path"; version 2 names no controllers.
  std::string number, controllers, group;
  while (std::getline(memberships, number, ':') &&
         std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    bool isUnified = controllers.empty();
    if (!isUnified &&
        ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    fs::path mount = root + "/sys/fs/cgroup/" + controllers;
    for (fs::path path = fs::path(group).relative_path();;
         path = path.parent_path()) {
      int64_t quota = 0;
      int64_t period = 0;
      if (isUnified) {
        std::ifstream(mount / path / "cpu.max") >> quota >> period;
      } else {
        std::ifstream(mount / path / "cpu.cfs_quota_us") >> quota;
        std::ifstream(mount / path / "cpu.cfs_period_us") >> period;
      }
      if (quota > 0 && period > 0)
        tightest = static_cast<int>(std::min<int64_t>(
            tightest.value_or(MaxThreads), (quota - 1) / period + 1));
      if (path.empty())
        break;
    }
  }
  return tightest;
}

int latten::countAvailableCPUs() {
  cpu_set_t mask;
  int allowed = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0
                    ? CPU_COUNT(&mask)
                    : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(allowed, 1, readCgroupQuota().value_or(MaxThreads));
}

namespace {

struct Workers {
  std::mutex mutex;
  pthreadpool_t pool = nullptr;
  std::atomic<int> numNumbered = 0;
};

struct Job {
  llvm::function_ref<void(int64_t, int64_t, int)> body;
  int64_t count;
  int64_t perItem;
};

} // namespace

static constinit Workers workers;
/// 0 on a thread that leads a team; a worker takes its number at its first
/// item.
static thread_local int memberNumber = -1;

ThreadTeam::ThreadTeam(int wanted) {
  if (wanted <= 1)
    return;
  lock = std::unique_lock(workers.mutex, std::try_to_lock);
  if (!lock)
    return;
  if (std::cmp_not_equal(pthreadpool_get_threads_count(workers.pool), wanted)) {
    pthreadpool_destroy(workers.pool);
    workers.pool = pthreadpool_create(wanted);
    workers.numNumbered = 0;
  }
  numThreads = static_cast<int>(pthreadpool_get_threads_count(workers.pool));
}

void ThreadTeam::run(
    int64_t count, llvm::function_ref<void(int64_t, int64_t, int)> body) const {
  if (numThreads == 1)
    return body(0, count, 0);
  // Each thread starts on its own run of items, so successive kernels find
  // their data in the same core's cache. One that is done takes from the
  // others.
  constexpr int64_t itemsPerThread = 16;
  Job job{body, count, (count - 1) / (numThreads * itemsPerThread) + 1};
  auto runItem = [](void *context, size_t item) {
    const Job &job = *static_cast<Job *>(context);
    if (memberNumber < 0)
      memberNumber = ++workers.numNumbered;
    int64_t begin = static_cast<int64_t>(item) * job.perItem;
    job.body(begin, std::min(begin + job.perItem, job.count), memberNumber);
  };
  memberNumber = 0;
  pthreadpool_parallelize_1d(workers.pool, runItem, &job,
                             (count - 1) / job.perItem + 1, /*flags=*/0);
}

void ThreadTeam::forgetWorkersAfterFork() { workers.pool = nullptr; }
