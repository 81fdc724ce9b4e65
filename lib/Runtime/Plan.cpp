//===- Plan.cpp - Running a compiled program ------------------------------===//

#include "latten/Runtime/Plan.h"
#include "CPULauncher.h"
#include "Exchanger.h"
#include "GPULauncher.h"

#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Profile.h"

#include <cstring>
#include <numeric>

using namespace latten;

void Plan::prepareFor(Device gpu, bool allowTF32) {
  launcher = std::make_shared<GPULauncher>(*this, GPU::get(gpu), allowTF32);
  device = gpu;
}

int64_t Plan::getAlignment(Place place) const {
  size_t firstAdvance = inputDescs.size() + allocations.size();
  int64_t step = place.buffer < firstAdvance
                     ? 0
                     : advances[place.buffer - firstAdvance].step;
  return std::gcd(GPUAlignment, std::gcd(place.offset, step));
}

Plan::Outcome Plan::run(llvm::ArrayRef<Memory> inputs, int numThreads,
                        SpoilTest isSpoiled) const {
  assert(inputs.size() == inputDescs.size() && "wrong number of inputs");
  ProfileSpan span("program", launcher ? "queue program" : "program");
  llvm::SmallVector<Memory, 0> placed;
  if (launcher)
    inputs = placed = launcher->placeInputs(*this, inputs);
  PooledVector<Memory> allocated;
  allocated.reserve(allocations.size() + advances.size());
  for (int64_t bytes : allocations)
    allocated.push_back(Memory::allocate(bytes, device));
  auto memoryOf = [&](Place place) -> const Memory & {
    return place.buffer < inputs.size()
               ? inputs[place.buffer]
               : allocated[place.buffer - inputs.size()];
  };

  for (auto [buffer, count, step, most] : advances) {
    uint64_t steps = 0;
    inputs[count].read(&steps, sizeof(steps));
    allocated.push_back(
        memoryOf({buffer, 0})
            .advance(step *
                     static_cast<int64_t>(std::min<uint64_t>(steps, most))));
  }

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

  std::unique_ptr<Exchanger> exchanger;
  if (!exchanges.empty())
    exchanger = std::make_unique<Exchanger>(*this, memoryOf, isSpoiled);
  if (launcher)
    launcher->run(*this, memoryOf, exchanger.get());
  else
    runOnCPU(*this, memoryOf, numThreads, exchanger.get());
  if (exchanger)
    outcome.failures = exchanger->finish();

  if (launcher) {
    if (!reads.empty())
      GPU::get(device).download(reads);
  } else {
    for (auto [to, from, bytes] : reads)
      std::memcpy(to, from, bytes);
  }

  llvm::erase_if(outcome.badIndices,
                 [](BadIndex report) { return report.index == NoBadIndex; });
  ++counters.programs_run;
  counters.kernels_launched += numKernels;
  if (bytesCopied)
    counters.bytes_copied += bytesCopied;
  return outcome;
}
