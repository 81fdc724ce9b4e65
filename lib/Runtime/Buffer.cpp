//===- Buffer.cpp - Memory for tensors ------------------------------------===//
//
// A fresh page costs a fault and its zeroing, which is more than most kernels
// spend on it. So large blocks come in size classes, and wait in a bounded pool
// when they are freed. On a GPU, the driver keeps the pool.
//
//===----------------------------------------------------------------------===//

#include "latten/Runtime/Buffer.h"
#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Fork.h"
#include "latten/Runtime/GPU.h"
#include "latten/Support/Format.h"
#include "latten/Support/Pool.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

using namespace latten;

static constexpr size_t CacheLine = 64;
static constexpr size_t HugePage = 2 << 20;
/// A smaller buffer is one of the blocks that each thread keeps.
static constexpr size_t LeastPooled = 32 << 10;
static constexpr size_t MostPooledBlocks = 1024;

/// Rounds up by at most a sixteenth, so that similar sizes share blocks.
static size_t getCapacity(size_t bytes) {
  return llvm::alignTo(bytes, std::bit_floor(bytes) / 16);
}

static void *mapBlock(size_t capacity) {
  if (capacity < HugePage)
    return std::aligned_alloc(CacheLine, capacity);
  void *mapping = mmap(nullptr, capacity + HugePage, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  size_t before = -reinterpret_cast<uintptr_t>(mapping) % HugePage;
  std::byte *start = static_cast<std::byte *>(mapping) + before;
  if (before)
    munmap(mapping, before);
  munmap(start + capacity, HugePage - before);
  madvise(start, capacity, MADV_HUGEPAGE);
  return start;
}

static void unmapBlock(void *start, size_t capacity) {
  if (capacity < HugePage)
    std::free(start);
  else
    munmap(start, capacity);
}

/// For tests: a stray access past the end of a buffer then faults at once.
static bool usesGuardPages() {
  static constinit std::atomic<int> setting = -1;
  if (setting.load(std::memory_order_relaxed) < 0) [[unlikely]] {
    const char *set = std::getenv("LATTEN_GUARD_PAGES");
    setting = set && std::string_view(set) == "1";
  }
  return setting.load(std::memory_order_relaxed);
}

/// The bytes of a mapping that come before its guard page.
static size_t getUsableBytes(size_t size) {
  return llvm::alignTo(size, getpagesize());
}

static void *mapGuarded(size_t size) {
  size_t usable = getUsableBytes(size);
  void *mapping = mmap(nullptr, usable + getpagesize(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  if (mprotect(mapping, usable, PROT_READ | PROT_WRITE) == 0)
    return static_cast<std::byte *>(mapping) + usable - size;
  munmap(mapping, usable + getpagesize());
  return nullptr;
}

static void unmapGuarded(std::byte *start, size_t size) {
  size_t usable = getUsableBytes(size);
  munmap(start + size - usable, usable + getpagesize());
}

namespace {

class Pool {
public:
  /// Never destroyed, since tensors in globals are freed late.
  static Pool &get() {
    static auto *pool = new Pool;
    return *pool;
  }

  void *take(size_t capacity) {
    std::lock_guard lock(mutex);
    // The block that was freed last is the likeliest to be in a cache.
    auto found = std::find_if(blocks.rbegin(), blocks.rend(), [&](Block block) {
      return block.capacity == capacity;
    });
    if (found != blocks.rend()) {
      void *start = found->start;
      blocks.erase(std::next(found).base());
      pooledBytes -= capacity;
      return start;
    }
    if (void *start = mapBlock(capacity))
      return start;
    shrinkTo(0);
    return mapBlock(capacity);
  }

  void give(void *start, size_t capacity) {
    if (capacity > limit)
      return unmapBlock(start, capacity);
    std::lock_guard lock(mutex);
    blocks.push_back({start, capacity});
    pooledBytes += capacity;
    shrinkTo(limit);
  }

  std::mutex mutex;

private:
  struct Block {
    void *start;
    size_t capacity;
  };

  void shrinkTo(size_t bytes) {
    while (pooledBytes > bytes || blocks.size() > MostPooledBlocks) {
      unmapBlock(blocks.front().start, blocks.front().capacity);
      pooledBytes -= blocks.front().capacity;
      blocks.pop_front();
    }
  }

  std::deque<Block> blocks;
  size_t pooledBytes = 0;
  size_t limit = std::min<size_t>(
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 32, size_t(1) << 30);
};

} // namespace

[[gnu::constructor]] static void prepareForForks() {
  holdAcrossForks(ForkStage::Buffers,
                  []() -> auto & { return Pool::get().mutex; });
}

/// A small buffer follows its header, in one block.
static size_t getRoomAfterHeader(size_t size, GPU *gpu) {
  return !gpu && size < LeastPooled && !usesGuardPages() ? size + CacheLine : 0;
}

Ref<Buffer> Buffer::allocate(int64_t bytes, Device device) {
  auto size = static_cast<size_t>(bytes);
  GPU *gpu = device.isCPU() ? nullptr : &GPU::get(device);
  size_t room = getRoomAfterHeader(size, gpu);
  size_t blockBytes = sizeof(Buffer) + room;
  auto free = [&](std::byte *block) { freePooled(block, blockBytes); };
  std::unique_ptr<std::byte, decltype(free)> header(
      static_cast<std::byte *>(tryAllocatePooled(blockBytes)), free);
  void *start = nullptr;
  if (header && room) {
    start = header.get() + sizeof(Buffer);
    std::align(CacheLine, size, start, room);
  } else if (header) {
    start = gpu                ? gpu->allocate(size)
            : usesGuardPages() ? mapGuarded(size)
                               : Pool::get().take(getCapacity(size));
  }
  if (!start)
    fail<Error::Kind::Memory>("cannot allocate ", bytes, " bytes",
                              gpu ? toText(" on ", device) : "", ", with ",
                              counters.bytes_in_use.load(), " in use");
  int64_t inUse = counters.bytes_in_use += bytes;
  int64_t peak = counters.peak_bytes_in_use;
  while (peak < inUse &&
         !counters.peak_bytes_in_use.compare_exchange_weak(peak, inUse)) {
  }
  return new (header.release())
      Buffer(static_cast<std::byte *>(start), bytes, device, gpu);
}

Ref<Buffer> Buffer::borrow(std::byte *start, int64_t bytes,
                           std::shared_ptr<const void> owner) {
  auto *buffer = new Buffer(start, bytes, Device::cpu(), nullptr);
  buffer->borrowed = true;
  buffer->owner = std::move(owner);
  return buffer;
}

void Buffer::destroy() {
  if (borrowed)
    return delete this;
  counters.bytes_in_use -= bytes;
  if (gpu)
    gpu->free(start, bytes);
  else if (usesGuardPages())
    unmapGuarded(start, bytes);
  else if (static_cast<size_t>(bytes) >= LeastPooled)
    Pool::get().give(start, getCapacity(bytes));
  freePooled(this, sizeof(Buffer) + getRoomAfterHeader(bytes, gpu));
}

Memory Memory::copyTo(Device device, int64_t bytes) const {
  Device source = getDevice();
  if (source.isCUDA() && device.isCUDA() && source != device)
    return copyTo(Device::cpu(), bytes).copyTo(device, bytes);
  Memory copy = allocate(bytes, device);
  GPU::Copy transfer{copy.data, data, static_cast<size_t>(bytes)};
  if (device.isCPU())
    read(copy.data, bytes);
  else if (source.isCPU())
    GPU::get(device).upload(transfer);
  else if (bytes)
    GPU::get(device).copyWithin(transfer);
  return copy;
}

void Memory::read(void *destination, int64_t bytes) const {
  auto size = static_cast<size_t>(bytes);
  if (getDevice().isCUDA())
    GPU::get(getDevice()).download(GPU::Copy{destination, data, size});
  else if (size)
    std::memcpy(destination, data, size);
}
