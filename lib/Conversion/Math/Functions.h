//===- Functions.h - The expansion of each function -------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_MATH_FUNCTIONS_H
#define LATTEN_CONVERSION_MATH_FUNCTIONS_H

#include "Formula.h"

namespace latten::formula {

/// The unevaluated sum high + low, which has up to twice the precision.
struct DoubleWord {
  Real high, low;
};

// Exponential.cpp
Real exp(Real x);
Real expm1(Real x);
Real sinh(Real x);
Real cosh(Real x);
Real tanh(Real x);
Real erf(Real x);
/// Returns the true result whenever that is representable.
Real preciseExp(DoubleWord x);

// Logarithm.cpp
Real log(Real x);
Real log2(Real x);
Real log10(Real x);
Real log1p(Real x);
Real asinh(Real x);
Real acosh(Real x);
Real atanh(Real x);
/// For `x` without a sign. `low` means nothing where `high` is not finite.
DoubleWord preciseLog(Real x);

// Trigonometric.cpp
Real sin(Real x);
Real cos(Real x);
Real tan(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);

// Power.cpp
Real pow(Real x, Real y);
Real rsqrt(Real x);
Real fmod(Real x, Real y);

} // namespace latten::formula

#endif // LATTEN_CONVERSION_MATH_FUNCTIONS_H
