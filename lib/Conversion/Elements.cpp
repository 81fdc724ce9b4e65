//===- Elements.cpp - Pointwise primitives on registers -------------------===//

#include "latten/Conversion/Elements.h"
#include "ElementBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace latten;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

Type latten::getRegisterType(MLIRContext *context, DType type, int64_t lanes) {
  Type element;
  if (type == DType::Float32)
    element = Float32Type::get(context);
  else if (type == DType::Float64)
    element = Float64Type::get(context);
  else
    element =
        IntegerType::get(context, type == DType::Bool ? 1 : 8 * sizeOf(type));
  return lanes ? VectorType::get(lanes, element) : element;
}

Value latten::emitConstant(ImplicitLocOpBuilder &builder, DType type,
                           uint64_t bits, int64_t lanes) {
  Type element = getRegisterType(builder.getContext(), type);
  APInt integer(element.getIntOrFloatBitWidth(), bits, /*isSigned=*/false,
                /*implicitTrunc=*/true);
  TypedAttr value;
  if (auto real = dyn_cast<FloatType>(element))
    value = FloatAttr::get(real, APFloat(real.getFloatSemantics(), integer));
  else
    value = IntegerAttr::get(element, integer);
  if (lanes)
    value = DenseElementsAttr::get(VectorType::get(lanes, element), value);
  return arith::ConstantOp::create(builder, value);
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

/// Python's `divmod`. The quotient comes from the exact remainder, since
/// `floor(a / b)` is off by one when the division rounds up to an integer.
static Value emitFloatDivMod(ElementBuilder &e, Value a, Value b,
                             bool wantQuotient) {
  Value zero = e.constant(0);
  Value rest = e.op<arith::RemFOp>(a, b);
  Value wraps = e.op<arith::AndIOp>(
      e.compare(CmpFPredicate::ONE, rest, zero),
      e.op<arith::XOrIOp>(e.isNegative(rest), e.isNegative(b)));
  if (!wantQuotient)
    return e.op<math::CopySignOp>(
        e.select(wraps, e.op<arith::AddFOp>(rest, b), rest), b);

  Value plain = e.op<arith::DivFOp>(a, b);
  Value whole = e.op<math::RoundEvenOp>(
      e.op<arith::DivFOp>(e.op<arith::SubFOp>(a, rest), b));
  whole = e.select(wraps, e.op<arith::SubFOp>(whole, e.constant(1)), whole);
  // No remainder exists for an infinite dividend or a zero divisor.
  return e.select(e.isNaN(rest), plain, e.op<math::CopySignOp>(whole, plain));
}

static Value emitHypot(ElementBuilder &e, Value a, Value b) {
  a = e.op<math::AbsFOp>(a);
  b = e.op<math::AbsFOp>(b);
  // Scaling by a power of two is exact, and keeps the squares in range.
  bool isDouble = e.getDType() == DType::Float64;
  double limit = std::ldexp(1.0, isDouble ? 500 : 50);
  double factor = std::ldexp(1.0, isDouble ? 600 : 90);
  Value larger = e.select(e.compare(CmpFPredicate::OGT, a, b), a, b);
  Value isHuge = e.compare(CmpFPredicate::OGT, larger, e.constant(limit));
  Value isTiny = e.compare(CmpFPredicate::OLT, larger, e.constant(1 / limit));
  auto scale = [&](Value value, double ifHuge) {
    Value ifNotHuge = e.select(isTiny, e.constant(1 / ifHuge), e.constant(1));
    return e.op<arith::MulFOp>(value,
                               e.select(isHuge, e.constant(ifHuge), ifNotHuge));
  };
  Value x = scale(a, 1 / factor);
  Value y = scale(b, 1 / factor);
  Value length =
      e.op<math::SqrtOp>(e.op<math::FmaOp>(x, x, e.op<arith::MulFOp>(y, y)));
  Value infinity = e.constant(INFINITY);
  Value isInfinite =
      e.op<arith::OrIOp>(e.compare(CmpFPredicate::OEQ, a, infinity),
                         e.compare(CmpFPredicate::OEQ, b, infinity));
  return e.select(isInfinite, infinity, scale(length, factor));
}

/// Steps the bits of `from`, so it works on half types without widening them.
static Value emitNextAfter(ElementBuilder &e, Value from, Value toward) {
  DType type = e.getDType();
  ElementBuilder real = e.as(computeType(type));
  ElementBuilder word = e.as(integerType(sizeOf(type), false));
  Value a = e.cast(from, computeType(type));
  Value b = e.cast(toward, computeType(type));
  Value rises = real.compare(CmpFPredicate::OLT, a, b);
  Value shrinks = real.compare(CmpIPredicate::eq, rises, real.isNegative(a));
  Value stepped = word.op<arith::AddIOp>(
      word.bitcast(from),
      word.select(shrinks, word.constant(-1), word.constant(1)));
  uint64_t sign = uint64_t(1) << (8 * sizeOf(type) - 1);
  Value smallest =
      word.select(rises, word.constant(1), word.constant(sign | 1));
  Value result = e.bitcast(
      word.select(real.compare(CmpFPredicate::OEQ, a, real.constant(0)),
                  smallest, stepped));
  result = e.select(real.compare(CmpFPredicate::UEQ, a, b), toward, result);
  return e.select(real.isNaN(a), from, result);
}

static Value emitFloat(ElementBuilder &e, OpKind kind, ValueRange operands) {
  std::string_view upstream = getOpInfo(kind).floatOp;
  if (!upstream.empty())
    return e.opNamed(upstream, operands);

  Value a = operands.front();
  Value b = operands.back();
  switch (kind) {
  case OpKind::Fma:
    return e.op<math::FmaOp>(a, operands[1], b);
  case OpKind::Sigmoid: {
    // exp(-|x|) cannot overflow, and keeps the tiny results of a negative x.
    Value one = e.constant(1);
    Value decay = e.op<math::ExpOp>(e.op<math::CopySignOp>(a, e.constant(-1)));
    return e.op<arith::DivFOp>(e.select(e.isNegative(a), decay, one),
                               e.op<arith::AddFOp>(one, decay));
  }
  case OpKind::Maximum:
  case OpKind::Minimum: {
    // The inner select is one x86 instruction, which passes on a NaN in `a`.
    auto order =
        kind == OpKind::Maximum ? CmpFPredicate::OGT : CmpFPredicate::OLT;
    return e.select(e.isNaN(b), b, e.select(e.compare(order, b, a), b, a));
  }
  case OpKind::FloorDiv:
  case OpKind::Rem:
    return emitFloatDivMod(e, a, b, kind == OpKind::FloorDiv);
  case OpKind::Hypot:
    return emitHypot(e, a, b);
  case OpKind::Eq:
    return e.compare(CmpFPredicate::OEQ, a, b);
  case OpKind::Ne:
    return e.compare(CmpFPredicate::UNE, a, b);
  case OpKind::Lt:
    return e.compare(CmpFPredicate::OLT, a, b);
  case OpKind::Le:
    return e.compare(CmpFPredicate::OLE, a, b);
  default:
    llvm_unreachable("not a pointwise op on floats");
  }
}

//===----------------------------------------------------------------------===//
// Integers and bool
//===----------------------------------------------------------------------===//

static Value emitIntegerDivMod(ElementBuilder &e, Value a, Value b,
                               bool wantQuotient) {
  bool isSigned = isSignedInteger(e.getDType());
  Value zero = e.constant(0);
  Value one = e.constant(1);
  // The hardware traps on a divisor of 0, and on the lowest value over -1.
  // Negating both operands avoids the second, and wraps as it should.
  Value byZero = e.compare(CmpIPredicate::eq, b, zero);
  b = e.select(byZero, one, b);
  a = e.select(byZero, zero, a);
  if (isSigned) {
    Value byMinusOne = e.compare(CmpIPredicate::eq, b, e.constant(-1));
    a = e.select(byMinusOne, e.op<arith::SubIOp>(zero, a), a);
    b = e.select(byMinusOne, one, b);
  }

  Value quotient;
  if (sizeOf(e.getDType()) < 8) {
    // Vector units divide only floats. With twice the bits, that is exact.
    ElementBuilder real =
        e.as(sizeOf(e.getDType()) == 4 ? DType::Float64 : DType::Float32);
    Value ratio = real.op<arith::DivFOp>(e.cast(a, real.getDType()),
                                         e.cast(b, real.getDType()));
    quotient = isSigned ? e.convert<arith::FPToSIOp>(ratio)
                        : e.convert<arith::FPToUIOp>(ratio);
  } else {
    quotient =
        isSigned ? e.op<arith::DivSIOp>(a, b) : e.op<arith::DivUIOp>(a, b);
  }
  Value rest = e.op<arith::SubIOp>(a, e.op<arith::MulIOp>(quotient, b));
  if (!isSigned)
    return wantQuotient ? quotient : rest;
  Value wraps = e.op<arith::AndIOp>(e.compare(CmpIPredicate::ne, rest, zero),
                                    e.isNegative(e.op<arith::XOrIOp>(rest, b)));
  return wantQuotient
             ? e.select(wraps, e.op<arith::SubIOp>(quotient, one), quotient)
             : e.select(wraps, e.op<arith::AddIOp>(rest, b), rest);
}

static Value emitIntegerPow(ElementBuilder &e, Value base, Value exponent) {
  int64_t width = 8 * sizeOf(e.getDType());
  Value zero = e.constant(0);
  Value one = e.constant(1);
  Value result = one;
  Value square = base;
  for (int64_t bit = 0; bit < width; ++bit) {
    Value mask = e.constant(uint64_t(1) << bit);
    Value isSet =
        e.compare(CmpIPredicate::ne, e.op<arith::AndIOp>(exponent, mask), zero);
    result = e.select(isSet, e.op<arith::MulIOp>(result, square), result);
    square = e.op<arith::MulIOp>(square, square);
  }
  if (!isSignedInteger(e.getDType()))
    return result;
  // Only 1 and -1 have a reciprocal that does not truncate to 0.
  Value isUnit =
      e.op<arith::OrIOp>(e.compare(CmpIPredicate::eq, base, one),
                         e.compare(CmpIPredicate::eq, base, e.constant(-1)));
  return e.select(e.isNegative(exponent), e.select(isUnit, result, zero),
                  result);
}

static Value emitShift(ElementBuilder &e, OpKind kind, Value a, Value count) {
  Value most = e.constant(8 * sizeOf(e.getDType()) - 1);
  Value limited = e.op<arith::MinUIOp>(count, most);
  if (kind == OpKind::Shr && isSignedInteger(e.getDType()))
    return e.op<arith::ShRSIOp>(a, limited);
  Value shifted = kind == OpKind::Shl ? e.op<arith::ShLIOp>(a, limited)
                                      : e.op<arith::ShRUIOp>(a, limited);
  return e.select(e.compare(CmpIPredicate::ugt, count, most), e.constant(0),
                  shifted);
}

/// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as
/// easy as 1, 2, 3"). It needs no multiplier, so it vectorizes everywhere.
static Value emitThreefry(ElementBuilder &e, Value counter, Value key) {
  ElementBuilder w = e.as(DType::UInt32);
  auto add = [&](Value a, Value b) { return w.op<arith::AddIOp>(a, b); };
  auto half = [&](Value word, int index) {
    return e.cast(e.op<arith::ShRUIOp>(word, e.constant(32 * index)),
                  DType::UInt32);
  };
  std::array<Value, 3> keys = {half(key, 0), half(key, 1)};
  keys[2] = w.op<arith::XOrIOp>(w.op<arith::XOrIOp>(keys[0], keys[1]),
                                w.constant(0x1BD11BDA));
  Value low = add(half(counter, 0), keys[0]);
  Value high = add(half(counter, 1), keys[1]);
  constexpr int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  for (int round = 0; round < 20; ++round) {
    int rotation = rotations[round % 8];
    low = add(low, high);
    high = w.op<arith::OrIOp>(
        w.op<arith::ShLIOp>(high, w.constant(rotation)),
        w.op<arith::ShRUIOp>(high, w.constant(32 - rotation)));
    high = w.op<arith::XOrIOp>(high, low);
    if (round % 4 != 3)
      continue;
    int injection = round / 4 + 1;
    low = add(low, keys[injection % 3]);
    high = add(high, add(keys[(injection + 1) % 3], w.constant(injection)));
  }
  return e.op<arith::OrIOp>(
      w.cast(low, DType::UInt64),
      e.op<arith::ShLIOp>(w.cast(high, DType::UInt64), e.constant(32)));
}

static Value emitInteger(ElementBuilder &e, OpKind kind, ValueRange operands) {
  Value a = operands.front();
  Value b = operands.back();
  bool isSigned = isSignedInteger(e.getDType());
  switch (kind) {
  case OpKind::Floor:
  case OpKind::Ceil:
  case OpKind::Trunc:
  case OpKind::Round:
    return a;
  case OpKind::Neg:
    return e.op<arith::SubIOp>(e.constant(0), a);
  case OpKind::Abs:
    return isSigned ? e.op<arith::MaxSIOp>(a, emitInteger(e, OpKind::Neg, a))
                    : a;
  case OpKind::Not:
    return e.op<arith::XOrIOp>(a, e.constant(-1));
  case OpKind::Add:
    return e.op<arith::AddIOp>(a, b);
  case OpKind::Sub:
    return e.op<arith::SubIOp>(a, b);
  case OpKind::Mul:
    return e.op<arith::MulIOp>(a, b);
  case OpKind::Fma:
    return e.op<arith::AddIOp>(e.op<arith::MulIOp>(a, operands[1]), b);
  case OpKind::FloorDiv:
  case OpKind::Rem:
    return emitIntegerDivMod(e, a, b, kind == OpKind::FloorDiv);
  case OpKind::Pow:
    return emitIntegerPow(e, a, b);
  case OpKind::Maximum:
    return isSigned ? e.op<arith::MaxSIOp>(a, b) : e.op<arith::MaxUIOp>(a, b);
  case OpKind::Minimum:
    return isSigned ? e.op<arith::MinSIOp>(a, b) : e.op<arith::MinUIOp>(a, b);
  case OpKind::And:
    return e.op<arith::AndIOp>(a, b);
  case OpKind::Or:
    return e.op<arith::OrIOp>(a, b);
  case OpKind::Xor:
    return e.op<arith::XOrIOp>(a, b);
  case OpKind::Shl:
  case OpKind::Shr:
    return emitShift(e, kind, a, b);
  case OpKind::RandomBits:
    return emitThreefry(e, a, b);
  case OpKind::Eq:
    return e.compare(CmpIPredicate::eq, a, b);
  case OpKind::Ne:
    return e.compare(CmpIPredicate::ne, a, b);
  case OpKind::Lt:
    return e.compare(isSigned ? CmpIPredicate::slt : CmpIPredicate::ult, a, b);
  case OpKind::Le:
    return e.compare(isSigned ? CmpIPredicate::sle : CmpIPredicate::ule, a, b);
  default:
    llvm_unreachable("not a pointwise op on integers");
  }
}

Value latten::emitPointwise(ImplicitLocOpBuilder &builder, OpKind kind,
                            DType operandType, DType resultType,
                            ValueRange operands) {
  ElementBuilder e(builder, operandType, operands.back());
  switch (kind) {
  case OpKind::Copy:
    return operands[0];
  case OpKind::Select:
    return e.select(operands[0], operands[1], operands[2]);
  case OpKind::Cast:
    return e.cast(operands[0], resultType);
  case OpKind::Bitcast:
    return e.as(resultType).bitcast(operands[0]);
  case OpKind::NextAfter:
    return emitNextAfter(e, operands[0], operands[1]);
  default:
    break;
  }
  if (!isFloat(operandType))
    return emitInteger(e, kind, operands);

  ElementBuilder wide = e.as(computeType(operandType));
  SmallVector<Value, 3> widened;
  for (Value operand : operands)
    widened.push_back(e.cast(operand, wide.getDType()));
  Value result = emitFloat(wide, kind, widened);
  return isHalf(resultType) ? wide.cast(result, resultType) : result;
}
