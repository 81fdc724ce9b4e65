//===- Array.cpp - The host arrays of the reference -----------------------===//

#include "Harness/Array.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace latten::test {

//===----------------------------------------------------------------------===//
// Element types
//===----------------------------------------------------------------------===//

const TypeTraits &traitsOf(DType type) {
  static constexpr TypeTraits table[] = {
      {'b', 8},     {'i', 8},      {'i', 16},    {'i', 32}, {'i', 64},
      {'u', 8},     {'u', 16},     {'u', 32},    {'u', 64}, {'f', 16, 11},
      {'f', 16, 8}, {'f', 32, 24}, {'f', 64, 53}};
  return table[static_cast<int>(type)];
}

Real TypeTraits::lowest() const {
  return isFloat() ? -highest() : category == 'i' ? -highest() - 1 : 0;
}

Real TypeTraits::highest() const {
  if (isFloat())
    return std::ldexp(2 - std::ldexp(1.0L, 1 - precision), maxExponent());
  return category == 'b' ? 1 : UINT64_MAX >> (64 - bits + (category == 'i'));
}

std::optional<DType> commonType(DType lhs, DType rhs) {
  if (traitsOf(lhs).isFloat() != traitsOf(rhs).isFloat())
    return traitsOf(lhs).isFloat() ? lhs : rhs;
  std::optional<DType> best;
  for (DType type : AllDTypes) {
    const TypeTraits &wide = traitsOf(type);
    auto holds = [&](const TypeTraits &narrow) {
      return wide.isFloat() == narrow.isFloat() &&
             wide.lowest() <= narrow.lowest() &&
             wide.highest() >= narrow.highest() &&
             wide.precision >= narrow.precision;
    };
    if (holds(traitsOf(lhs)) && holds(traitsOf(rhs)) &&
        (!best || wide.bits < traitsOf(*best).bits))
      best = type;
  }
  return best;
}

DType floatTypeFor(DType type) {
  return traitsOf(type).isFloat() ? type : DType::Float32;
}

static int exponentOf(const TypeTraits &traits, Real value) {
  return std::clamp(std::ilogb(value), 1 - traits.maxExponent(),
                    traits.maxExponent());
}

Real ulp(DType type, Real value) {
  const TypeTraits &traits = traitsOf(type);
  return std::ldexp(1.0L, exponentOf(traits, value) + 1 - traits.precision);
}

Real epsilon(DType type) {
  return type == DType::Float64 ? 0x1p-52L : 0x1p-23L;
}

Real convert(DType type, Real value) {
  const TypeTraits &traits = traitsOf(type);
  if (type == DType::Bool)
    return value != 0;
  if (type == DType::Float32)
    return static_cast<float>(value);
  if (type == DType::Float64)
    return static_cast<double>(value);
  if (!traits.isFloat())
    return std::isnan(value) ? 0
                             : std::clamp(std::trunc(value) + 0,
                                          traits.lowest(), traits.highest());
  Real step = ulp(type, value);
  Real rounded = std::rint(value / step) * step;
  return std::abs(rounded) > traits.highest() ? rounded * Inf : rounded;
}

Real wrap(DType type, Wide value) {
  const TypeTraits &traits = traitsOf(type);
  if (type == DType::Bool)
    return value & 1;
  int spare = 64 - traits.bits;
  uint64_t high = static_cast<uint64_t>(value) << spare;
  if (traits.category == 'i')
    return static_cast<int64_t>(high) >> spare;
  return high >> spare;
}

bool Element::accepts(DType type, Real actual) const {
  if (std::isnan(value) || std::isnan(actual))
    return std::isnan(value) && std::isnan(actual);
  if (!traitsOf(type).isFloat())
    return actual == value;
  if (slack == 0 || !std::isfinite(slack))
    return actual == value && std::signbit(actual) == std::signbit(value);
  return convert(type, value - slack) <= actual &&
         actual <= convert(type, value + slack);
}

//===----------------------------------------------------------------------===//
// Bit patterns
//===----------------------------------------------------------------------===//

static uint64_t encodeFloat(DType type, Real value) {
  const TypeTraits &traits = traitsOf(type);
  int fraction = traits.precision - 1;
  uint64_t sign = uint64_t(std::signbit(value)) << (traits.bits - 1);
  uint64_t infinity = uint64_t(2 * traits.maxExponent() + 1) << fraction;
  if (!std::isfinite(value))
    return sign | infinity | uint64_t(std::isnan(value)) << (fraction - 1);
  // The hidden bit of a normal number carries into the exponent.
  uint64_t exponent = exponentOf(traits, value) + traits.maxExponent() - 1;
  return sign | ((exponent << fraction) +
                 static_cast<uint64_t>(std::abs(value) / ulp(type, value)));
}

static Real decodeFloat(const TypeTraits &traits, uint64_t bits) {
  int fraction = traits.precision - 1;
  int allOnes = 2 * traits.maxExponent() + 1;
  int exponent = static_cast<int>(bits >> fraction) & allOnes;
  uint64_t hidden = uint64_t(1) << fraction;
  Real significand = (bits & (hidden - 1)) + (exponent ? hidden : 0);
  Real magnitude = std::ldexp(significand, std::max(exponent, 1) -
                                               traits.maxExponent() - fraction);
  if (exponent == allOnes)
    magnitude = significand == hidden ? Inf : NaN;
  return bits >> (traits.bits - 1) ? -magnitude : magnitude;
}

std::vector<std::byte> Array::encode() const {
  size_t width = traitsOf(dtype).bits / 8;
  std::vector<std::byte> bytes(elements.size() * width);
  for (size_t i = 0; i < elements.size(); ++i) {
    Real value = elements[i].value;
    uint64_t bits = traitsOf(dtype).isFloat() ? encodeFloat(dtype, value)
                                              : static_cast<Wide>(value);
    std::memcpy(&bytes[i * width], &bits, width);
  }
  return bytes;
}

Array Array::decode(DType dtype, const Sizes &shape,
                    const std::vector<std::byte> &bytes) {
  const TypeTraits &traits = traitsOf(dtype);
  size_t width = traits.bits / 8;
  Array array{dtype, shape, {}};
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], width);
    // A bool keeps its whole byte, so that only 0 and 1 are accepted.
    array.elements.emplace_back(traits.isFloat() ? decodeFloat(traits, bits)
                                : traits.category == 'i' ? wrap(dtype, bits)
                                                         : bits);
  }
  return array;
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

int64_t countOf(const Sizes &shape) {
  int64_t count = 1;
  for (int64_t size : shape)
    count *= size;
  return count;
}

Sizes broadcastSizes(Sizes lhs, Sizes rhs) {
  if (lhs.size() < rhs.size())
    std::swap(lhs, rhs);
  rhs.insert(rhs.begin(), lhs.size() - rhs.size(), 1);
  for (size_t axis = 0; axis < lhs.size(); ++axis)
    if (lhs[axis] == 1)
      lhs[axis] = rhs[axis];
  return lhs;
}

void forEachIndex(const Sizes &shape,
                  const std::function<void(const Sizes &)> &visit) {
  Sizes index(shape.size());
  for (int64_t left = countOf(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- && ++index[axis] == shape[axis];)
      index[axis] = 0;
  }
}

Array Array::generate(DType dtype, const Sizes &shape,
                      const std::function<Element(const Sizes &)> &element) {
  Array array{dtype, shape, {}};
  array.elements.reserve(countOf(shape));
  forEachIndex(shape, [&](const Sizes &index) {
    array.elements.push_back(element(index));
  });
  return array;
}

int64_t Array::offsetOf(const Sizes &index) const {
  size_t added = index.size() - shape.size();
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] != 1)
      offset = offset * shape[axis] + index[added + axis];
  return offset;
}

} // namespace latten::test
