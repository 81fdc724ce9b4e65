//===- Plan.cpp - Running a compiled program ------------------------------===//

#include "latten/Runtime/Plan.h"
#include "GPULauncher.h"

#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Profile.h"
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

static void runOnCPU(const Plan &plan,
                     llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
                     int numThreads) {
  ThreadTeam team(llvm::any_of(plan.launches, isThreaded) ? numThreads : 1);
  // Whole pages, so that one thread's prefetches take no line from another.
  auto scratchStride =
      static_cast<int64_t>(llvm::alignTo(plan.scratchBytes, 4096));
  Memory scratch;
  if (plan.scratchBytes)
    scratch = Memory::allocate(scratchStride * team.size());
  size_t mostArguments = 0;
  for (const Plan::Launch &launch : plan.launches)
    mostArguments = std::max(mostArguments, launch.arguments.size());
  PooledVector<std::byte *> addresses;
  addresses.reserve(mostArguments + 1);

  team.lead([&] {
    for (const Plan::Launch &launch : plan.launches) {
      ProfileSpan span("kernel", launch.name);
      addresses.clear();
      for (Plan::Place place : launch.arguments)
        addresses.push_back(memoryOf(place).data + place.offset);
      addresses.push_back(reinterpret_cast<std::byte *>(
          const_cast<int64_t *>(launch.parameters.data())));
      auto function = reinterpret_cast<Plan::CPUFunction>(launch.function);
      auto runUnits = [&](int64_t first, int64_t end, int member) {
        function(addresses.data(), first, end,
                 scratch.data + member * scratchStride);
      };
      if (isThreaded(launch))
        team.run(launch.units, runUnits);
      else
        runUnits(0, launch.units, 0);
    }
  });
}

void Plan::prepareFor(Device gpu, bool allowTF32) {
  launcher = std::make_shared<GPULauncher>(*this, GPU::get(gpu), allowTF32);
  device = gpu;
}

Plan::Outcome Plan::run(llvm::ArrayRef<Memory> inputs, int numThreads) const {
  assert(inputs.size() == inputDescs.size() && "wrong number of inputs");
  ProfileSpan span("program", launcher ? "queue program" : "program");
  llvm::SmallVector<Memory, 0> placed;
  if (launcher)
    inputs = placed = launcher->placeInputs(*this, inputs);
  PooledVector<Memory> allocated;
  allocated.reserve(allocations.size());
  for (int64_t bytes : allocations)
    allocated.push_back(Memory::allocate(bytes, device));
  auto memoryOf = [&](Place place) -> const Memory & {
    return place.buffer < inputs.size()
               ? inputs[place.buffer]
               : allocated[place.buffer - inputs.size()];
  };

  Outcome outcome;
  outcome.results.reserve(results.size());
  for (auto [place, desc] : llvm::zip(results, resultDescs)) {
    Memory &result =
        outcome.results.emplace_back(memoryOf(place).advance(place.offset));
    // Otherwise the result is an input that may change after this call.
    if (!result.buffer || result.buffer->isBorrowed())
      result = result.copyTo(device, desc.numBytes());
  }
  outcome.badIndices.reserve(reports.size());
  PooledVector<GPU::Copy> reads;
  for (auto [place, check] : reports)
    reads.push_back({&outcome.badIndices.emplace_back(BadIndex{check}).index,
                     memoryOf(place).data + place.offset, sizeof(int64_t)});

  if (launcher) {
    launcher->run(*this, memoryOf);
    if (!reads.empty())
      GPU::get(device).download(reads);
  } else {
    runOnCPU(*this, memoryOf, numThreads);
    for (auto [to, from, bytes] : reads)
      std::memcpy(to, from, bytes);
  }

  llvm::erase_if(outcome.badIndices, [](BadIndex report) {
    return report.index == std::numeric_limits<int64_t>::min();
  });
  ++counters.programs_run;
  counters.kernels_launched += numKernels;
  if (bytesCopied)
    counters.bytes_copied += bytesCopied;
  return outcome;
}
