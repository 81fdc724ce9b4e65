//===- Reductions.h - Reductions, scans and products ------------*- C++ -*-===//

#ifndef LATTEN_API_REDUCTIONS_H
#define LATTEN_API_REDUCTIONS_H

#include "latten/API/Tensor.h"

namespace latten {

// `sum(x)` reduces every axis, `sum(x, -1)` one, and `sum(x, {0, 2})` several.
// With `keepDims`, the reduced axes stay, with size 1.

/// Bool and signed integers are summed as int64, and unsigned ones as uint64.
Tensor sum(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false);
/// Widens integers as `sum` does.
Tensor prod(const Tensor &x, const Axes &axes = Axes::all(),
            bool keepDims = false);

// These give NaN if they meet one, and throw if a reduced axis is empty.
Tensor min(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false);
Tensor max(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false);

// The int64 position of the first extreme or NaN. Over several axes, it counts
// their elements in row-major order.
Tensor argmin(const Tensor &x, const Axes &axes = Axes::all(),
              bool keepDims = false);
Tensor argmax(const Tensor &x, const Axes &axes = Axes::all(),
              bool keepDims = false);

Tensor any(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false);
Tensor all(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false);

// These give float32 for integers and bool.
Tensor mean(const Tensor &x, const Axes &axes = Axes::all(),
            bool keepDims = false);
/// Divides by the count less `correction`; NaN if that is not positive.
Tensor var(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false, double correction = 0);
Tensor std(const Tensor &x, const Axes &axes = Axes::all(),
           bool keepDims = false, double correction = 0);
Tensor logsumexp(const Tensor &x, const Axes &axes = Axes::all(),
                 bool keepDims = false);

/// The running sum, widened as `sum` is. `axis` may be left out for a vector.
Tensor cumulativeSum(const Tensor &x, std::optional<int64_t> axis = {},
                     bool includeInitial = false);

/// The running product, with the arguments of `cumulativeSum`.
Tensor cumulativeProd(const Tensor &x, std::optional<int64_t> axis = {},
                      bool includeInitial = false);

/// The differences of neighbours along `axis`, taken `order` times. For bool,
/// whether they differ.
Tensor diff(const Tensor &x, int64_t axis = -1, int64_t order = 1);

/// Matrix products over the last two axes; the others broadcast. A vector is a
/// row on the left and a column on the right.
Tensor matmul(const Tensor &lhs, const Tensor &rhs);

} // namespace latten

#endif // LATTEN_API_REDUCTIONS_H
