//===- Trigonometric.cpp - Circular functions and their inverses ----------===//

#include "AngleReduction.h"
#include "Coefficients.h"
#include "Functions.h"

#include <numbers>

namespace latten::formula {
namespace {

using std::numbers::pi;

/// Flips the sign of `x` where the top bit of `bits` is set.
Real flipSign(Real x, Int bits) {
  return fromBits(toBits(x) ^ (bits & x.encode(-0.0)));
}

/// Moves one bit of `quadrant` to the top.
Int topBit(Int quadrant, int bit) {
  return quadrant << (quadrant.width() - 1 - bit);
}

/// sin(quadrant pi / 2 + r), apart from the sign. One polynomial over half a
/// period would be three operations shorter, but would miss 1 at the peaks.
Real sinInQuadrant(Real r, Int quadrant) {
  Real square = r * r;
  Real sine = oddSeries(r, square, sinTail);
  Real cosine = fma(square, polynomial(square, cosTail), 1);
  return select(isEven(quadrant), sine, cosine);
}

/// asin(a), or where `isLarge` asin(sqrt((1 - a) / 2)), which is acos(a) / 2.
Real reducedAsin(Real a, Mask isLarge) {
  Real square = select(isLarge, fma(a, -0.5, 0.5), a * a);
  return oddSeries(select(isLarge, sqrt(square), a), square, asinTail);
}

/// atan(ratio) for a ratio up to 1, or where `isInverted` atan(1 / ratio).
Real firstQuadrantAngle(Real ratio, Mask isInverted) {
  Real angle = oddSeries(ratio, ratio * ratio, atanTail);
  return select(isInverted, pi / 2 - angle, angle);
}

} // namespace

Real sin(Real x) {
  auto [r, quadrant] = reduceAngle(abs(x));
  return flipSign(sinInQuadrant(r, quadrant), topBit(quadrant, 1) ^ toBits(x));
}

Real cos(Real x) {
  auto [r, quadrant] = reduceAngle(abs(x));
  quadrant = quadrant + 1;
  return flipSign(sinInQuadrant(r, quadrant), topBit(quadrant, 1));
}

Real tan(Real x) {
  auto [r, quadrant] = reduceAngle(abs(x));
  // r cot(r) needs half the terms of tan(r), and odd quadrants divide anyway.
  Real square = r * r;
  Real rCotR = fma(square, polynomial(square, cotTail), 1);
  Mask even = isEven(quadrant);
  return flipSign(select(even, r, rCotR) / select(even, rCotR, r),
                  topBit(quadrant, 0) ^ toBits(x));
}

Real asin(Real x) {
  Real a = abs(x);
  Mask isLarge = a > 0.5;
  Real angle = reducedAsin(a, isLarge);
  return copySign(select(isLarge, fma(angle, -2, pi / 2), angle), x);
}

Real acos(Real x) {
  Real a = abs(x);
  Mask isLarge = a > 0.5;
  Real angle = copySign(reducedAsin(a, isLarge), x);
  Real nearestEnd = select(x < 0, x.constant(pi), 0);
  return select(isLarge, fma(angle, 2, nearestEnd), pi / 2 - angle);
}

Real atan(Real x) {
  Real a = abs(x);
  Mask isSteep = a > 1;
  return copySign(firstQuadrantAngle(select(isSteep, 1 / a, a), isSteep), x);
}

Real atan2(Real y, Real x) {
  Real rise = abs(y);
  Real run = abs(x);
  Mask isSteep = rise > run;
  Real ratio = select(isSteep, run, rise) / select(isSteep, rise, run);
  // 0 / 0 counts as 0, and inf / inf as 1.
  ratio = select(rise == run, select(run == 0, run, 1), ratio);
  Real angle = firstQuadrantAngle(ratio, isSteep);
  return copySign(select(isNegative(toBits(x)), pi - angle, angle), y);
}

} // namespace latten::formula
