//===- ScalarTest.cpp - Host numbers --------------------------------------===//

#include "latten/Support/Scalar.h"
#include "latten/Support/Format.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace latten;
using enum DType;

TEST(ScalarTest, ConvertsAsACastWould) {
  const struct {
    Scalar value;
    DType type;
    uint64_t bits;
  } rows[] = {
      {0.25, Bool, 1},
      {-0.0, Bool, 0},
      {NAN, Bool, 1},
      {256, Bool, 1},
      // Integers wrap.
      {-1, UInt8, 0xFF},
      {-1, Int16, 0xFFFF},
      {0x1234, Int8, 0x34},
      // Floats truncate and saturate.
      {-2.75, Int8, 0xFE},
      {1e9, Int8, 0x7F},
      {-1e9, Int8, 0x80},
      {-1.0, UInt32, 0},
      {NAN, Int64, 0},
      {0x1p63, Int64, INT64_MAX},
      {INFINITY, UInt64, UINT64_MAX},
      // Ties go to even.
      {2049, Float16, 0x6800},
      {2051, Float16, 0x6802},
      {65519.0, Float16, 0x7BFF},
      {65520.0, Float16, 0x7C00},
      {0x1p-25, Float16, 0},
      {-0.0, BFloat16, 0x8000},
      {UINT64_MAX, Float32, 0x5F800000},
      {true, Float64, 0x3FF0000000000000},
      // Rounding to a wider float first would make each of these a tie.
      {2049 + 0x1p-30, Float16, 0x6801},
      {0x1.0000000001p-25, Float16, 1},
      {(int64_t(257) << 54) + 1, BFloat16, 0x5E81},
      {(int64_t(0x1000001) << 38) + 1, Float32, 0x5E800001},
  };
  for (const auto &[value, type, bits] : rows)
    EXPECT_EQ(value.toBits(type), bits) << value << " as " << type;
}

TEST(ScalarTest, EveryNarrowElementSurvivesARoundTrip) {
  for (DType type : {Int8, UInt8, Int16, UInt16, Float16, BFloat16}) {
    for (uint64_t bits = 0; bits >> 8 * sizeOf(type) == 0; ++bits) {
      Scalar value = Scalar::load(type, &bits);
      if (!std::isnan(value.as<double>()))
        ASSERT_EQ(value.toBits(type), bits) << type;
    }
  }
}

TEST(ScalarTest, FitsOnlyWithinTheRange) {
  const struct {
    DType type;
    Scalar inside, outside;
  } rows[] = {{Int8, 127, 128},
              {Int8, -128, -129},
              {UInt8, 255, 256},
              {UInt8, 255.5, 256.0},
              {UInt64, 0, -1},
              {Int32, 1e9, NAN},
              {Int64, INT64_MIN, uint64_t(1) << 63},
              {Int64, -0x1p63, 0x1p63}};
  for (const auto &[type, inside, outside] : rows) {
    EXPECT_TRUE(inside.fits(type)) << inside << " in " << type;
    EXPECT_FALSE(outside.fits(type)) << outside << " in " << type;
  }
}

TEST(ScalarTest, DefaultTypeFollowsTheCategory) {
  EXPECT_EQ(Scalar(true).defaultType(), Bool);
  EXPECT_EQ(Scalar(uint8_t(1)).defaultType(), Int64);
  EXPECT_EQ(Scalar(1.0).defaultType(), Float32);
}

TEST(ScalarTest, Prints) {
  EXPECT_EQ(toText(Scalar(true), ' ', Scalar(int8_t(-3)), ' ', Scalar(0.5), ' ',
                   Scalar(UINT64_MAX)),
            "true -3 0.5 18446744073709551615");
}
