//===- Power.cpp - pow, rsqrt and fmod ------------------------------------===//

#include "Functions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace latten::formula {
namespace {

/// Subtracts a multiple of `divisor`, exactly, from each lane that is at least
/// that large. `fraction` is the fraction field of the normalized divisor.
Real shrinkRemainder(Real remainder, Real divisor, Int fraction) {
  // The divisor times a power of two that leaves the quotient representable.
  Real aligned =
      fromBits((toBits(remainder) & ~remainder.fractionMask()) | fraction);
  Real step = atLeast(divisor, aligned * (2 * divisor.epsilon()));
  Real rest = fma(-trunc(remainder / step), step, remainder);
  // The quotient may have been rounded up to an integer.
  rest = select(rest < 0, rest + step, rest);
  return select(remainder >= divisor, rest, remainder);
}

} // namespace

Real pow(Real x, Real y) {
  Real base = abs(x);
  // As a large even integer, an infinite y needs no cases of its own.
  y = clamp(y, -0x1p100, 0x1p100);
  DoubleWord logarithm = preciseLog(base);
  Real product = y * logarithm.high;
  Real error = fma(y, logarithm.low, fma(y, logarithm.high, -product));
  Real result = preciseExp({product, error});

  Real whole = trunc(y);
  Real half = y * 0.5;
  Mask isOdd = (whole == y) & (trunc(half) != half);
  result = select(isOdd, copySign(result, x), result);
  Mask isComplex = (x < 0) & (base < infinity) & (whole != y);
  result = select(isComplex, notANumber, result);
  return select((x == 1) | (y == 0), 1, result);
}

Real rsqrt(Real x) { return 1 / sqrt(x); }

Real fmod(Real x, Real y) {
  Emitter &emitter = *x.emitter;
  Real divisor = abs(y);
  Real normalized = select(divisor < y.smallestNormal(),
                           divisor * (1 / y.epsilon()), divisor);
  Int fraction = toBits(normalized) & y.fractionMask();
  Real dividend = select(divisor > 0, abs(x), notANumber);

  // One round is enough for quotients below 2^22 (f32) or 2^51 (f64).
  auto loop = scf::WhileOp::create(
      emitter, x.type(), dividend.value,
      [&](OpBuilder &, Location, ValueRange carried) {
        Real rest =
            shrinkRemainder({{&emitter, carried[0]}}, divisor, fraction);
        scf::ConditionOp::create(emitter, any(rest >= divisor), rest.value);
      },
      [&](OpBuilder &, Location, ValueRange carried) {
        scf::YieldOp::create(emitter, carried);
      });
  return copySign({{&emitter, loop.getResult(0)}}, x);
}

} // namespace latten::formula
