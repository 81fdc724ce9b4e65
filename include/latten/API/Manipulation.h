//===- Manipulation.h - Changing shapes and joining tensors -----*- C++ -*-===//

#ifndef LATTEN_API_MANIPULATION_H
#define LATTEN_API_MANIPULATION_H

#include "latten/API/Tensor.h"

namespace latten {

// These return views, which alias `x`.

/// One size may be -1. Copies only if no strides give that shape, as in NumPy.
Tensor reshape(const Tensor &x, const Shape &shape);
Tensor permuteDims(const Tensor &x, const Dims &order);
/// Swaps two axes, by default the last two.
Tensor transpose(const Tensor &x, int64_t first = -2, int64_t second = -1);
Tensor expandDims(const Tensor &x, int64_t axis = 0);
/// Drops axes of size 1, by default all of them.
Tensor squeeze(const Tensor &x, const Axes &axes = Axes::all());
Tensor broadcastTo(const Tensor &x, const Shape &shape);
Tensor flip(const Tensor &x, const Axes &axes = Axes::all());

/// Consecutive pieces of `axis` with the given sizes, one of which may be -1.
std::vector<Tensor> splitByRef(const Tensor &x,
                               const std::vector<int64_t> &sections,
                               int64_t axis = 0);
/// `count` pieces of equal size.
std::vector<Tensor> splitEvenly(const Tensor &x, int64_t count,
                                int64_t axis = 0);
/// A template, so that `{4}` still means one section of size 4.
template <std::integral T>
std::vector<Tensor> splitByRef(const Tensor &x, T count, int64_t axis = 0) {
  return splitEvenly(x, static_cast<int64_t>(count), axis);
}

/// Another name for `splitByRef`.
template <typename Pieces = std::vector<int64_t>>
std::vector<Tensor> split(const Tensor &x, const Pieces &pieces,
                          int64_t axis = 0) {
  return splitByRef(x, pieces, axis);
}

// These return new tensors, of the promoted type.

Tensor concat(const std::vector<Tensor> &parts, int64_t axis = 0);
Tensor stack(const std::vector<Tensor> &parts, int64_t axis = 0);

/// Adds `before[i]` and `after[i]` elements of `value` at the ends of axis `i`.
Tensor pad(const Tensor &x, const Dims &before, const Dims &after,
           Scalar value = 0);

// Zero what lies above, or below, the `diagonal`th diagonal of each matrix.
Tensor tril(const Tensor &x, int64_t diagonal = 0);
Tensor triu(const Tensor &x, int64_t diagonal = 0);

} // namespace latten

#endif // LATTEN_API_MANIPULATION_H
