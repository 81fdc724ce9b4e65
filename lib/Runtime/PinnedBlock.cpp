//===- PinnedBlock.cpp - Host memory that a GPU copies directly -----------===//

#include "PinnedBlock.h"
#include "Driver.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace latten;

struct PinnedBlock::FreeList {
  static FreeList &get() {
    static auto *list = new FreeList;
    return *list;
  }
  std::mutex mutex;
  std::vector<Block> blocks;
};

PinnedBlock::PinnedBlock(GPU &gpu, int64_t bytes) {
  // Four sizes to a doubling, so that changing sizes leave few blocks behind.
  auto size = std::max<size_t>(bytes, 4096);
  block = {&gpu, llvm::alignTo(size, std::bit_floor(size) / 4)};
  FreeList &list = FreeList::get();
  std::lock_guard lock(list.mutex);
  auto found = llvm::find_if(list.blocks, [&](const Block &other) {
    return other.gpu == &gpu && other.capacity == block.capacity;
  });
  if (found != list.blocks.end()) {
    block = *found;
    list.blocks.erase(found);
    return;
  }
  GPU::Scope scope(gpu);
  void *start = nullptr;
  LATTEN_CUDA_CALL(cuMemHostAlloc, &start, block.capacity, /*flags=*/0);
  block.start = static_cast<std::byte *>(start);
  LATTEN_CUDA_CALL(cuEventCreate, &block.event, cuda::EventDisableTiming);
}

PinnedBlock::~PinnedBlock() {
  FreeList &list = FreeList::get();
  std::lock_guard lock(list.mutex);
  list.blocks.push_back(block);
}

void PinnedBlock::download(int64_t offset, const std::byte *source,
                           int64_t bytes) {
  GPU::Scope scope(*block.gpu);
  if (bytes)
    LATTEN_CUDA_CALL(cuMemcpyDtoHAsync_v2, block.start + offset,
                     cuda::toAddress(source), bytes, block.gpu->getStream());
}

void PinnedBlock::upload(std::byte *destination, int64_t offset,
                         int64_t bytes) {
  GPU::Scope scope(*block.gpu);
  if (bytes)
    LATTEN_CUDA_CALL(cuMemcpyHtoDAsync_v2, cuda::toAddress(destination),
                     block.start + offset, bytes, block.gpu->getStream());
}

void PinnedBlock::mark() {
  GPU::Scope scope(*block.gpu);
  LATTEN_CUDA_CALL(cuEventRecord, block.event, block.gpu->getStream());
}

void PinnedBlock::wait() {
  GPU::Scope scope(*block.gpu);
  LATTEN_CUDA_CALL(cuEventSynchronize, block.event);
}
