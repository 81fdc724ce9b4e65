//===- CPULauncher.cpp - Runs a plan's launches on threads ----------------===//

#include "CPULauncher.h"
#include "Exchanger.h"
#include "ThreadTeam.h"
#include "latten/Runtime/Profile.h"

#include "llvm/Support/MathExtras.h"

using namespace latten;
using llvm::ArrayRef;

/// About three microseconds: below it, handing over work and moving its data
/// between cores takes longer than the threads save.
static constexpr int64_t MinThreadedWork = 32768;

static bool isThreaded(const Plan::Launch &launch) {
  return launch.blocks.numLaunches ||
         (launch.units > 1 && launch.work >= MinThreadedWork);
}

namespace {

class Launcher {
public:
  Launcher(const Plan &plan,
           llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
           int numThreads);
  void run(Exchanger *exchanger);

private:
  void runLaunch(const Plan::Launch &launch);
  void runBlocks(ArrayRef<Plan::Launch> launches);
  /// Lists the addresses of `launch` in the table of `member`.
  std::byte **locate(const Plan::Launch &launch, int member, int64_t row);
  std::byte *getScratch(int member) const {
    return scratch.data + member * scratchStride;
  }

  const Plan &plan;
  llvm::function_ref<const Memory &(Plan::Place)> memoryOf;
  ThreadTeam team;
  int64_t scratchStride;
  Memory scratch;
  size_t tableSize = 0;
  PooledVector<std::byte *> tables;
};

} // namespace

Launcher::Launcher(const Plan &plan,
                   llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
                   int numThreads)
    : plan(plan), memoryOf(memoryOf),
      team(llvm::any_of(plan.launches, isThreaded) ? numThreads : 1),
      // Whole pages, so that one thread's prefetches take no line from another.
      scratchStride(
          static_cast<int64_t>(llvm::alignTo(plan.scratchBytes, 4096))) {
  if (plan.scratchBytes)
    scratch = Memory::allocate(scratchStride * team.size());
  int numTables = 1;
  for (const Plan::Launch &launch : plan.launches) {
    tableSize = std::max(tableSize, launch.arguments.size() + 1);
    if (launch.blocks.numLaunches)
      numTables = team.size();
  }
  tables.resize(tableSize * numTables);
}

std::byte **Launcher::locate(const Plan::Launch &launch, int member,
                             int64_t row) {
  std::byte **table = &tables[member * tableSize];
  std::byte **next = table;
  for (const Plan::Place &place : launch.arguments)
    *next++ = (place.buffer == Plan::LocalBuffer ? getScratch(member)
                                                 : memoryOf(place).data) +
              place.offset + row * place.step;
  *next = reinterpret_cast<std::byte *>(
      const_cast<int64_t *>(launch.parameters.data()));
  return table;
}

void Launcher::runLaunch(const Plan::Launch &launch) {
  std::byte **addresses = locate(launch, 0, 0);
  auto function = reinterpret_cast<Plan::CPUFunction>(launch.function);
  auto runUnits = [&](int64_t first, int64_t end, int member) {
    function(addresses, first, end, getScratch(member));
  };
  if (isThreaded(launch))
    team.run(launch.units, runUnits);
  else
    runUnits(0, launch.units, 0);
}

void Launcher::runBlocks(ArrayRef<Plan::Launch> launches) {
  const Plan::Blocks &blocks = launches.front().blocks;
  team.run(llvm::divideCeilSigned(blocks.rows, blocks.size),
           [&](int64_t first, int64_t end, int member) {
             for (int64_t block = first; block < end; ++block) {
               int64_t row =
                   std::min(block * blocks.size, blocks.rows - blocks.size);
               for (const Plan::Launch &launch : launches)
                 reinterpret_cast<Plan::CPUFunction>(launch.function)(
                     locate(launch, member, row), 0, launch.units,
                     getScratch(member) + blocks.localBytes);
             }
           });
}

void Launcher::run(Exchanger *exchanger) {
  for (ArrayRef<Plan::Launch> rest = plan.launches; !rest.empty();) {
    if (exchanger)
      exchanger->reach(plan.launches.size() - rest.size());
    ProfileSpan span("kernel", rest.front().name);
    int64_t count = rest.front().blocks.numLaunches;
    if (count)
      runBlocks(rest.take_front(count));
    else
      runLaunch(rest.front());
    rest = rest.drop_front(std::max<int64_t>(count, 1));
  }
}

void latten::runOnCPU(const Plan &plan,
                      llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
                      int numThreads, Exchanger *exchanger) {
  Launcher(plan, memoryOf, numThreads).run(exchanger);
}
