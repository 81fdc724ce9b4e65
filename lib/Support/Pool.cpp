//===- Pool.cpp - Reusing small blocks of memory --------------------------===//

#include "latten/Support/Pool.h"

#include "llvm/Support/Compiler.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

using namespace latten;

/// A sanitizer must see each block being freed.
static constexpr bool IsBypassed = LLVM_ADDRESS_SANITIZER_BUILD;
static constexpr size_t LargestBlock = 1 << 20;
/// Enough for a graph at the size where it is cut.
static constexpr size_t MostBytesPerThread = 8 << 20;

namespace {

struct SizeClass {
  size_t index, capacity;
};

/// Steps of 32 bytes up to 512, and then four for each doubling.
constexpr SizeClass classify(size_t bytes) {
  if (bytes <= 512) [[likely]] {
    size_t steps = bytes ? (bytes + 31) / 32 : 1;
    return {steps, steps * 32};
  }
  size_t shift = std::bit_width(bytes - 1) - 3;
  size_t steps = ((bytes - 1) >> shift) + 1;
  return {4 * (shift - 4) + steps, steps << shift};
}

struct FreeBlock {
  FreeBlock *next;
};

/// It has no destructor, so that using it needs no check, and so that it
/// outlasts the thread's other objects.
struct FreeLists {
  void clear() {
    for (FreeBlock *&first : lists)
      while (first)
        std::free(std::exchange(first, first->next));
  }

  std::array<FreeBlock *, classify(LargestBlock).index + 1> lists = {};
  /// 0 until the first block is freed, and once the thread is ending.
  size_t room = 0;
  bool isClosed = false;
};

} // namespace

static constinit thread_local FreeLists ownLists;

/// Starts afresh, so that sizes which are no longer used do not keep the room.
[[gnu::noinline]] static void freeWithoutRoom(void *block, size_t bytes) {
  struct Closer {
    ~Closer() {
      ownLists.clear();
      ownLists.room = 0;
      ownLists.isClosed = true;
    }
  };
  if (ownLists.isClosed)
    return std::free(block);
  static thread_local Closer closer;
  ownLists.clear();
  ownLists.room = MostBytesPerThread;
  freePooled(block, bytes);
}

void *latten::tryAllocatePooled(size_t bytes) noexcept {
  if (IsBypassed || bytes > LargestBlock)
    return std::malloc(bytes);
  auto [index, capacity] = classify(bytes);
  FreeLists &own = ownLists;
  FreeBlock *block = own.lists[index];
  if (!block) [[unlikely]]
    return std::malloc(capacity);
  own.lists[index] = block->next;
  own.room += capacity;
  return block;
}

void *latten::allocatePooled(size_t bytes) {
  if (void *block = tryAllocatePooled(bytes)) [[likely]]
    return block;
  throw std::bad_alloc();
}

void latten::freePooled(void *block, size_t bytes) noexcept {
  if (IsBypassed || bytes > LargestBlock)
    return std::free(block);
  auto [index, capacity] = classify(bytes);
  FreeLists &own = ownLists;
  if (own.room < capacity) [[unlikely]]
    return freeWithoutRoom(block, bytes);
  own.room -= capacity;
  own.lists[index] = new (block) FreeBlock{own.lists[index]};
}
