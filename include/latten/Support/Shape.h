//===- Shape.h - Shapes and other per-axis lists ----------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_SHAPE_H
#define LATTEN_SUPPORT_SHAPE_H

#include "latten/Support/DType.h"

#include <algorithm>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <vector>

namespace latten {

inline constexpr int MaxRank = 8;

/// The product of a shape's non-zero sizes stays at or below this, so byte
/// counts and offsets never overflow.
inline constexpr int64_t MaxElements = int64_t(1) << 48;

/// One integer per axis, stored inline. Growing past `MaxRank` throws.
class Dims {
public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> list)
      : Dims(std::span(list.begin(), list.size())) {}
  template <typename List>
    requires std::is_convertible_v<const List &, std::span<const int64_t>>
  Dims(const List &list) {
    if (std::size(list) > MaxRank)
      failRank(std::size(list));
    for (int64_t value : list)
      values[count++] = value;
  }
  static Dims filled(int size, int64_t value) {
    Dims result;
    for (int i = 0; i < size; ++i)
      result.append(value);
    return result;
  }

  int size() const { return count; }
  bool empty() const { return count == 0; }
  int64_t operator[](int64_t axis) const { return values[axis]; }
  int64_t &operator[](int64_t axis) { return values[axis]; }
  int64_t back() const { return values[count - 1]; }
  const int64_t *data() const { return values.data(); }
  int64_t *data() { return values.data(); }
  const int64_t *begin() const { return data(); }
  const int64_t *end() const { return data() + count; }
  int64_t *begin() { return values.data(); }
  int64_t *end() { return values.data() + count; }

  void append(int64_t value) { insert(count, value); }
  void insert(int64_t axis, int64_t value) {
    if (count == MaxRank)
      failRank(MaxRank + 1);
    for (int64_t i = count++; i > axis; --i)
      values[i] = values[i - 1];
    values[axis] = value;
  }
  void erase(int64_t axis) {
    std::copy(begin() + axis + 1, end(), begin() + axis);
    values[--count] = 0;
  }
  bool contains(int64_t value) const {
    return std::find(begin(), end(), value) != end();
  }

  int64_t product() const {
    int64_t result = 1;
    for (int64_t value : *this)
      result *= value;
    return result;
  }

  bool operator==(const Dims &other) const {
    for (int i = 0; i < count; ++i)
      if (values[i] != other.values[i])
        return false;
    return count == other.count;
  }

private:
  [[noreturn]] static void failRank(size_t rank);

  std::array<int64_t, MaxRank> values = {};
  int count = 0;
};

using Shape = Dims;

/// Whether no size is negative and the element count is within the limit.
bool isValidShape(std::span<const int64_t> shape);

/// The strides of a dense row-major tensor, in elements.
Dims rowMajorStrides(const Shape &shape);

/// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcastShapes(const Shape &lhs, const Shape &rhs);

/// What is known of a tensor without computing it.
struct TensorDesc {
  DType dtype = DType::Float32;
  Shape shape;

  int rank() const { return shape.size(); }
  int64_t numElements() const { return shape.product(); }
  int64_t numBytes() const { return numElements() * sizeOf(dtype); }
  bool operator==(const TensorDesc &) const = default;
};

/// Prints "[2, 3]".
std::ostream &operator<<(std::ostream &stream, const Dims &dims);
/// Prints "float32[2, 3]".
std::ostream &operator<<(std::ostream &stream, const TensorDesc &desc);

} // namespace latten

#endif // LATTEN_SUPPORT_SHAPE_H
