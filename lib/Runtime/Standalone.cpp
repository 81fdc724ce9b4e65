//===- Standalone.cpp - The runtime of exported libraries -----------------===//

#include "latten/Runtime/Standalone.h"
#include "latten/Runtime/Threads.h"

#include <cstring>

using namespace latten;

/// An exported function has no status for a wrong setting, and so ignores it.
static int chooseNumThreads() {
  int number = readNumThreadsVariable().value_or(0);
  return number > 0 && number <= MaxThreads ? number : countAvailableCPUs();
}

/// Takes no lock, which a fork could leave held. Of two first calls, one wins.
static const Plan &getPlan(void **cache, const int64_t *words,
                           void *const *functions) {
  std::atomic_ref slot(*cache);
  void *found = slot.load();
  if (!found) {
    auto plan = std::make_unique<Plan>(decodePlan(words, functions));
    if (slot.compare_exchange_strong(found, plan.get()))
      found = plan.release();
  }
  return *static_cast<Plan *>(found);
}

static ExportStatus run(const Plan &plan, const void *const *inputs,
                        void *const *outputs) {
  static const int numThreads = chooseNumThreads();
  llvm::SmallVector<Memory, 8> arguments;
  // An exported plan has no donated input, so it only reads them.
  for (const void *input : llvm::ArrayRef(inputs, plan.inputDescs.size()))
    arguments.push_back(
        {nullptr, static_cast<std::byte *>(const_cast<void *>(input))});
  Plan::Outcome outcome = plan.run(arguments, numThreads);
  if (!outcome.badIndices.empty())
    return ExportStatus::BadIndex;
  for (auto [number, result] : llvm::enumerate(outcome.results))
    if (int64_t bytes = plan.resultDescs[number].numBytes())
      std::memcpy(outputs[number], result.data, bytes);
  return ExportStatus::OK;
}

int lattenRun1(void **cache, const int64_t *words, void *const *functions,
               const void *const *inputs, void *const *outputs) {
  try {
    return static_cast<int>(
        run(getPlan(cache, words, functions), inputs, outputs));
  } catch (const std::exception &) {
    // On a CPU, nothing else throws.
    return static_cast<int>(ExportStatus::OutOfMemory);
  }
}
