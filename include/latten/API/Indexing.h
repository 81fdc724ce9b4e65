//===- Indexing.h - Indexing with tensors -----------------------*- C++ -*-===//

#ifndef LATTEN_API_INDEXING_H
#define LATTEN_API_INDEXING_H

#include "latten/API/Tensor.h"

#include <source_location>

namespace latten {

// Indices are integers, and negative ones count from the end. One that is out
// of range makes the result, and all that depends on it, throw when it is read.
// The error names the line `caller`.

/// Whole slices of `x`: the shape of `indices` takes the place of `axis`.
Tensor take(const Tensor &x, const Tensor &indices, int64_t axis = 0,
            std::source_location caller = std::source_location::current());

/// Single elements: for axis 1, `result[i][j] = x[i][indices[i][j]]`. `indices`
/// has the rank of `x`, and the two broadcast on the other axes.
Tensor gather(const Tensor &x, int64_t axis, const Tensor &indices,
              std::source_location caller = std::source_location::current());

/// A copy of `x` in which, for axis 1, `result[i][indices[i][j]]` is
/// `values[i][j]`. Among equal indices the last wins. `indices` has the rank of
/// `x` and broadcasts to it on the other axes; `values` broadcasts to that.
Tensor scatter(const Tensor &x, int64_t axis, const Tensor &indices,
               const Operand &values,
               std::source_location caller = std::source_location::current());

/// Like `scatter`, but adds every value to its element.
Tensor
scatterAdd(const Tensor &x, int64_t axis, const Tensor &indices,
           const Operand &values,
           std::source_location caller = std::source_location::current());

/// Like `scatter`, but writes to `x` and its aliases. If an index is out of
/// range nothing is written, and the next read of `x` throws, once.
void scatterInPlace(
    const Tensor &x, int64_t axis, const Tensor &indices, const Operand &values,
    std::source_location caller = std::source_location::current());

} // namespace latten

#endif // LATTEN_API_INDEXING_H
