//===- Products.h - Sums of products over named axes ------------*- C++ -*-===//

#ifndef LATTEN_API_PRODUCTS_H
#define LATTEN_API_PRODUCTS_H

#include "latten/API/Tensor.h"

namespace latten {

/// Contracts `lhsAxes` with `rhsAxes`. The other axes of `lhs` come first.
Tensor tensordot(const Tensor &lhs, const Tensor &rhs, const Dims &lhsAxes,
                 const Dims &rhsAxes);
/// Contracts the last `count` axes of `lhs` with the first of `rhs`.
Tensor tensordot(const Tensor &lhs, const Tensor &rhs, int64_t count = 2);

/// Dot products along `axis` of the broadcast operands, which must both have
/// all of that axis.
Tensor vecdot(const Tensor &lhs, const Tensor &rhs, int64_t axis = -1);

/// NumPy's `einsum`, with `...`, repeated letters and an implicit output.
/// Operands are contracted in pairs, the one with the smallest result first.
Tensor einsum(std::string_view equation, const std::vector<Tensor> &operands);

} // namespace latten

#endif // LATTEN_API_PRODUCTS_H
