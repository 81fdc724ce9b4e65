// Argument reduction for sin, cos and tan.

#ifndef LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H
#define LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H

#include "Formula.h"

namespace latten::formula {

/// The points that an angle is measured from, numbered by an integer n.
enum class AngleGrid : uint8_t {
  SineZeros,    ///< n pi
  CosineZeros,  ///< (n - 1/2) pi
  QuarterTurns, ///< n pi / 2
};

struct ReducedAngle {
  /// The signed distance from the nearest point of the grid.
  Real offset;
  /// A sign bit, set where that point's n is odd.
  Int parity;
};

/// Reduces any angle without a sign. Infinity gives a NaN offset.
ReducedAngle reduceAngle(Real angle, AngleGrid grid);

} // namespace latten::formula

#endif // LATTEN_CONVERSION_MATH_ANGLEREDUCTION_H
