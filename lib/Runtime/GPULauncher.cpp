//===- GPULauncher.cpp - Queuing a plan's kernels on a GPU ----------------===//

#include "GPULauncher.h"
#include "Driver.h"
#include "Exchanger.h"

#include "latten/Support/Format.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace latten;
using llvm::ArrayRef;

/// A graph costs several runs to make, so a plan must first be seen to repeat.
static constexpr int64_t FirstRunWithGraphs = 3;
static constexpr size_t WordBytes = sizeof(std::byte *);

GPULauncher::GPULauncher(const Plan &plan, GPU &gpu, bool allowTF32)
    : gpu(gpu) {
  GPU::Scope scope(gpu);
  auto reserve = [&](size_t words) {
    return std::exchange(
        numWords,
        llvm::alignTo(numWords + words, Plan::GPUAlignment / WordBytes));
  };
  for (const TensorDesc &input : plan.inputDescs)
    scalarStarts.push_back(reserve(input.rank() == 0));
  for (auto [number, launch] : llvm::enumerate(plan.launches)) {
    // Each block stores something, so no GPU would have room for the result.
    if (!std::in_range<int32_t>(launch.units))
      fail<Error::Kind::Memory>("a result is too large for ", gpu.getDevice(),
                                ": it takes ", launch.units, " blocks");
    tableStarts.push_back(reserve(launch.arguments.size()));
    std::unique_ptr<LibraryGemm> product =
        launch.gemm ? LibraryGemm::create(gpu, plan, launch, allowTF32)
                    : nullptr;
    if (product)
      workspaceBytes = std::max(
          workspaceBytes, static_cast<int64_t>(product->getWorkspaceBytes()));
    if (product || steps.empty() || steps.back().product ||
        std::ranges::binary_search(plan.stops, number, {}, &Plan::Stop::launch))
      steps.push_back({number, number, std::move(product)});
    ++steps.back().end;
  }
  // Like the code, it belongs to the plan and does not count as bytes in use.
  block = gpu.allocate(numWords * WordBytes);
  if (!block)
    fail<Error::Kind::Memory>("cannot allocate a program's arguments on ",
                              gpu.getDevice());
}

GPULauncher::~GPULauncher() {
  for (const Step &step : steps)
    if (step.graph)
      gpu.cleanUp(
          [&] { return cuda::getDriver().cuGraphExecDestroy(step.graph); });
  gpu.free(block, numWords * WordBytes);
}

llvm::SmallVector<Memory, 0>
GPULauncher::placeInputs(const Plan &plan, ArrayRef<Memory> inputs) const {
  llvm::SmallVector<Memory, 0> placed(inputs);
  for (auto [input, desc] : llvm::zip(placed, plan.inputDescs)) {
    bool isReadable = input.getDevice() == gpu.getDevice() &&
                      cuda::toAddress(input.data) % Plan::GPUAlignment == 0;
    if (!isReadable && (input.buffer || desc.rank() != 0))
      input = input.copyTo(gpu.getDevice(), desc.numBytes());
  }
  return placed;
}

void GPULauncher::launchKernels(const Plan &plan, const Step &step,
                                cuda::Stream stream) const {
  for (size_t number = step.begin; number < step.end; ++number) {
    const Plan::Launch &launch = plan.launches[number];
    std::byte *table = block + tableStarts[number] * WordBytes;
    void *parameters[] = {static_cast<void *>(&table)};
    if (launch.units > 0)
      LATTEN_CUDA_CALL(cuLaunchKernel,
                       static_cast<cuda::Function>(launch.function),
                       launch.units, 1, 1, launch.threads, 1, 1,
                       /*sharedBytes=*/0, stream, parameters, nullptr);
  }
}

void GPULauncher::captureGraphs(const Plan &plan) {
  for (Step &step : steps)
    if (step.end - step.begin > 1)
      step.graph = gpu.capture(
          [&](cuda::Stream stream) { launchKernels(plan, step, stream); });
}

void GPULauncher::run(const Plan &plan,
                      llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
                      Exchanger *exchanger) {
  llvm::SmallVector<std::byte *, 128> words(numWords);
  for (auto [launch, start] : llvm::zip(plan.launches, tableStarts)) {
    for (auto [index, place] : llvm::enumerate(launch.arguments)) {
      const Memory &memory = memoryOf(place);
      std::byte *data = memory.data;
      if (!memory.buffer) {
        size_t slot = scalarStarts[place.buffer];
        std::memcpy(static_cast<void *>(&words[slot]), data,
                    plan.inputDescs[place.buffer].numBytes());
        data = block + slot * WordBytes;
      }
      words[start + index] = data + place.offset;
    }
  }

  GPU::Scope scope(gpu);
  Memory workspace;
  if (workspaceBytes)
    workspace = Memory::allocate(workspaceBytes, gpu.getDevice());
  std::lock_guard lock(mutex);
  if (++numRuns == FirstRunWithGraphs)
    captureGraphs(plan);
  // In a loop, the pool often hands out the same addresses again.
  if (words != uploaded) {
    uploaded.clear();
    gpu.upload({block, static_cast<const void *>(words.data()),
                words.size_in_bytes()});
    uploaded.assign(words);
  }
  for (const Step &step : steps) {
    if (exchanger)
      exchanger->reach(step.begin);
    if (step.product)
      step.product->run(&words[tableStarts[step.begin]], workspace.data);
    else if (step.graph)
      LATTEN_CUDA_CALL(cuGraphLaunch, step.graph, gpu.getStream());
    else
      launchKernels(plan, step, gpu.getStream());
  }
}
