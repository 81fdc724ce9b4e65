//===- ThreadTeam.cpp - The threads that run kernels ----------------------===//

#include "ThreadTeam.h"
#include "latten/Runtime/Fork.h"

#include <atomic>
#include <condition_variable>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

using namespace latten;

/// A worker sleeps after this long without a loop. Waking it costs that loop
/// tens of microseconds of its help.
static constexpr std::chrono::milliseconds MostIdleTime(5);

/// Spins, and soon lets other threads run: one of them may be what it waits
/// for. False if `patience` runs out first.
template <typename Condition>
static bool waitUntil(Condition isMet, std::chrono::milliseconds patience) {
  constexpr int spinsBeforeYielding = 1 << 14;
  for (int spins = 0; spins < spinsBeforeYielding; ++spins)
    if (isMet())
      return true;
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point end = Clock::now() + patience; !isMet();) {
    if (Clock::now() > end)
      return false;
    std::this_thread::yield();
  }
  return true;
}

namespace {

/// The items of the current loop that one member has yet to take.
struct alignas(64) Share {
  struct alignas(8) Items {
    uint32_t begin, end;
  };
  std::atomic<Items> items = Items{0, 0};

  bool isEmpty() const {
    Items now = items;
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

/// Member 0 is whichever thread calls `run`.
class Workers {
public:
  explicit Workers(int numMembers);
  ~Workers();
  int size() const { return static_cast<int>(shares.size()); }
  void run(int64_t count, ThreadTeam::LoopBody body);

private:
  void serve(int member);
  void takeItems(int member);
  void wakeAll();

  struct Loop {
    ThreadTeam::LoopBody body;
    int64_t count = 0, perItem = 0;
  };
  /// A member reads `loop` only while it has one of its items.
  Loop loop;
  alignas(64) std::atomic<int64_t> numUnfinished = 0;
  alignas(64) std::vector<Share> shares;
  std::atomic<bool> isRetired = false, hasSleepers = false;
  std::mutex sleepMutex;
  std::condition_variable alarm;
  std::vector<std::thread> threads;
};

} // namespace

Workers::Workers(int numMembers) : shares(numMembers) {
  threads.reserve(numMembers);
  try {
    for (int member = 1; member < numMembers; ++member)
      threads.emplace_back(&Workers::serve, this, member);
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
    // The others take the shares of the threads that could not start.
  }
}

Workers::~Workers() {
  isRetired = true;
  wakeAll();
  for (std::thread &thread : threads)
    thread.join();
}

void Workers::wakeAll() {
  if (!hasSleepers)
    return;
  std::unique_lock lock(sleepMutex);
  hasSleepers = false;
  lock.unlock();
  alarm.notify_all();
}

void Workers::serve(int member) {
  auto isCalled = [&] { return !shares[member].isEmpty() || isRetired; };
  while (!isRetired) {
    takeItems(member);
    if (waitUntil(isCalled, MostIdleTime))
      continue;
    std::unique_lock lock(sleepMutex);
    // Either the caller sees this flag, or this thread sees the call.
    hasSleepers = true;
    if (!isCalled())
      alarm.wait(lock);
  }
}

void Workers::takeItems(int member) {
  int64_t numDone = 0;
  for (int distance = 0; distance < size(); ++distance) {
    Share &share = shares[(member + distance) % size()];
    while (std::optional<uint32_t> item = share.take(distance == 0)) {
      int64_t begin = *item * loop.perItem;
      loop.body(begin, std::min(begin + loop.perItem, loop.count), member);
      ++numDone;
    }
  }
  if (numDone)
    numUnfinished -= numDone;
}

void Workers::run(int64_t count, ThreadTeam::LoopBody body) {
  // Each thread starts on its own run of items, so successive kernels find
  // their data in the same core's cache. One that is done takes from the
  // others.
  constexpr int64_t itemsPerThread = 16;
  loop = {body, count, (count - 1) / (size() * itemsPerThread) + 1};
  int64_t numItems = (count - 1) / loop.perItem + 1;
  numUnfinished = numItems;
  auto firstOf = [&](int member) {
    return static_cast<uint32_t>((numItems * member + size() - 1) / size());
  };
  for (int member = size() - 1; member >= 0; --member)
    shares[member].items = {firstOf(member), firstOf(member + 1)};
  wakeAll();
  takeItems(0);
  while (!waitUntil([&] { return numUnfinished == 0; }, MostIdleTime))
    continue;
}

static constinit std::mutex workersMutex;
/// It is not destroyed at exit, when another thread may still run a plan.
static constinit Workers *workers = nullptr;

/// A child has none of its parent's workers, and starts its own.
[[gnu::constructor]] static void prepareForForks() {
  setForkHandlers(ForkStage::Workers, {.inChild = [] { workers = nullptr; }});
}

ThreadTeam::ThreadTeam(int wanted) {
  if (wanted <= 1)
    return;
  lock = std::unique_lock(workersMutex, std::try_to_lock);
  if (!lock)
    return;
  if (!workers || workers->size() != wanted)
    delete std::exchange(workers, new Workers(wanted));
  numThreads = wanted;
}

void ThreadTeam::run(int64_t count, LoopBody body) const {
  if (numThreads == 1)
    body(0, count, 0);
  else
    workers->run(count, body);
}
