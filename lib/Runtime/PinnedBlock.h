//===- PinnedBlock.h - Host memory that a GPU copies directly ---*- C++ -*-===//

#ifndef LATTEN_LIB_RUNTIME_PINNEDBLOCK_H
#define LATTEN_LIB_RUNTIME_PINNEDBLOCK_H

#include "latten/Runtime/Buffer.h"
#include "latten/Runtime/GPU.h"

namespace latten {

/// Its copies are queued on the GPU's stream. Pinning is slow, so a block is
/// never freed, but waits for its next user. That one must `mark` and `wait`
/// before the host touches it.
class PinnedBlock {
public:
  PinnedBlock(GPU &gpu, int64_t bytes);
  ~PinnedBlock();
  PinnedBlock(const PinnedBlock &) = delete;

  std::byte *data() const { return block.start; }
  void download(int64_t offset, const std::byte *source, int64_t bytes);
  void upload(std::byte *destination, int64_t offset, int64_t bytes);
  /// Notes the present end of the stream.
  void mark();
  /// Waits for the work before the mark, and for none that was queued since.
  void wait();

private:
  struct Block {
    GPU *gpu;
    size_t capacity;
    std::byte *start = nullptr;
    cuda::Event event = nullptr;
  };
  struct FreeList;
  Block block;
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_PINNEDBLOCK_H
