//===- Sorting.h - Sorting and searching ------------------------*- C++ -*-===//

#ifndef LATTEN_API_SORTING_H
#define LATTEN_API_SORTING_H

#include "latten/API/Tensor.h"

namespace latten {

// Sorts are stable, in both directions. NaN counts as larger than any number,
// and -0 as equal to 0.

Tensor sort(const Tensor &x, int64_t axis = -1, bool descending = false);
/// The int64 positions along `axis` that would sort `x`.
Tensor argsort(const Tensor &x, int64_t axis = -1, bool descending = false);

struct TopK {
  Tensor values, indices;
};
/// The `k` largest elements along `axis`, or the smallest, the most extreme
/// first.
TopK topk(const Tensor &x, int64_t k, int64_t axis = -1, bool largest = true);

/// For each of `values`, the first position in the ascending vector `sorted` at
/// which it could be inserted, or with `right` the last.
Tensor searchsorted(const Tensor &sorted, const Tensor &values,
                    bool right = false);

} // namespace latten

#endif // LATTEN_API_SORTING_H
