// The circular functions and their inverses.

#include "AngleReduction.h"
#include "Coefficients.h"
#include "Functions.h"

#include <numbers>

namespace latten::formula {
namespace {

using std::numbers::pi;

/// x + x^3 P(x^2)
Real oddSeries(Real x, Real square, Table tail) {
  return fma(x * square, polynomial(square, tail), x);
}

/// sin(n pi + offset). One polynomial spans half a period, so no lane has to
/// choose between a sine and a cosine.
Real sinNearZero(Real offset, Int sign) {
  return flipSign(oddSeries(offset, offset * offset, sinTail), sign);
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
  auto [offset, parity] = reduceAngle(abs(x), AngleGrid::SineZeros);
  return sinNearZero(offset, parity ^ signBit(x));
}

Real cos(Real x) {
  auto [offset, parity] = reduceAngle(abs(x), AngleGrid::CosineZeros);
  return sinNearZero(offset, parity);
}

Real tan(Real x) {
  auto [r, parity] = reduceAngle(abs(x), AngleGrid::QuarterTurns);
  // r cot(r) needs half the terms of tan(r), and odd quadrants divide anyway.
  Real square = r * r;
  Real rCotR = fma(square, polynomial(square, cotTail), 1);
  Mask isOdd = isNegative(parity);
  return flipSign(select(isOdd, rCotR, r) / select(isOdd, r, rCotR),
                  parity ^ signBit(x));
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
