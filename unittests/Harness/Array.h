//===- Array.h - The host arrays of the reference ---------------*- C++ -*-===//
//
// The reference shares only the names of the element types with Latten.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_UNITTESTS_HARNESS_ARRAY_H
#define LATTEN_UNITTESTS_HARNESS_ARRAY_H

#include "latten/Support/DType.h"

#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

namespace latten::test {

/// Holds every element of every type exactly.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);
/// Integer arithmetic is done in this type, and then wrapped.
using Wide = __int128;
using Sizes = std::vector<int64_t>;

inline constexpr Real Inf = std::numeric_limits<Real>::infinity();
inline constexpr Real NaN = std::numeric_limits<Real>::quiet_NaN();

struct TypeTraits {
  /// 'b', 'i', 'u' or 'f'.
  char category;
  int bits;
  /// The bits of a float's significand, the hidden one included.
  int precision = 0;

  bool isFloat() const { return category == 'f'; }
  int maxExponent() const { return (1 << (bits - precision - 1)) - 1; }
  /// The ends of the finite range.
  Real lowest() const;
  Real highest() const;
};

const TypeTraits &traitsOf(DType type);
/// The narrowest type that holds both, a float if either is.
std::optional<DType> commonType(DType lhs, DType rhs);
/// `type` if it is a float, and float32 otherwise.
DType floatTypeFor(DType type);

/// The distance between the floats of `type` around `value`.
Real ulp(DType type, Real value);
/// The relative error of one operation. Half types compute in float32.
Real epsilon(DType type);
/// Rounds to a float, ties to even, or truncates to an integer, saturating.
Real convert(DType type, Real value);
/// The integer of `type` with the same low bits.
Real wrap(DType type, Wide value);

/// An expected value. A result is right if it is within `slack` of `value`
/// before or after its final rounding.
struct Element {
  Element(Real value = 0, Real slack = 0) : value(value), slack(slack) {}
  bool accepts(DType type, Real actual) const;

  Real value;
  Real slack;
};

/// The least slack, which lets a zero have either sign and nothing else vary.
inline constexpr Real EitherZero = std::numeric_limits<Real>::min();

int64_t countOf(const Sizes &shape);
Sizes broadcastSizes(Sizes lhs, Sizes rhs);
/// Visits each index of `shape` in row-major order.
void forEachIndex(const Sizes &shape,
                  const std::function<void(const Sizes &)> &visit);

struct Array {
  static Array generate(DType dtype, const Sizes &shape,
                        const std::function<Element(const Sizes &)> &element);
  static Array decode(DType dtype, const Sizes &shape,
                      const std::vector<std::byte> &bytes);
  std::vector<std::byte> encode() const;

  /// `index` may be one of a shape that this array broadcasts to.
  int64_t offsetOf(const Sizes &index) const;
  const Element &at(const Sizes &index) const {
    return elements[offsetOf(index)];
  }

  DType dtype;
  Sizes shape;
  std::vector<Element> elements;
};

} // namespace latten::test

#endif // LATTEN_UNITTESTS_HARNESS_ARRAY_H
