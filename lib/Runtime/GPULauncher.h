//===- GPULauncher.h - Queuing a plan's kernels on a GPU --------*- C++ -*-===//
//
// A kernel's one parameter points to a table of its arguments' addresses. The
// tables of all launches and the plan's scalar inputs form one block, which is
// uploaded to the same place at each run. So a CUDA graph of the kernels holds
// for any tensors.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_RUNTIME_GPULAUNCHER_H
#define LATTEN_LIB_RUNTIME_GPULAUNCHER_H

#include "LibraryGemm.h"

namespace latten {

class Exchanger;

class GPULauncher {
public:
  GPULauncher(const Plan &plan, GPU &gpu, bool allowTF32);
  ~GPULauncher();
  GPULauncher(const GPULauncher &) = delete;
  GPULauncher &operator=(const GPULauncher &) = delete;

  /// `inputs`, with copies for those that kernels cannot read where they are.
  /// Scalars without a buffer stay on the host.
  llvm::SmallVector<Memory, 0> placeInputs(const Plan &plan,
                                           llvm::ArrayRef<Memory> inputs) const;

  /// Queues every launch, after taking the memory that this needs.
  void run(const Plan &plan,
           llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
           Exchanger *exchanger);

private:
  /// Launches that are queued as one: kernels, or a product by the library.
  /// That takes its addresses by value, so no graph can hold it.
  struct Step {
    size_t begin, end;
    std::unique_ptr<LibraryGemm> product;
    cuda::GraphExec graph = nullptr;
  };

  void launchKernels(const Plan &plan, const Step &step,
                     cuda::Stream stream) const;
  void captureGraphs(const Plan &plan);

  GPU &gpu;
  std::vector<Step> steps;
  /// In words from the start of the block, for each launch, and for each input
  /// that has rank 0.
  std::vector<size_t> tableStarts, scalarStarts;
  size_t numWords = 0;
  int64_t workspaceBytes = 0;
  std::byte *block = nullptr;

  /// Keeps a run's upload and its launches together.
  std::mutex mutex;
  llvm::SmallVector<std::byte *, 0> uploaded;
  int64_t numRuns = 0;
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_GPULAUNCHER_H
