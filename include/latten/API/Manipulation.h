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

/// Moves the axes `source` to `destination`; the others keep their order.
Tensor moveaxis(const Tensor &x, const Dims &source, const Dims &destination);
/// Each item of `axis`.
std::vector<Tensor> unstack(const Tensor &x, int64_t axis = 0);
std::vector<Tensor> broadcastArrays(const std::vector<Tensor> &tensors);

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

/// Repeats all of `x` along each axis. The shorter of its shape and
/// `repetitions` is extended at the front with ones.
Tensor tile(const Tensor &x, const Dims &repetitions);
/// Repeats each item of `axis`, or without one each element of the flattened
/// `x`.
Tensor repeat(const Tensor &x, int64_t count, std::optional<int64_t> axis = {});
/// With a count for each item. It reads `counts`, to know the result's shape.
Tensor repeat(const Tensor &x, const Tensor &counts,
              std::optional<int64_t> axis = {});
/// Rotates `axes[i]` forward by `shifts[i]`; one shift serves all axes. Without
/// axes, it rotates the elements in row-major order.
Tensor roll(const Tensor &x, const Dims &shifts,
            const std::optional<Dims> &axes = {});

/// Spreads each vector along an axis of its own. With `cartesian`, the first
/// two axes are swapped, as NumPy's "xy" has them.
std::vector<Tensor> meshgrid(const std::vector<Tensor> &vectors,
                             bool cartesian = true);

/// Adds `before[i]` and `after[i]` elements of `value` at the ends of axis `i`.
Tensor pad(const Tensor &x, const Dims &before, const Dims &after,
           Scalar value = 0);

// Zero what lies above, or below, the `diagonal`th diagonal of each matrix.
Tensor tril(const Tensor &x, int64_t diagonal = 0);
Tensor triu(const Tensor &x, int64_t diagonal = 0);

} // namespace latten

#endif // LATTEN_API_MANIPULATION_H
