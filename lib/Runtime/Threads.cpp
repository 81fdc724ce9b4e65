//===- Threads.cpp - The threads that run kernels -------------------------===//

#include "latten/Runtime/Threads.h"
#include "latten/Runtime/Fork.h"

#include <algorithm>
#include <array>
#include <charconv>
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

std::optional<int> latten::readNumThreadsVariable() {
  const char *set = std::getenv("LATTEN_NUM_THREADS");
  std::string_view digits = set && *set ? set : "0";
  const char *last = digits.data() + digits.size();
  int number = 0;
  auto [end, error] = std::from_chars(digits.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number)
                                             : std::nullopt;
}

int latten::countAvailableCPUs() {
  cpu_set_t mask;
  int allowed = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0
                    ? CPU_COUNT(&mask)
                    : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(allowed, 1, readCgroupQuota().value_or(MaxThreads));
}

namespace {

/// The items of the current loop that one member has yet to take.
struct alignas(64) Share {
  struct alignas(8) Items {
    uint32_t begin, end;
  };
  std::atomic<Items> items = Items{0, 0};

  bool isEmpty() const {
    Items now = items.load(std::memory_order_relaxed);
    return now.begin == now.end;
  }
  /// The owner takes from the front, and the others from the back.
  std::optional<uint32_t> take(bool isOwner) {
    Items now = items.load(std::memory_order_relaxed);
    while (now.begin != now.end)
      if (items.compare_exchange_weak(
              now, {now.begin + isOwner, now.end - !isOwner}))
        return isOwner ? now.begin : now.end - 1;
    return std::nullopt;
  }
};

struct Workers {
  std::mutex mutex;
  pthreadpool_t pool = nullptr;
  std::array<Share, MaxThreads> shares;
};

} // namespace

static constinit Workers workers;

/// A child has none of its parent's workers, and starts its own.
[[gnu::constructor]] static void prepareForForks() {
  setForkHandlers(ForkStage::Workers,
                  {.inChild = [] { workers.pool = nullptr; }});
}

/// Spins, and soon lets other threads run: one of them may be what it waits
/// for.
template <typename Condition>
static void waitUntil(Condition isMet) {
  constexpr int spinsBeforeYielding = 1 << 14;
  for (int spins = 0; !isMet(); spins += spins < spinsBeforeYielding)
    if (spins == spinsBeforeYielding)
      sched_yield();
}

ThreadTeam::ThreadTeam(int wanted) {
  if (wanted <= 1)
    return;
  lock = std::unique_lock(workers.mutex, std::try_to_lock);
  if (!lock)
    return;
  if (std::cmp_not_equal(pthreadpool_get_threads_count(workers.pool), wanted)) {
    pthreadpool_destroy(workers.pool);
    workers.pool = pthreadpool_create(wanted);
  }
  numThreads = static_cast<int>(pthreadpool_get_threads_count(workers.pool));
}

void ThreadTeam::takeItems(int member) {
  int64_t numDone = 0;
  for (int distance = 0; distance < numThreads; ++distance) {
    Share &share = workers.shares[(member + distance) % numThreads];
    while (std::optional<uint32_t> item = share.take(distance == 0)) {
      int64_t begin = *item * loop.perItem;
      loop.body(begin, std::min(begin + loop.perItem, loop.count), member);
      ++numDone;
    }
  }
  if (numDone)
    numUnfinished -= numDone;
}

void ThreadTeam::serve(int member) {
  while (!isOver) {
    waitUntil([&] { return !workers.shares[member].isEmpty() || isOver; });
    takeItems(member);
  }
}

void ThreadTeam::lead(llvm::function_ref<void()> script) {
  if (numThreads == 1)
    return script();
  // The pool gives its caller item 0, and no thread can take another's item
  // before its own returns.
  auto join = [&](size_t member) {
    if (member != 0)
      return serve(static_cast<int>(member));
    script();
    isOver = true;
  };
  isOver = false;
  pthreadpool_parallelize_1d(
      workers.pool,
      [](void *context, size_t member) {
        (*static_cast<decltype(join) *>(context))(member);
      },
      &join, numThreads, /*flags=*/0);
}

void ThreadTeam::run(int64_t count, LoopBody body) {
  if (numThreads == 1)
    return body(0, count, 0);
  // Each thread starts on its own run of items, so successive kernels find
  // their data in the same core's cache. One that is done takes from the
  // others.
  constexpr int64_t itemsPerThread = 16;
  loop = {body, count, (count - 1) / (numThreads * itemsPerThread) + 1};
  int64_t numItems = (count - 1) / loop.perItem + 1;
  numUnfinished = numItems;
  auto firstOf = [&](int member) {
    return static_cast<uint32_t>((numItems * member + numThreads - 1) /
                                 numThreads);
  };
  for (int member = numThreads - 1; member >= 0; --member)
    workers.shares[member].items.store({firstOf(member), firstOf(member + 1)},
                                       std::memory_order_release);
  takeItems(0);
  waitUntil([&] { return numUnfinished == 0; });
}
