//===- Exponential.cpp - exp, the hyperbolic functions and erf ------------===//

#include "Coefficients.h"
#include "Functions.h"

#include <numbers>

namespace latten::formula {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// An integer n as a float, and n plus some bias in the low bits of `biased`.
struct Exponent {
  Real n;
  Int biased;
};

/// Rounds x * factor without a conversion, which could be slow or poison.
Exponent nearestExponent(Real x, double factor, int bias) {
  double shift = x.roundingShift() + bias;
  Real shifted = fma(x, factor, shift);
  return {shifted - shift, toBits(shifted)};
}

Real powerOfTwo(Int biased) {
  return fromBits(biased << (biased.width() == 64 ? 52 : 23));
}

Real reduceByLn2(Real x, Real n) {
  llvm::ArrayRef<double> parts = x.pick(ln2Parts);
  return fma(n, -parts[1], fma(n, -parts[0], x));
}

Real reducedExpm1(Real r) { return fma(r * r, polynomial(r, expm1Tail), r); }

/// At the lower limit both factors of scaleInTwoSteps are zero, so exp(-1e9)
/// never takes the processor's slow path for underflow.
Real clampExpArgument(Real x) {
  return clamp(x, -2 * x.exponentBias() * ln2, x.pick(89.0, 710.0));
}

/// Multiplies by 2^n, which need not be representable; n has twice the bias.
Real scaleInTwoSteps(Real x, Int twiceBiased) {
  Int half = twiceBiased >> 1;
  return x * powerOfTwo(half) * powerOfTwo(twiceBiased - half);
}

/// Terms of the addition formulas for |x| = n log(2) + r. The first two are
/// halved, so that they stay finite as long as the result does.
struct HyperbolicTerms {
  Real halfSinhN, halfCoshN, sinhR, coshRMinusOne;
};

HyperbolicTerms hyperbolicTerms(Real magnitude) {
  Real x = atMost(magnitude, magnitude.pick(89.5, 710.6));
  auto [n, biased] = nearestExponent(x, log2e, x.exponentBias() - 2);
  Real r = reduceByLn2(x, n);
  Real growing = powerOfTwo(biased);
  // 2^-n / 4, kept from underflowing where it no longer matters.
  Real shrinking = fromBits((x.encode(1.0 / 16) + x.encode(1)) -
                            toBits(atMost(growing, 0x1p40)));

  llvm::SmallVector<double> even, odd;
  for (auto [degree, coefficient] : llvm::enumerate(x.pick(expm1Tail)))
    (degree % 2 ? odd : even).push_back(coefficient);
  Real square = r * r;
  return {growing - shrinking, growing + shrinking,
          fma(r * square, polynomial(square, odd), r),
          square * polynomial(square, even)};
}

/// Plus or minus erf(x). log(erfc(x)) is nearly a parabola, so one polynomial
/// covers every x, and the errors that it makes for large x vanish with
/// erfc(x).
Real erfThroughExp(Real x) {
  x = atMost(x, 6);
  Real logErfc = x * polynomial(x, erfExponent);
  auto [n, biased] = nearestExponent(logErfc, log2e, x.exponentBias());
  Real scale = powerOfTwo(biased);
  return fma(scale, reducedExpm1(fma(n, -ln2, logErfc)), scale - 1);
}

/// Unlike a plain ratio of polynomials, N / (N + Q^2) cannot exceed 1, and
/// cancels the rounding errors of N as it gets there.
Real rationalErf(Real x) {
  x = atMost(x, 4);
  Real numerator = oddSeries(x, x * x, erfNumerator);
  Real root = polynomial(x, erfRoot);
  return numerator / fma(root, root, numerator);
}

} // namespace

Real exp(Real x) {
  x = clampExpArgument(x);
  auto [n, biased] = nearestExponent(x, log2e, 2 * x.exponentBias());
  Real r = reduceByLn2(x, n);
  return scaleInTwoSteps(fma(fma(polynomial(r, expTail), r, 1), r, 1), biased);
}

Real preciseExp(DoubleWord x) {
  Real high = clampExpArgument(x.high);
  Real low = select(high == x.high, x.low, 0);
  auto [n, biased] = nearestExponent(high, log2e, 2 * high.exponentBias());
  llvm::ArrayRef<double> parts = high.pick(ln2Parts);
  Real rHigh = fma(n, -parts[0], high);
  Real rLow = fma(n, -parts[1], low);
  Real r = rHigh + rLow;
  // Summing from the small end keeps the error before the last rounding under
  // half an ULP.
  Real tail = fma(r * r, polynomial(r, expTail), rLow);
  return scaleInTwoSteps(1 + (rHigh + tail), biased);
}

Real expm1(Real x) {
  Real clamped = clamp(x, -40, x.pick(89.0, 710.0));
  auto [n, biased] = nearestExponent(clamped, log2e, x.exponentBias() - 1);
  // 2^n may overflow when the result does not, so compute half of the result.
  Real halfScale = powerOfTwo(biased);
  Real half =
      fma(halfScale, reducedExpm1(reduceByLn2(clamped, n)), halfScale - 0.5);
  return select(abs(x) < x.epsilon() / 2, x, half + half);
}

Real sinh(Real x) {
  Real magnitude = abs(x);
  HyperbolicTerms terms = hyperbolicTerms(magnitude);
  Real half = fma(terms.halfSinhN, terms.coshRMinusOne,
                  fma(terms.halfCoshN, terms.sinhR, terms.halfSinhN));
  return select(magnitude < x.epsilon(), x, copySign(half + half, x));
}

Real cosh(Real x) {
  HyperbolicTerms terms = hyperbolicTerms(abs(x));
  Real half = terms.halfCoshN + fma(terms.halfSinhN, terms.sinhR,
                                    terms.halfCoshN * terms.coshRMinusOne);
  return half + half;
}

Real tanh(Real x) {
  // With x = n log(2) / 2 + r, this is the addition formula for
  // tanh(n log(2) / 2) = (2^n - 1) / (2^n + 1). It cannot exceed 1.
  x = clamp(x, -20, 20);
  auto [n, biased] = nearestExponent(x, 2 * log2e, x.exponentBias());
  // One part of log(2) is enough: tanh flattens faster than the error grows.
  Real r = fma(n, -ln2 / 2, x);
  Real square = r * r;
  Real tanhR = r * fma(square, polynomial(square, tanhTail), 1);
  Real scale = powerOfTwo(biased);
  Real sum = scale + 1;
  Real difference = -(1 - scale); // -0 for n = 0, so that tanh(-0) is -0.
  return fma(sum, tanhR, difference) / fma(difference, tanhR, sum);
}

Real erf(Real x) {
  Real magnitude = abs(x);
  return copySign(
      x.isDouble() ? erfThroughExp(magnitude) : rationalErf(magnitude), x);
}

} // namespace latten::formula
