//===- Plan.cpp - Running a compiled program ------------------------------===//

#include "latten/Runtime/Plan.h"
#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Threads.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace latten;

/// About three microseconds: below it, handing over work and moving its data
/// between cores takes longer than the threads save.
static constexpr int64_t MinThreadedWork = 32768;

static bool isThreaded(const Plan::Launch &launch) {
  return launch.units > 1 && launch.work >= MinThreadedWork;
}

Plan::Outcome Plan::run(llvm::ArrayRef<Memory> inputs, int numThreads) const {
  assert(inputs.size() == inputDescs.size() && "wrong number of inputs");
  llvm::SmallVector<Memory, 8> allocated;
  for (int64_t bytes : allocations)
    allocated.push_back(Memory::allocate(bytes));
  auto memoryOf = [&](Place place) -> const Memory & {
    return place.buffer < inputs.size()
               ? inputs[place.buffer]
               : allocated[place.buffer - inputs.size()];
  };
  auto addressOf = [&](Place place) {
    return memoryOf(place).data + place.offset;
  };

  Outcome outcome;
  for (auto [place, desc] : llvm::zip(results, resultDescs)) {
    Memory &result = outcome.results.emplace_back(
        Memory{memoryOf(place).buffer, addressOf(place)});
    if (result.buffer)
      continue;
    // The result is an input that may not outlive this call.
    result = Memory::allocate(desc.numBytes());
    std::memcpy(result.data, addressOf(place), desc.numBytes());
  }
  outcome.badIndices.reserve(reports.size());

  ThreadTeam team(llvm::any_of(launches, isThreaded) ? numThreads : 1);
  // Whole pages, so that one thread's prefetches take no line from another.
  auto scratchStride = static_cast<int64_t>(llvm::alignTo(scratchBytes, 4096));
  Memory scratch;
  if (scratchBytes)
    scratch = Memory::allocate(scratchStride * team.size());
  llvm::SmallVector<std::byte *, 32> addresses;
  for (const Launch &launch : launches)
    addresses.reserve(launch.arguments.size());

  for (const Launch &launch : launches) {
    addresses.clear();
    for (Place place : launch.arguments)
      addresses.push_back(addressOf(place));
    auto runUnits = [&](int64_t first, int64_t end, int member) {
      launch.function(addresses.data(), first, end,
                      scratch.data + member * scratchStride);
    };
    if (isThreaded(launch))
      team.run(launch.units, runUnits);
    else
      runUnits(0, launch.units, 0);
  }

  for (auto [place, check] : reports) {
    int64_t index = 0;
    std::memcpy(&index, addressOf(place), sizeof(index));
    if (index != std::numeric_limits<int64_t>::min())
      outcome.badIndices.push_back({check, index});
  }
  ++counters.programs_run;
  counters.kernels_launched += numKernels;
  counters.bytes_copied += bytesCopied;
  return outcome;
}
