//===- AngleReduction.h - Arguments of sin, cos and tan ---------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H
#define LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H

#include "Formula.h"

namespace latten::formula {

/// An angle as n pi / 2 + offset, where |offset| is about pi / 4 at most.
struct ReducedAngle {
  Real offset;
  /// Only the two lowest bits are those of n.
  Int quadrant;
};

/// Reduces any angle without a sign. Infinity gives a NaN offset.
ReducedAngle reduceAngle(Real angle);

} // namespace latten::formula

#endif // LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H
