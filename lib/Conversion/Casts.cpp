//===- Casts.cpp - Conversions between element types ----------------------===//
//
// Every cast rounds at most once. Those to a half type go through float32,
// rounded to odd, which leaves the second rounding what one alone would give.
//
//===----------------------------------------------------------------------===//

#include "ElementBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace latten;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

static Type getFloat16Like(Value value) {
  Type element = Float16Type::get(value.getContext());
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

static Value widenHalf(ElementBuilder half, Value bits) {
  ElementBuilder real = half.as(DType::Float32);
  if (half.getDType() == DType::Float16)
    return real.convert<arith::ExtFOp>(
        half.op<arith::BitcastOp>(getFloat16Like(bits), bits));
  ElementBuilder word = half.as(DType::UInt32);
  return real.bitcast(word.op<arith::ShLIOp>(word.convert<arith::ExtUIOp>(bits),
                                             word.constant(16)));
}

static Value narrowToHalf(ElementBuilder half, Value value) {
  if (half.getDType() == DType::Float16)
    return half.bitcast(half.op<arith::TruncFOp>(getFloat16Like(value), value));
  ElementBuilder word = half.as(DType::UInt32);
  Value bits = word.bitcast(value);
  Value shift = word.constant(16);
  Value isOdd = word.op<arith::AndIOp>(word.op<arith::ShRUIOp>(bits, shift),
                                       word.constant(1));
  Value rounded = word.op<arith::AddIOp>(
      bits, word.op<arith::AddIOp>(isOdd, word.constant(0x7FFF)));
  Value quiet = word.op<arith::OrIOp>(bits, word.constant(0x400000));
  return half.convert<arith::TruncIOp>(word.op<arith::ShRUIOp>(
      word.select(word.isNaN(value), quiet, rounded), shift));
}

/// Narrows float64 to float32, choosing the odd neighbour if it is inexact.
static Value narrowToOdd(ElementBuilder wide, Value value) {
  ElementBuilder narrow = wide.as(DType::Float32);
  ElementBuilder word = wide.as(DType::UInt32);
  Value nearest = narrow.convert<arith::TruncFOp>(value);
  Value exact = wide.op<math::AbsFOp>(value);
  Value rounded = wide.op<math::AbsFOp>(wide.convert<arith::ExtFOp>(nearest));
  auto flag = [&](CmpFPredicate predicate) {
    return word.convert<arith::ExtUIOp>(
        wide.compare(predicate, rounded, exact));
  };
  Value truncated =
      word.op<arith::SubIOp>(word.bitcast(nearest), flag(CmpFPredicate::OGT));
  return narrow.bitcast(
      word.op<arith::OrIOp>(truncated, flag(CmpFPredicate::ONE)));
}

/// Folds the bits of a 64-bit integer that float64 might drop into one sticky
/// bit that it keeps.
static Value foldLowBits(ElementBuilder e, Value value) {
  Value low = e.constant(0xFFF);
  Value isLarge =
      e.compare(CmpIPredicate::ugt,
                isSignedInteger(e.getDType())
                    ? e.op<arith::AddIOp>(value, e.constant(int64_t(1) << 52))
                    : value,
                e.constant(int64_t(1) << 53));
  Value carry = e.op<arith::AddIOp>(e.op<arith::AndIOp>(value, low), low);
  Value folded = e.op<arith::AndIOp>(e.op<arith::OrIOp>(value, carry),
                                     e.constant(~int64_t(0xFFF)));
  return e.select(isLarge, folded, value);
}

static Value saturate(ElementBuilder real, ElementBuilder integer,
                      Value value) {
  bool isSigned = isSignedInteger(integer.getDType());
  double limit = std::ldexp(
      1.0, static_cast<int>(8 * sizeOf(integer.getDType()) - isSigned));
  Value lowest = real.constant(isSigned ? -limit : 0.0);
  Value isHigh = real.compare(CmpFPredicate::OGE, value, real.constant(limit));
  // Converting anything out of range would give poison.
  Value safe =
      real.select(real.compare(CmpFPredicate::OLT, value, real.constant(limit)),
                  value, real.constant(0));
  safe =
      real.select(real.compare(CmpFPredicate::OGT, safe, lowest), safe, lowest);
  Value truncated = isSigned ? integer.convert<arith::FPToSIOp>(safe)
                             : integer.convert<arith::FPToUIOp>(safe);
  return integer.select(isHigh, integer.constant(INFINITY), truncated);
}

Value latten::emitCast(ImplicitLocOpBuilder &builder, Value value, DType from,
                       DType to) {
  ElementBuilder source(builder, from, value);
  ElementBuilder target = source.as(to);
  if (from == to)
    return value;
  if (isHalf(from))
    return emitCast(builder, widenHalf(source, value), DType::Float32, to);
  if (to == DType::Bool)
    return isFloat(from)
               ? source.compare(CmpFPredicate::UNE, value, source.constant(0))
               : source.compare(CmpIPredicate::ne, value, source.constant(0));
  if (from == DType::Bool)
    return target.select(value, target.constant(1), target.constant(0));

  if (isHalf(to)) {
    if (from == DType::Float32 || sizeOf(from) < 4)
      return narrowToHalf(target, source.cast(value, DType::Float32));
    if (isInteger(from) && sizeOf(from) == 8)
      value = foldLowBits(source, value);
    return narrowToHalf(target,
                        narrowToOdd(source.as(DType::Float64),
                                    source.cast(value, DType::Float64)));
  }

  bool widens = sizeOf(to) > sizeOf(from);
  if (isFloat(from)) {
    if (!isFloat(to))
      return saturate(source, target, value);
    return widens ? target.convert<arith::ExtFOp>(value)
                  : target.convert<arith::TruncFOp>(value);
  }
  if (isFloat(to))
    return isSignedInteger(from) ? target.convert<arith::SIToFPOp>(value)
                                 : target.convert<arith::UIToFPOp>(value);
  if (sizeOf(to) == sizeOf(from))
    return value;
  if (!widens)
    return target.convert<arith::TruncIOp>(value);
  return isSignedInteger(from) ? target.convert<arith::ExtSIOp>(value)
                               : target.convert<arith::ExtUIOp>(value);
}
