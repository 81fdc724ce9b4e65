//===- Selection.h - Masks, index tensors and distinct values ---*- C++ -*-===//

#ifndef LATTEN_API_SELECTION_H
#define LATTEN_API_SELECTION_H

#include "latten/API/Tensor.h"

#include <source_location>

namespace latten {

/// How many elements are not zero, as int64.
Tensor countNonzero(const Tensor &x, const Axes &axes = Axes::all(),
                    bool keepDims = false);

// The shapes of the results below can depend on data. If they do, the call runs
// what it needs to know them.

/// For each axis, the positions of the non-zero elements, in row-major order.
std::vector<Tensor> nonzero(const Tensor &x);

struct Unique {
  /// Ascending. Each NaN is distinct, and -0 equals 0.
  Tensor values;
  /// Where each value first occurs, in row-major order.
  Tensor indices;
  /// For each element of the input, the position of its value.
  Tensor inverseIndices;
  Tensor counts;
};
/// The parts that are never read are never computed.
Unique uniqueAll(const Tensor &x);
inline Tensor uniqueValues(const Tensor &x) { return uniqueAll(x).values; }

/// An item between brackets that may also be an integer tensor or a bool mask.
using AnyIndex = std::variant<Index, Tensor>;

/// NumPy's `x[indices]`. With a tensor among them, the result is not a view.
Tensor indexWith(const Tensor &x, const std::vector<AnyIndex> &indices,
                 std::source_location caller = std::source_location::current());

/// NumPy's `x[indices] = value`. If an index is out of range nothing is
/// written, and the next read of `x` throws, once.
void assignWith(const Tensor &x, const std::vector<AnyIndex> &indices,
                const Operand &value,
                std::source_location caller = std::source_location::current());

} // namespace latten

#endif // LATTEN_API_SELECTION_H
