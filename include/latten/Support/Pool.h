//===- Pool.h - Reusing small blocks of memory ------------------*- C++ -*-===//
//
// Each thread keeps a bounded number of the blocks that it has freed, so a loop
// that records the same work again calls no `malloc` and takes no lock. Any
// thread may free a block.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_SUPPORT_POOL_H
#define LATTEN_SUPPORT_POOL_H

#include <cstddef>
#include <vector>

namespace latten {

/// Aligned as by `malloc`. Null if there is no room.
void *tryAllocatePooled(size_t bytes) noexcept;
/// Throws `std::bad_alloc` if there is no room.
void *allocatePooled(size_t bytes);
/// `bytes` is what was asked for.
void freePooled(void *block, size_t bytes) noexcept;

/// A base for classes whose objects come from the pool.
struct Pooled {
  static void *operator new(size_t bytes) { return allocatePooled(bytes); }
  static void operator delete(void *block, size_t bytes) {
    freePooled(block, bytes);
  }
};

template <typename T>
struct PoolAllocator {
  using value_type = T;
  PoolAllocator() = default;
  template <typename Other>
  PoolAllocator(const PoolAllocator<Other> &) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): `T` may be a pointer.
  T *allocate(size_t count) {
    return static_cast<T *>(allocatePooled(count * sizeof(T)));
  }
  void deallocate(T *items, size_t count) {
    freePooled(static_cast<void *>(items), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const PoolAllocator &) const = default;
};

template <typename T>
using PooledVector = std::vector<T, PoolAllocator<T>>;

} // namespace latten

#endif // LATTEN_SUPPORT_POOL_H
