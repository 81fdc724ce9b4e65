//===- Ref.h - An owning pointer to a counted object ------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_REF_H
#define LATTEN_SUPPORT_REF_H

#include <utility>

namespace latten {

/// Counts through the free functions `retain(T *)` and `release(T *)`, so `T`
/// can stay incomplete in public headers and choose how it is freed.
template <typename T>
class Ref {
public:
  Ref() = default;
  Ref(T *pointer) : pointer(pointer) {
    if (pointer)
      retain(pointer);
  }
  Ref(const Ref &other) : Ref(other.pointer) {}
  Ref(Ref &&other) noexcept : pointer(other.take()) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(pointer, other.pointer);
    return *this;
  }
  ~Ref() {
    if (pointer)
      release(pointer);
  }

  /// Takes over a reference that is already counted.
  static Ref adopt(T *pointer) {
    Ref result;
    result.pointer = pointer;
    return result;
  }
  /// Hands this reference to the caller.
  T *take() { return std::exchange(pointer, nullptr); }

  T *get() const { return pointer; }
  T *operator->() const { return pointer; }
  T &operator*() const { return *pointer; }
  explicit operator bool() const { return pointer; }
  bool operator==(const Ref &) const = default;

private:
  T *pointer = nullptr;
};

} // namespace latten

#endif // LATTEN_SUPPORT_REF_H
