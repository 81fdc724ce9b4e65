//===- Number.cpp - A number that may change between calls ----------------===//

#include "Recorder.h"

#include <cmath>

using namespace latten;

Scalar Number::read() const {
  if (Recorder *recorder = Recorder::get())
    recorder->pin(*this);
  return value;
}

std::optional<Number> Number::apply(Function function, const Number &lhs,
                                    const Number &rhs) {
  std::optional<Scalar> result = function(lhs.value, rhs.value);
  if (!result) {
    // Whatever the caller does about it holds for these values only.
    lhs.read();
    rhs.read();
    return std::nullopt;
  }
  Recorder *recorder = Recorder::get();
  return recorder ? recorder->noteDerived(function, lhs, rhs, *result)
                  : Number(*result);
}

template <typename Operator>
static std::optional<Scalar> compute(Scalar lhs, Scalar rhs) {
  if (lhs.isFloat() || rhs.isFloat())
    return Operator()(lhs.as<double>(), rhs.as<double>());
  return static_cast<int64_t>(
      Operator()(lhs.as<uint64_t>(), rhs.as<uint64_t>()));
}

template <typename Operator>
static std::optional<Scalar> compare(Scalar lhs, Scalar rhs) {
  if (lhs.isFloat() || rhs.isFloat())
    return Operator()(lhs.as<double>(), rhs.as<double>());
  auto widen = [](Scalar number) -> __int128 {
    if (number.fits(DType::Int64))
      return number.as<int64_t>();
    return number.as<uint64_t>();
  };
  return Operator()(widen(lhs), widen(rhs));
}

Number Number::plus(const Number &other) const {
  return *apply(compute<std::plus<>>, *this, other);
}

Number Number::minus(const Number &other) const {
  return *apply(compute<std::minus<>>, *this, other);
}

Number Number::times(const Number &other) const {
  return *apply(compute<std::multiplies<>>, *this, other);
}

Number Number::over(const Number &other) const {
  auto divide = [](Scalar lhs, Scalar rhs) -> std::optional<Scalar> {
    return lhs.as<double>() / rhs.as<double>();
  };
  return *apply(divide, *this, other);
}

Number Number::toThe(const Number &other) const {
  auto power = [](Scalar lhs, Scalar rhs) -> std::optional<Scalar> {
    return std::pow(lhs.as<double>(), rhs.as<double>());
  };
  return *apply(power, *this, other);
}

Number Number::root() const {
  auto squareRoot = [](Scalar x, Scalar) -> std::optional<Scalar> {
    return std::sqrt(x.as<double>());
  };
  return *apply(squareRoot, *this);
}

bool Number::equals(const Number &other) const {
  return apply(compare<std::equal_to<>>, *this, other)->as<bool>();
}

bool Number::isBelow(const Number &other) const {
  return apply(compare<std::less<>>, *this, other)->as<bool>();
}

bool Number::isAtMost(const Number &other) const {
  return apply(compare<std::less_equal<>>, *this, other)->as<bool>();
}
