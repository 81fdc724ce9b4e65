//===- Logarithm.cpp - Logarithms and inverse hyperbolic functions --------===//
//
// The logarithms and the inverse hyperbolic functions, which share the
// reduction x = 2^exponent (1 + f) with 1 + f between sqrt(1/2) and sqrt(2).
//
//===----------------------------------------------------------------------===//

#include "Coefficients.h"
#include "Functions.h"

#include <numbers>

namespace latten::formula {
namespace {

constexpr double sqrtHalf = std::numbers::sqrt2 / 2;

struct Reduced {
  Real exponent, f;
};

/// The bits of `x`, offset so that the exponent field steps at sqrt(2).
Int centeredBits(Real x) {
  return toBits(x) + (x.encode(1) - x.encode(sqrtHalf));
}

/// roundingShift() plus the exponent field. AVX2 cannot convert an i64.
Real shiftedExponent(Real x, Int bits) {
  return fromBits((bits >> x.fractionBits()) | x.encode(x.roundingShift()));
}

/// Both results are finite, whatever `x` is.
Reduced reduce(Real x) {
  Mask isSubnormal = x < x.smallestNormal();
  Int bits = centeredBits(select(isSubnormal, x * (1 / x.epsilon()), x));
  double shift = x.roundingShift() + x.exponentBias();
  Real offset =
      select(isSubnormal, x.constant(shift + x.fractionBits()), shift);
  return {shiftedExponent(x, bits) - offset,
          fromBits((bits & x.fractionMask()) + x.encode(sqrtHalf)) - 1};
}

/// Reduces 1 + x without the rounding error of that sum, as
/// f = x / 2^exponent - (1 - 2^-exponent).
Reduced reduceOnePlus(Real x) {
  Int bits = centeredBits(x + 1);
  Int exponentField = (bits & ~x.fractionMask()) - x.encode(1);
  Real scaled = fromBits(toBits(x) - exponentField);
  // The factor of 4 keeps the largest exponents in range.
  Real fourOverScale = fromBits(x.encode(4) - exponentField);
  return {shiftedExponent(x, bits) - (x.roundingShift() + x.exponentBias()),
          scaled - fma(fourOverScale, -0.25, 1)};
}

/// log(1 + f) - f, as a product that the caller folds into an FMA.
std::pair<Real, Real> tailFactors(Real f) {
  if (!f.isDouble())
    return {f * f, polynomial(f, logTail)};
  // A division is cheaper than 13 more terms. With s = f / (2 + f),
  // log(1 + f) = 2 atanh(s) and 2s = f - sf.
  Real s = f / (f + 2);
  Real square = s * s;
  return {s, fma(square, polynomial(square, atanhTail), -f)};
}

Real naturalLog(Reduced x) {
  auto [a, b] = tailFactors(x.f);
  llvm::ArrayRef<double> ln2 = x.f.pick(ln2Parts);
  // log(2) happens to be within 0.04 ULP of an f32.
  if (!x.f.isDouble())
    return fma(x.exponent, ln2[0], fma(a, b, x.f));
  return fma(x.exponent, ln2[0], x.f + fma(a, b, x.exponent * ln2[1]));
}

/// Corrects a logarithm where x is infinite, NaN or at most `pole`.
Real withSpecialCases(Real result, Real x, double pole = 0) {
  result = select(x < infinity, result, x);
  result = select(x == pole, -infinity, result);
  return select(x < pole, notANumber, result);
}

/// log1p(small), or log(2 x) where x is so large that `small` may overflow.
Real log1pOrLogOfTwice(Real small, Real x) {
  Mask isLarge = x > 1 / x.epsilon();
  Reduced reduced = reduceOnePlus(select(isLarge, x, small));
  reduced.exponent = select(isLarge, reduced.exponent + 1, reduced.exponent);
  return select(x < infinity, naturalLog(reduced), x);
}

} // namespace

Real log(Real x) { return withSpecialCases(naturalLog(reduce(x)), x); }

Real log2(Real x) {
  auto [exponent, f] = reduce(x);
  auto [a, b] = tailFactors(f);
  return withSpecialCases(fma(fma(a, b, f), std::numbers::log2e, exponent), x);
}

Real log10(Real x) {
  auto [exponent, f] = reduce(x);
  auto [a, b] = tailFactors(f);
  // The low parts make the logarithms of powers of ten come out whole.
  llvm::ArrayRef<double> ofTwo = x.pick(log10Of2Parts);
  llvm::ArrayRef<double> ofE = x.pick(log10OfEParts);
  Real low = fma(a * b, ofE[0], fma(exponent, ofTwo[1], f * ofE[1]));
  return withSpecialCases(fma(exponent, ofTwo[0], fma(f, ofE[0], low)), x);
}

Real log1p(Real x) {
  return withSpecialCases(copySign(naturalLog(reduceOnePlus(x)), x), x, -1);
}

Real asinh(Real x) {
  Real a = abs(x);
  Real small = fma(a, a / (1 + sqrt(fma(a, a, 1))), a);
  return copySign(log1pOrLogOfTwice(small, a), x);
}

Real acosh(Real x) {
  Real excess = x - 1;
  Real small = excess + sqrt(fma(excess, excess, excess + excess));
  return select(x < 1, notANumber, log1pOrLogOfTwice(small, x));
}

Real atanh(Real x) {
  Real a = abs(x);
  Real result = 0.5 * naturalLog(reduceOnePlus((a + a) / (1 - a)));
  Real outside = select(a == 1, x.constant(infinity), notANumber);
  return copySign(select(a < 1, result, outside), x);
}

DoubleWord preciseLog(Real x) {
  auto [exponent, f] = reduce(x);

  // log(1 + f) = 2s + 2s^3 / 3 + s^5 P(s^2) for s = f / (2 + f). pow magnifies
  // errors up to 745 times, so the first two terms carry their rounding errors.
  Real reciprocal = 1 / (f + 2);
  Real s = f * reciprocal;
  Real twiceS = s + s;
  Real sLow = fma(-s, f, f - twiceS) * reciprocal;
  Real square = s * s;
  Real cube = square * s;
  Real cubeLow = fma(fma(s, s, -square), s, fma(square, s, -cube));

  llvm::ArrayRef<double> twoThirds = x.pick(twoThirdsParts);
  Real series = fma(cube, twoThirds[0], twiceS);
  Real low = fma(cube, twoThirds[0], twiceS - series);
  low = fma(cubeLow, twoThirds[0], low);
  // sLow enters through the derivative, 2 / (1 - s^2).
  low = fma(sLow, polynomial(square, llvm::ArrayRef<double>{2, 2, 2}), low);
  low =
      fma(cube, fma(square, polynomial(square, preciseAtanhTail), twoThirds[1]),
          low);

  llvm::ArrayRef<double> ln2 = x.pick(shortLn2Parts);
  Real sum = fma(exponent, ln2[0], series);
  low = fma(exponent, ln2[1], low) + (fma(exponent, ln2[0], -sum) + series);
  Real high = sum + low;
  return {select(x == 0, -infinity, select(x < infinity, high, x)),
          (sum - high) + low};
}

} // namespace latten::formula
