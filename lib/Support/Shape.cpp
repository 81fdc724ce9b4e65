//===- Shape.cpp - Shapes and other per-axis lists ------------------------===//

#include "latten/Support/Shape.h"
#include "latten/Support/Format.h"

using namespace latten;

void Dims::failRank(size_t rank) {
  fail("a tensor has at most ", MaxRank, " axes, but this needs ", rank);
}

bool latten::isValidShape(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (int64_t size : shape)
    if (size < 0 ||
        __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count))
      return false;
  return count <= MaxElements && shape.size() <= MaxRank;
}

Dims latten::rowMajorStrides(const Shape &shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::optional<Shape> latten::broadcastShapes(const Shape &lhs,
                                             const Shape &rhs) {
  if (lhs.size() < rhs.size())
    return broadcastShapes(rhs, lhs);
  Shape result = lhs;
  for (int axis = 0; axis < rhs.size(); ++axis) {
    int64_t &size = result[axis + lhs.size() - rhs.size()];
    if (size == 1)
      size = rhs[axis];
    else if (rhs[axis] != 1 && rhs[axis] != size)
      return std::nullopt;
  }
  return result;
}

std::ostream &latten::operator<<(std::ostream &stream, const Dims &dims) {
  stream << '[';
  for (int axis = 0; axis < dims.size(); ++axis)
    stream << (axis ? ", " : "") << dims[axis];
  return stream << ']';
}

std::ostream &latten::operator<<(std::ostream &stream, const TensorDesc &desc) {
  return stream << desc.dtype << desc.shape;
}
