//===- Formula.h - Arithmetic that emits IR ---------------------*- C++ -*-===//
//
// Typed wrappers over SSA values whose operators emit IR, so that an algorithm
// reads like a formula and serves any precision and vector length.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_MATH_FORMULA_H
#define LATTEN_CONVERSION_MATH_FORMULA_H

#include "mlir/IR/Builders.h"

#include <cstdint>
#include <limits>

namespace latten::formula {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Builds ops in one function, whose entry block holds each constant once.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  Emitter(mlir::Location loc, mlir::Block &entry)
      : ImplicitLocOpBuilder(loc, &entry, entry.begin()), entry(entry) {}

  /// A constant of `type`, splatted if `value` is a scalar and `type` is not.
  mlir::Value constant(mlir::Type type, mlir::TypedAttr value);

private:
  mlir::Block &entry;
  llvm::DenseMap<std::pair<mlir::Type, mlir::Attribute>, mlir::Value> constants;
};

/// Numbers that depend on the precision.
struct Table {
  llvm::ArrayRef<double> f32, f64;
};

/// A scalar or a vector, with the emitter that operations on it go to.
struct Lanes {
  Emitter *emitter = nullptr;
  mlir::Value value;

  mlir::Type type() const { return value.getType(); }
  unsigned width() const;
};

struct Mask : Lanes {};

struct Int : Lanes {
  using Literal = int64_t;
  Int constant(int64_t literal) const;
};

struct Real : Lanes {
  using Literal = double;
  Real constant(double literal) const;

  bool isDouble() const { return width() == 64; }
  template <typename T>
  T pick(T f32, T f64) const {
    return isDouble() ? f64 : f32;
  }
  llvm::ArrayRef<double> pick(Table table) const {
    return pick(table.f32, table.f64);
  }

  int fractionBits() const { return pick(23, 52); }
  int exponentBias() const { return pick(127, 1023); }
  int64_t fractionMask() const { return (int64_t{1} << fractionBits()) - 1; }
  double smallestNormal() const { return pick(0x1p-126, 0x1p-1022); }
  double epsilon() const { return pick(0x1p-23, 0x1p-52); }
  /// Adding this rounds to an integer, and leaves it in the sum's low bits.
  double roundingShift() const { return 1.5 / epsilon(); }
  /// The bit pattern that `literal` has in this precision.
  int64_t encode(double literal) const;
};

/// A value, or a literal that takes the type of the operand next to it.
template <typename T>
class Operand {
public:
  Operand(T lanes) : lanes(lanes) {}
  Operand(typename T::Literal literal) : literal(literal) {}

  /// This operand if it has a type, and otherwise `other`.
  Operand orElse(Operand other) const { return lanes.value ? *this : other; }
  T like(Operand other) const {
    return lanes.value ? lanes : other.lanes.constant(literal);
  }

private:
  T lanes;
  typename T::Literal literal = 0;
};

using RealOperand = Operand<Real>;
using IntOperand = Operand<Int>;

Real operator-(Real x);
Real operator+(RealOperand a, RealOperand b);
Real operator-(RealOperand a, RealOperand b);
Real operator*(RealOperand a, RealOperand b);
Real operator/(RealOperand a, RealOperand b);
Real fma(RealOperand a, RealOperand b, RealOperand c);
Real abs(Real x);
Real sqrt(Real x);
Real trunc(Real x);
Real copySign(Real magnitude, Real sign);
Real select(Mask condition, RealOperand a, RealOperand b);

// These keep a NaN in `x`, and each bound is one x86 instruction.
Real atLeast(Real x, RealOperand low);
Real atMost(Real x, RealOperand high);
Real clamp(Real x, double low, double high);

// As in C++, only != holds for a NaN.
Mask operator<(Real a, RealOperand b);
Mask operator>(Real a, RealOperand b);
Mask operator>=(Real a, RealOperand b);
Mask operator==(Real a, RealOperand b);
Mask operator!=(Real a, RealOperand b);

Mask operator&(Mask a, Mask b);
Mask operator|(Mask a, Mask b);
/// An i1 that says whether any lane is set.
mlir::Value any(Mask mask);

Int operator+(IntOperand a, IntOperand b);
Int operator-(IntOperand a, IntOperand b);
Int operator*(IntOperand a, IntOperand b);
Int operator&(IntOperand a, IntOperand b);
Int operator|(IntOperand a, IntOperand b);
Int operator^(IntOperand a, IntOperand b);
Int operator<<(IntOperand a, IntOperand b);
/// Shifts zeros in.
Int operator>>(IntOperand a, IntOperand b);
Mask isNegative(Int x);
Mask isEven(Int x);

Int toBits(Real x);
Real fromBits(Int bits);

/// The constant term comes first.
Real polynomial(Real x, llvm::ArrayRef<double> coefficients);
Real polynomial(Real x, Table coefficients);
/// x + x^3 P(x^2), where `tail` holds P.
Real oddSeries(Real x, Real square, Table tail);

} // namespace latten::formula

#endif // LATTEN_CONVERSION_MATH_FORMULA_H
