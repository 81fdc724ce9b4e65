//===- Pointwise.cpp - The reference for pointwise functions --------------===//

#include "Harness/Twin.h"

#include <cmath>

namespace latten::test {

/// The result of a math function that may be `ulps` from `exact`.
static Element within(Real ulps, DType type, Real exact) {
  if (exact == 0 || !std::isfinite(exact))
    return exact;
  // `Element` allows for a final rounding, which these bounds include. A half
  // type does round after computing in float32.
  if (traitsOf(type).bits == 16)
    return {exact, ulps * ulp(DType::Float32, exact)};
  return {exact, (ulps - 0.5L) * ulp(type, exact)};
}

static Wide floorQuotient(Wide a, Wide b) {
  return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static Real floorRemainder(Real a, Real b) {
  Real rest = std::fmod(a, b);
  if (rest == 0)
    return std::copysign(0.0L, b);
  return (rest < 0) != (b < 0) ? double(rest) + double(b) : rest;
}

static Element floorQuotient(DType type, Real a, Real b) {
  if (b == 0 || !std::isfinite(a) || std::isnan(b))
    return a / b;
  Real rest = std::fmod(a, b);
  Real whole = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
  whole = std::copysign(whole, a / b);
  // From here on, the spacing of floats is too wide to tell neighbours apart.
  return std::abs(whole) * epsilon(type) < 0.25 ? whole
                                                : within(4, type, whole);
}

static Wide product(Wide a, Wide b) { return uint64_t(a) * uint64_t(b); }

static Wide power(Wide base, Wide exponent) {
  if (exponent < 0)
    return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0)
    return 1;
  Wide root = power(base, exponent / 2);
  return product(product(root, root), exponent % 2 ? base : 1);
}

static Element extreme(Real a, Real b, bool takeFirst) {
  if (std::isnan(a) || std::isnan(b))
    return NaN;
  return {takeFirst ? a : b, a == 0 && b == 0 ? EitherZero : 0};
}

static Element nextFloat(DType type, Real from, Real toward) {
  if (!(from < toward || from > toward))
    return std::isnan(from) ? from : toward;
  if (std::isinf(from))
    return std::copysign(traitsOf(type).highest(), from);
  Real step = ulp(type, std::nextafter(from, toward));
  Real next = from < toward ? from + step : from - step;
  return next == 0 ? std::copysign(next, from) : next;
}

static Element logAddExp(DType type, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b))
    return NaN;
  Real larger = std::max(a, b);
  if (std::isinf(larger))
    return larger;
  // The two terms can cancel, so the error is relative to the larger one.
  return {larger + std::log1p(std::exp(-std::abs(a - b))),
          4 * epsilon(type) * (std::abs(larger) + 1)};
}

// The expressions see the operands `a` and `b`, and the result type `t`.
// Correctly rounded ops compute in double, so that float64 rounds only once.
#define REAL(expression)                                                       \
  []([[maybe_unused]] DType t, Real a, [[maybe_unused]] Real b) -> Element {   \
    return Element(expression);                                                \
  }
#define WIDE(expression)                                                       \
  [](Wide a, [[maybe_unused]] Wide b) -> Wide { return expression; }
#define UNARY(name, domain, real, integer)                                     \
  {#name, Domain::domain, REAL(real), integer, false, &latten::name}
#define BINARY(name, domain, real, integer)                                    \
  {#name, Domain::domain, REAL(real), integer, false, nullptr, &latten::name}
#define MATH(name, ulps)                                                       \
  UNARY(name, Floats, within(ulps, t, std::name(a)), nullptr)
#define BITWISE(name, domain, integer) BINARY(name, domain, a, WIDE(integer))
#define PROPERTY(name, domain, real)                                           \
  {#name, Domain::domain, REAL(real), nullptr, true, &latten::name}
#define RELATION(name, real)                                                   \
  {#name, Domain::Any, REAL(real), nullptr, true, nullptr, &latten::name}

static const Function Functions[] = {
    MATH(exp, 1.5),
    MATH(expm1, 4),
    MATH(log, 1.5),
    MATH(log1p, 4),
    MATH(log2, 4),
    MATH(log10, 4),
    MATH(sin, 4),
    MATH(cos, 4),
    MATH(tan, 4),
    MATH(asin, 4),
    MATH(acos, 4),
    MATH(atan, 4),
    MATH(sinh, 4),
    MATH(cosh, 4),
    MATH(tanh, 4),
    MATH(asinh, 4),
    MATH(acosh, 4),
    MATH(atanh, 4),
    MATH(erf, 4),
    UNARY(sqrt, Floats, std::sqrt(double(a)), nullptr),
    UNARY(rsqrt, Floats, within(4, t, 1 / std::sqrt(a)), nullptr),
    UNARY(sigmoid, Floats, within(4, t, 1 / (1 + std::exp(-a))), nullptr),
    UNARY(reciprocal, Floats, 1 / double(a), nullptr),
    UNARY(floor, Numbers, std::floor(a), nullptr),
    UNARY(ceil, Numbers, std::ceil(a), nullptr),
    UNARY(trunc, Numbers, std::trunc(a), nullptr),
    UNARY(round, Numbers, std::rint(a), nullptr),
    UNARY(abs, Numbers, std::abs(a), WIDE(a < 0 ? -a : a)),
    UNARY(positive, Numbers, a, nullptr),
    UNARY(negative, Numbers, -a, WIDE(-a)),
    UNARY(square, Numbers, double(a) * double(a), WIDE(product(a, a))),
    UNARY(sign, Numbers,
          a > 0   ? 1
          : a < 0 ? -1
                  : Element(a, EitherZero),
          nullptr),
    UNARY(bitwiseInvert, Bits, a, WIDE(~a)),
    UNARY(clone, Any, a, nullptr),
    PROPERTY(signbit, Any, std::signbit(a)),
    PROPERTY(isnan, Any, std::isnan(a)),
    PROPERTY(isinf, Any, std::isinf(a)),
    PROPERTY(isfinite, Any, std::isfinite(a)),
    PROPERTY(logicalNot, Any, a == 0),
    BINARY(add, Numbers, double(a) + double(b), WIDE(a + b)),
    BINARY(subtract, Numbers, double(a) - double(b), WIDE(a - b)),
    BINARY(multiply, Numbers, double(a) * double(b), product),
    BINARY(divide, Floats, double(a) / double(b), nullptr),
    BINARY(floorDivide, Numbers, floorQuotient(t, a, b), floorQuotient),
    BINARY(remainder, Numbers, floorRemainder(a, b),
           WIDE(b == 0 ? 0 : a - floorQuotient(a, b) * b)),
    BINARY(pow, Numbers, within(4, t, std::pow(a, b)), power),
    BINARY(maximum, Any, extreme(a, b, a > b), nullptr),
    BINARY(minimum, Any, extreme(a, b, a < b), nullptr),
    BINARY(atan2, Floats, within(4, t, std::atan2(a, b)), nullptr),
    BINARY(hypot, Floats, within(4, t, std::hypot(a, b)), nullptr),
    BINARY(copysign, Floats, std::copysign(a, b), nullptr),
    BINARY(nextafter, Floats, nextFloat(t, a, b), nullptr),
    BINARY(logaddexp, Floats, logAddExp(t, a, b), nullptr),
    BITWISE(bitwiseAnd, Bits, (a & b)),
    BITWISE(bitwiseOr, Bits, a | b),
    BITWISE(bitwiseXor, Bits, a ^ b),
    BITWISE(bitwiseLeftShift, Integers, b < 0 || b > 63 ? 0 : a << b),
    BITWISE(bitwiseRightShift, Integers, a >> (b < 0 || b > 63 ? 64 : b)),
    RELATION(equal, a == b),
    RELATION(notEqual, a != b),
    RELATION(less, a < b),
    RELATION(lessEqual, a <= b),
    RELATION(greater, a > b),
    RELATION(greaterEqual, a >= b),
    RELATION(logicalAnd, a != 0 && b != 0),
    RELATION(logicalOr, a != 0 || b != 0),
    RELATION(logicalXor, (a != 0) != (b != 0)),
};

std::span<const Function> allFunctions() { return Functions; }

const Function &function(std::string_view name) {
  for (const Function &row : Functions)
    if (row.name == name)
      return row;
  throw std::invalid_argument(toText("no reference for ", name));
}

bool Function::accepts(DType type) const {
  bool takesBool = domain == Domain::Any || domain == Domain::Bits;
  bool takesFloats = domain != Domain::Integers && domain != Domain::Bits;
  return type == DType::Bool ? takesBool
                             : takesFloats || !traitsOf(type).isFloat();
}

Array Function::evaluate(const Array &lhs, const Array &rhs) const {
  DType type = commonType(lhs.dtype, rhs.dtype).value();
  if (domain == Domain::Floats)
    type = floatTypeFor(type);
  DType result = givesBool ? DType::Bool : type;
  return Array::generate(result, broadcastSizes(lhs.shape, rhs.shape),
                         [&](const Sizes &index) -> Element {
                           Real a = convert(type, lhs.at(index).value);
                           Real b = convert(type, rhs.at(index).value);
                           if (integer && !traitsOf(type).isFloat())
                             return wrap(type, integer(Wide(a), Wide(b)));
                           Element exact = real(type, a, b);
                           return exact.slack != 0
                                      ? exact
                                      : convert(result, exact.value);
                         });
}

Twin Function::operator()(const Twin &x) const {
  return {callText(name, x), unary(x.tensor), evaluate(x.array, x.array)};
}

Twin Function::operator()(const Twin &lhs, const Twin &rhs) const {
  return {callText(name, lhs, rhs), binary(lhs.tensor, rhs.tensor),
          evaluate(lhs.array, rhs.array)};
}

Array cast(const Array &x, DType dtype) {
  bool wraps = !traitsOf(x.dtype).isFloat() && !traitsOf(dtype).isFloat() &&
               dtype != DType::Bool;
  return Array::generate(dtype, x.shape, [&](const Sizes &index) {
    const Element &from = x.at(index);
    return Element(wraps ? wrap(dtype, Wide(from.value))
                         : convert(dtype, from.value),
                   from.slack);
  });
}

Twin cast(const Twin &x, DType dtype) {
  return {callText("astype", x, dtype), astype(x.tensor, dtype),
          cast(x.array, dtype)};
}

Twin where(const Twin &condition, const Twin &onTrue, const Twin &onFalse) {
  DType type = commonType(onTrue.dtype(), onFalse.dtype()).value();
  Array branches[] = {cast(onFalse.array, type), cast(onTrue.array, type)};
  Sizes shape = broadcastSizes(condition.shape(),
                               broadcastSizes(onTrue.shape(), onFalse.shape()));
  return {callText("where", condition, onTrue, onFalse),
          where(condition.tensor, onTrue.tensor, onFalse.tensor),
          Array::generate(type, shape, [&](const Sizes &index) {
            return branches[condition.array.at(index).value != 0].at(index);
          })};
}

} // namespace latten::test
