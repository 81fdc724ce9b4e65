//===- Formula.cpp - The ops behind each operator -------------------------===//

#include "Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <bit>

using namespace mlir;

namespace latten::formula {
namespace {

template <typename OpTy, typename T, typename... Rest>
T emit(T first, Rest... rest) {
  first.value = OpTy::create(*first.emitter, first.value, rest.value...);
  return first;
}

template <typename OpTy, typename T>
T emitBinary(Operand<T> a, Operand<T> b) {
  return emit<OpTy>(a.like(b), b.like(a));
}

Mask compare(arith::CmpFPredicate predicate, Real a, RealOperand b) {
  return {{a.emitter, arith::CmpFOp::create(*a.emitter, predicate, a.value,
                                            b.like(a).value)}};
}

Mask compareToZero(arith::CmpIPredicate predicate, Int x) {
  return {{x.emitter, arith::CmpIOp::create(*x.emitter, predicate, x.value,
                                            x.constant(0).value)}};
}

Lanes bitcast(Lanes x, Type element) {
  auto vectorType = dyn_cast<VectorType>(x.type());
  Type type = vectorType ? vectorType.clone(element) : element;
  return {x.emitter, arith::BitcastOp::create(*x.emitter, type, x.value)};
}

} // namespace

Value Emitter::constant(Type type, TypedAttr value) {
  Value &known = constants[{type, value}];
  if (known)
    return known;
  if (value.getType() != type)
    value = DenseElementsAttr::get(cast<VectorType>(type), Attribute(value));
  InsertionGuard guard(*this);
  setInsertionPointToStart(&entry);
  known = arith::ConstantOp::create(*this, value);
  return known;
}

unsigned Lanes::width() const {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

Int Int::constant(int64_t literal) const {
  auto attribute = IntegerAttr::get(getElementTypeOrSelf(value),
                                    APInt(64, literal).trunc(width()));
  return {{emitter, emitter->constant(type(), attribute)}};
}

Real Real::constant(double literal) const {
  auto attribute = FloatAttr::get(getElementTypeOrSelf(value), literal);
  return {{emitter, emitter->constant(type(), attribute)}};
}

int64_t Real::encode(double literal) const {
  return isDouble() ? std::bit_cast<int64_t>(literal)
                    : std::bit_cast<int32_t>(static_cast<float>(literal));
}

Real operator-(Real x) { return emit<arith::NegFOp>(x); }
Real operator+(RealOperand a, RealOperand b) {
  return emitBinary<arith::AddFOp>(a, b);
}
Real operator-(RealOperand a, RealOperand b) {
  return emitBinary<arith::SubFOp>(a, b);
}
Real operator*(RealOperand a, RealOperand b) {
  return emitBinary<arith::MulFOp>(a, b);
}
Real operator/(RealOperand a, RealOperand b) {
  return emitBinary<arith::DivFOp>(a, b);
}
Real fma(RealOperand a, RealOperand b, RealOperand c) {
  RealOperand typed = a.orElse(b).orElse(c);
  return emit<math::FmaOp>(a.like(typed), b.like(typed), c.like(typed));
}
Real abs(Real x) { return emit<math::AbsFOp>(x); }
Real sqrt(Real x) { return emit<math::SqrtOp>(x); }
Real trunc(Real x) { return emit<math::TruncOp>(x); }
Real copySign(Real magnitude, Real sign) {
  return emit<math::CopySignOp>(magnitude, sign);
}
Real select(Mask condition, RealOperand a, RealOperand b) {
  return {emit<arith::SelectOp, Lanes>(condition, a.like(b), b.like(a))};
}

Real atLeast(Real x, RealOperand low) { return select(x < low, low, x); }
Real atMost(Real x, RealOperand high) { return select(x > high, high, x); }
Real clamp(Real x, double low, double high) {
  return atMost(atLeast(x, low), high);
}

Mask operator<(Real a, RealOperand b) {
  return compare(arith::CmpFPredicate::OLT, a, b);
}
Mask operator>(Real a, RealOperand b) {
  return compare(arith::CmpFPredicate::OGT, a, b);
}
Mask operator>=(Real a, RealOperand b) {
  return compare(arith::CmpFPredicate::OGE, a, b);
}
Mask operator==(Real a, RealOperand b) {
  return compare(arith::CmpFPredicate::OEQ, a, b);
}
Mask operator!=(Real a, RealOperand b) {
  return compare(arith::CmpFPredicate::UNE, a, b);
}

Mask operator&(Mask a, Mask b) { return emit<arith::AndIOp>(a, b); }
Mask operator|(Mask a, Mask b) { return emit<arith::OrIOp>(a, b); }
Value any(Mask mask) {
  if (!isa<VectorType>(mask.type()))
    return mask.value;
  return vector::ReductionOp::create(*mask.emitter, vector::CombiningKind::OR,
                                     mask.value);
}

Int operator+(IntOperand a, IntOperand b) {
  return emitBinary<arith::AddIOp>(a, b);
}
Int operator-(IntOperand a, IntOperand b) {
  return emitBinary<arith::SubIOp>(a, b);
}
Int operator*(IntOperand a, IntOperand b) {
  return emitBinary<arith::MulIOp>(a, b);
}
Int operator&(IntOperand a, IntOperand b) {
  return emitBinary<arith::AndIOp>(a, b);
}
Int operator|(IntOperand a, IntOperand b) {
  return emitBinary<arith::OrIOp>(a, b);
}
Int operator^(IntOperand a, IntOperand b) {
  return emitBinary<arith::XOrIOp>(a, b);
}
Int operator<<(IntOperand a, IntOperand b) {
  return emitBinary<arith::ShLIOp>(a, b);
}
Int operator>>(IntOperand a, IntOperand b) {
  return emitBinary<arith::ShRUIOp>(a, b);
}
Mask isNegative(Int x) { return compareToZero(arith::CmpIPredicate::slt, x); }
Mask isEven(Int x) { return compareToZero(arith::CmpIPredicate::eq, x & 1); }

Int toBits(Real x) {
  return {bitcast(x, x.emitter->getIntegerType(x.width()))};
}
Real fromBits(Int bits) {
  return {bitcast(bits, bits.width() == 64 ? bits.emitter->getF64Type()
                                           : bits.emitter->getF32Type())};
}

Real polynomial(Real x, ArrayRef<double> coefficients) {
  // A long chain of dependent FMAs stalls, so there the high terms go in pairs.
  // The low terms, which decide the rounding error, never do.
  constexpr size_t longChain = 12;
  constexpr size_t lowTerms = 3;
  size_t left = coefficients.size() - 1;
  Real sum = x.constant(coefficients[left]);
  if (left >= longChain) {
    Real square = x * x;
    for (; left >= lowTerms + 2; left -= 2)
      sum = fma(sum, square,
                fma(x, coefficients[left - 1], coefficients[left - 2]));
  }
  for (double coefficient : llvm::reverse(coefficients.take_front(left)))
    sum = fma(sum, x, coefficient);
  return sum;
}
Real polynomial(Real x, Table coefficients) {
  return polynomial(x, x.pick(coefficients));
}
Real oddSeries(Real x, Real square, Table tail) {
  return fma(x * square, polynomial(square, tail), x);
}

} // namespace latten::formula
