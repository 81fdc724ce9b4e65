//===- ShapeTest.cpp - Shapes and broadcasting ----------------------------===//

#include "latten/Support/Shape.h"
#include "latten/Support/Format.h"

#include <gtest/gtest.h>

using namespace latten;

TEST(ShapeTest, BroadcastsFromTheRight) {
  const struct {
    Shape lhs, rhs;
    std::optional<Shape> result;
  } rows[] = {{{}, {}, Shape{}},
              {{}, {2, 3}, Shape{2, 3}},
              {{4, 1, 3}, {5, 1}, Shape{4, 5, 3}},
              {{1}, {0}, Shape{0}},
              {{2}, {0}, std::nullopt},
              {{2, 3}, {2}, std::nullopt}};
  for (const auto &[lhs, rhs, result] : rows) {
    EXPECT_EQ(broadcastShapes(lhs, rhs), result) << lhs << rhs;
    EXPECT_EQ(broadcastShapes(rhs, lhs), result) << rhs << lhs;
  }
}

TEST(ShapeTest, LimitsTheElementCount) {
  EXPECT_TRUE(isValidShape(Shape{MaxElements}));
  EXPECT_TRUE(isValidShape(Shape{0, MaxElements}));
  EXPECT_FALSE(isValidShape(Shape{MaxElements + 1}));
  EXPECT_FALSE(isValidShape(Shape{0, MaxElements, 2}));
  EXPECT_FALSE(isValidShape(Shape{1LL << 32, 1LL << 32}));
  EXPECT_FALSE(isValidShape(Shape{-1, -1}));
}

TEST(ShapeTest, LimitsTheRank) {
  Dims dims = Dims::filled(MaxRank, 1);
  EXPECT_THROW(dims.append(1), Error);
  EXPECT_EQ(dims, Dims::filled(MaxRank, 1));
  EXPECT_THROW(Dims(std::vector<int64_t>(MaxRank + 1)), Error);
}

TEST(ShapeTest, InsertsAndErases) {
  Dims dims = {1, 2, 3};
  dims.insert(1, 7);
  EXPECT_EQ(dims, (Dims{1, 7, 2, 3}));
  dims.erase(0);
  EXPECT_EQ(dims, (Dims{7, 2, 3}));
  EXPECT_NE(dims, (Dims{7, 2, 3, 0}));
}

TEST(ShapeTest, DescribesATensor) {
  TensorDesc desc{DType::Int16, {2, 3, 4}};
  EXPECT_EQ(toText(desc), "int16[2, 3, 4]");
  EXPECT_EQ(desc.numBytes(), 48);
  EXPECT_EQ(rowMajorStrides(desc.shape), (Dims{12, 4, 1}));
}
