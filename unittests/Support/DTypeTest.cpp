//===- DTypeTest.cpp - Element types and promotion ------------------------===//

#include "latten/Support/DType.h"

#include <gtest/gtest.h>

#include <iterator>
#include <sstream>

using namespace latten;

TEST(DTypeTest, PromotionFollowsTheTable) {
  // Rows and columns are in the order of the first row.
  std::istringstream table(R"(
      b    i8   i16  i32  i64  u8   u16  u32  u64  f16  bf16 f32  f64
      i8   i8   i16  i32  i64  i16  i32  i64  -    f16  bf16 f32  f64
      i16  i16  i16  i32  i64  i16  i32  i64  -    f16  bf16 f32  f64
      i32  i32  i32  i32  i64  i32  i32  i64  -    f16  bf16 f32  f64
      i64  i64  i64  i64  i64  i64  i64  i64  -    f16  bf16 f32  f64
      u8   i16  i16  i32  i64  u8   u16  u32  u64  f16  bf16 f32  f64
      u16  i32  i32  i32  i64  u16  u16  u32  u64  f16  bf16 f32  f64
      u32  i64  i64  i64  i64  u32  u32  u32  u64  f16  bf16 f32  f64
      u64  -    -    -    -    u64  u64  u64  u64  f16  bf16 f32  f64
      f16  f16  f16  f16  f16  f16  f16  f16  f16  f16  f32  f32  f64
      bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64
      f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f64
      f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64)");
  std::vector<std::string> cells(std::istream_iterator<std::string>(table), {});
  size_t next = 0;
  for (DType lhs : AllDTypes) {
    for (DType rhs : AllDTypes) {
      std::optional<DType> result = promoteTypes(lhs, rhs);
      EXPECT_EQ(result ? cells[static_cast<int>(*result)] : "-",
                cells.at(next++))
          << lhs << " with " << rhs;
    }
  }
}

TEST(DTypeTest, NamesAgreeWithCategoriesAndSizes) {
  for (DType type : AllDTypes) {
    std::string_view name = nameOf(type);
    SCOPED_TRACE(name);
    EXPECT_EQ(isSignedInteger(type), name.starts_with("int"));
    EXPECT_EQ(isUnsignedInteger(type), name.starts_with("uint"));
    EXPECT_EQ(isFloat(type), name.find("float") != name.npos);
    EXPECT_EQ(isHalf(type), name.ends_with("float16"));
    EXPECT_TRUE(name == "bool" ||
                name.ends_with(std::to_string(8 * sizeOf(type))));
  }
}

TEST(DTypeTest, MapsArithmeticTypes) {
  EXPECT_EQ(dtypeOf<bool>(), DType::Bool);
  EXPECT_EQ(dtypeOf<int8_t>(), DType::Int8);
  EXPECT_EQ(dtypeOf<uint16_t>(), DType::UInt16);
  EXPECT_EQ(dtypeOf<int32_t>(), DType::Int32);
  EXPECT_EQ(dtypeOf<long long>(), DType::Int64);
  EXPECT_EQ(dtypeOf<uint64_t>(), DType::UInt64);
  EXPECT_EQ(dtypeOf<float>(), DType::Float32);
  EXPECT_EQ(dtypeOf<double>(), DType::Float64);
}
