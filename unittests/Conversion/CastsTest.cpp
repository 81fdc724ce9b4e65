//===- CastsTest.cpp - Casts between every pair of types ------------------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

using CastsTest = Fixture;
LATTEN_CPU_SUITE(CastsCpuTest);

/// Elements of `from` that are hard to convert to `to`: those at and beside the
/// ends of its range, and at and beside its ties. An element just beside a tie
/// goes the wrong way if it is rounded twice.
Twin hardInputs(DType from, DType to) {
  std::vector<Real> targets = edgeValues(to);
  const TypeTraits &traits = traitsOf(to);
  if (traits.isFloat()) {
    for (int exponent : {11, 14, 24, 30, 53, 62, 63})
      for (int steps : {0, 1})
        targets.push_back(std::ldexp(1.0L, exponent) +
                          steps * ulp(to, std::ldexp(1.0L, exponent)));
    for (Real value : std::vector(targets))
      targets.push_back(value + std::copysign(ulp(to, value) / 2, value));
  } else {
    targets.insert(targets.end(), {traits.lowest() - 1, traits.highest() + 1});
  }

  std::vector<Real> values = edgeValues(from);
  for (Real target : targets) {
    Real nearest = convert(from, target);
    Real step = traitsOf(from).isFloat() ? ulp(from, nearest) : 1;
    values.insert(values.end(), {nearest - step, nearest, nearest + step});
  }
  return upload(from, values);
}

TEST_F(CastsTest, EveryPair) {
  for (DType from : AllDTypes)
    for (DType to : AllDTypes)
      check(cast(hardInputs(from, to), to));
}

TEST_P(CastsCpuTest, ToAndFromFloats) {
  for (DType real : {Float16, BFloat16, Float32, Float64}) {
    for (DType other : {Int8, UInt32, Int64, UInt64, Float64}) {
      check(cast(hardInputs(real, other), other));
      check(cast(hardInputs(other, real), real));
    }
  }
}

TEST_P(CastsCpuTest, EveryHalfPrecisionValue) {
  std::vector<std::byte> bytes;
  for (int bits = 0; bits < 1 << 16; ++bits)
    bytes.insert(bytes.end(), {std::byte(bits), std::byte(bits >> 8)});
  for (DType from : {Float16, BFloat16}) {
    Twin x{toText(from), fromBytes(bytes, {1 << 16}, from),
           Array::decode(from, {1 << 16}, bytes)};
    check(cast(x, Float32));
    check(cast(x, from == Float16 ? BFloat16 : Float16));
  }
}

TEST_F(CastsTest, RoundTripsDoNotCancel) {
  for (DType from : {Int32, UInt64, Float32, Float64})
    for (DType through : AllDTypes)
      check(cast(cast(hardInputs(from, through), through), from));
}

TEST_F(CastsTest, ConstantsFoldToTheSameValues) {
  for (DType to : AllDTypes) {
    for (double value : {-0.0, -2.75, 300.5, 2049 + 0x1p-30, 1e30, double(NAN)})
      check(callText("astype", value, to), astype(full({}, value, Float64), to),
            cast(Array{Float64, {}, {value}}, to));
    check(callText("astype", -300, to), astype(full({}, -300), to),
          cast(Array{Int64, {}, {-300}}, to));
  }
}

} // namespace
} // namespace latten::test
