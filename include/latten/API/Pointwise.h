//===- Pointwise.h - Functions of single elements ---------------*- C++ -*-===//

#ifndef LATTEN_API_POINTWISE_H
#define LATTEN_API_POINTWISE_H

#include "latten/API/Tensor.h"

namespace latten {

// Operands broadcast and promote as in the array API standard. A function of
// floats takes integers as float32. At least one operand must be a tensor.
//
// Generated from the op table, where the dialect's reference describes each:
//   abs, negative, floor, ceil, trunc, round, bitwiseInvert,
//   exp, expm1, log, log1p, log2, log10, sqrt, rsqrt, erf, sigmoid,
//   sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
//   add, subtract, multiply, divide, floorDivide, remainder, maximum, minimum,
//   atan2, hypot, copysign, nextafter, equal, notEqual, less, lessEqual,
//   bitwiseAnd, bitwiseOr, bitwiseXor, bitwiseLeftShift, bitwiseRightShift.
#define LATTEN_UNARY_FUNCTION(name, Kind) Tensor name(const Tensor &x);
#define LATTEN_BINARY_FUNCTION(name, Kind)                                     \
  Tensor name(const Operand &lhs, const Operand &rhs);
#include "latten/Ops/Ops.inc"

Tensor pow(const Operand &base, const Operand &exponent);
Tensor logaddexp(const Operand &lhs, const Operand &rhs);
Tensor greater(const Operand &lhs, const Operand &rhs);
Tensor greaterEqual(const Operand &lhs, const Operand &rhs);

// These take any non-zero element as true.
Tensor logicalAnd(const Operand &lhs, const Operand &rhs);
Tensor logicalOr(const Operand &lhs, const Operand &rhs);
Tensor logicalXor(const Operand &lhs, const Operand &rhs);
Tensor logicalNot(const Tensor &x);

Tensor positive(const Tensor &x);
Tensor square(const Tensor &x);
Tensor reciprocal(const Tensor &x);
/// -1, 0 or 1; NaN stays NaN.
Tensor sign(const Tensor &x);
Tensor signbit(const Tensor &x);
Tensor isnan(const Tensor &x);
Tensor isinf(const Tensor &x);
Tensor isfinite(const Tensor &x);

/// Limits `x` to the given bounds. The result has the type of `x`.
Tensor clip(const Tensor &x, const std::optional<Operand> &min,
            const std::optional<Operand> &max = {});

/// `condition` must be bool. Both branches may be numbers.
Tensor where(const Tensor &condition, const Operand &onTrue,
             const Operand &onFalse);

/// A cast. The result never aliases `x`, even if the type is the same.
Tensor astype(const Tensor &x, DType dtype);
/// A dense copy that does not alias `x`.
Tensor clone(const Tensor &x);

inline Tensor operator+(const Tensor &x) { return positive(x); }
inline Tensor operator-(const Tensor &x) { return negative(x); }
inline Tensor operator~(const Tensor &x) { return bitwiseInvert(x); }
inline Tensor operator!(const Tensor &x) { return logicalNot(x); }

/// Writes `result`, which was computed from `target`, back into it. Its shape
/// must be the target's, and its type of the same category.
const Tensor &updateInPlace(const Tensor &target, const Tensor &result);

#define LATTEN_OPERATOR(symbol, function)                                      \
  inline Tensor operator symbol(const Operand &lhs, const Operand &rhs) {      \
    return function(lhs, rhs);                                                 \
  }
#define LATTEN_UPDATING_OPERATOR(symbol, function)                             \
  LATTEN_OPERATOR(symbol, function)                                            \
  inline const Tensor &operator symbol## =                                     \
      (const Tensor &lhs, const Operand &rhs) {                                \
    return updateInPlace(lhs, function(lhs, rhs));                             \
  }
LATTEN_UPDATING_OPERATOR(+, add)
LATTEN_UPDATING_OPERATOR(-, subtract)
LATTEN_UPDATING_OPERATOR(*, multiply)
LATTEN_UPDATING_OPERATOR(/, divide)
LATTEN_UPDATING_OPERATOR(%, remainder)
LATTEN_UPDATING_OPERATOR(&, bitwiseAnd)
LATTEN_UPDATING_OPERATOR(|, bitwiseOr)
LATTEN_UPDATING_OPERATOR(^, bitwiseXor)
LATTEN_UPDATING_OPERATOR(<<, bitwiseLeftShift)
LATTEN_UPDATING_OPERATOR(>>, bitwiseRightShift)
LATTEN_OPERATOR(==, equal)
LATTEN_OPERATOR(!=, notEqual)
LATTEN_OPERATOR(<, less)
LATTEN_OPERATOR(<=, lessEqual)
LATTEN_OPERATOR(>, greater)
LATTEN_OPERATOR(>=, greaterEqual)
#undef LATTEN_UPDATING_OPERATOR
#undef LATTEN_OPERATOR

} // namespace latten

#endif // LATTEN_API_POINTWISE_H
