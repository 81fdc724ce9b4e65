//===- SelectionTest.cpp - Masks, index tensors and distinct values -------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

using SelectionTest = Fixture;

Tensor ints(const std::vector<int64_t> &values) { return fromVector(values); }
Tensor counting(const Shape &shape) {
  return clone(reshape(arange(shape.product()), shape));
}

TEST_F(SelectionTest, Nonzero) {
  Tensor x = fromVector<float>({0, 1, NAN, -0.0, 0, 2}, Shape{2, 3});
  std::vector<Tensor> found = nonzero(x);
  EXPECT_TRUE(holds(found[0], "int64[3]", {0, 0, 1}));
  EXPECT_TRUE(holds(found[1], "int64[3]", {1, 2, 2}));
  EXPECT_TRUE(holds(countNonzero(x, 1), "int64[2]", {2, 1}));
  EXPECT_TRUE(holds(nonzero(zeros({4}))[0], "int64[0]", {}));
}

TEST_F(SelectionTest, Unique) {
  Unique unique =
      uniqueAll(fromVector<float>({3, NAN, 1, 3, NAN, 1}, Shape{2, 3}));
  EXPECT_TRUE(holds(unique.values, {1, 3, NAN, NAN}));
  EXPECT_TRUE(holds(unique.indices, {2, 0, 1, 4}));
  EXPECT_TRUE(holds(unique.inverseIndices, "int64[2, 3]", {1, 2, 0, 1, 3, 0}));
  EXPECT_TRUE(holds(unique.counts, {2, 2, 1, 1}));
  EXPECT_TRUE(holds(uniqueValues(zeros({0, 2})), "float32[0]", {}));
}

TEST_F(SelectionTest, IndexedAxesStayWhereTheyAreAdjacent) {
  Tensor x = counting({2, 3, 4});
  EXPECT_TRUE(holds(indexWith(x, {Slice{}, ints({2, 0}), ints({-1, 1})}),
                    "int64[2, 2]", {11, 1, 23, 13}));
  EXPECT_TRUE(holds(indexWith(x, {Ellipsis, expandDims(ints({3})), NewAxis}),
                    "int64[2, 3, 1, 1, 1]", {3, 7, 11, 15, 19, 23}));
}

TEST_F(SelectionTest, SeparatedAxesGoToTheFront) {
  EXPECT_TRUE(
      holds(indexWith(counting({2, 3, 4}), {Index(1), Slice{}, ints({0, 2})}),
            "int64[2, 3]", {12, 16, 20, 14, 18, 22}));
}

TEST_F(SelectionTest, Masks) {
  Tensor x = counting({2, 3});
  EXPECT_TRUE(holds(indexWith(x, {x % 2 == 1}), "int64[3]", {1, 3, 5}));
  EXPECT_TRUE(
      holds(indexWith(x, {Slice{}, x[0] != 1}), "int64[2, 2]", {0, 2, 3, 5}));
  EXPECT_TRUE(holds(indexWith(x, {full({}, false)}), "int64[0, 2, 3]", {}));
  EXPECT_TRUE(fails([&] { indexWith(x, {x[0] == 1}); }, Error::Kind::Index,
                    {"mask [3]"}));
}

TEST_F(SelectionTest, WritesShowThroughAliases) {
  Tensor x = counting({2, 3});
  Tensor turned = transpose(x);
  assignWith(x, {x > 3}, -1);
  assignWith(turned, {ints({0, 2, 0}), ints({0, 0, 0})}, ints({7, 8, 9}));
  assignWith(x, {Slice{}, ints({1})}, expandDims(ints({20, 21}), 1));
  EXPECT_TRUE(holds(x, {9, 20, 8, 3, 21, -1}));
}

TEST_F(SelectionTest, ABadIndexOnOneAxisWritesNothing) {
  Tensor x = counting({2, 3});
  // In row-major order, [0, 4] would be an element.
  assignWith(x, {ints({0, 0}), ints({1, 4})}, 9);
  EXPECT_TRUE(fails([&] { materialize(x); }, Error::Kind::Index,
                    {"index 4", "axis 1"}));
  EXPECT_TRUE(holds(x, {0, 1, 2, 3, 4, 5}));
}

TEST_F(SelectionTest, ComputedResultsNeverAliasTheirInputs) {
  Tensor x = counting({3});
  for (const Tensor &result :
       {meshgrid({x, x})[0], meshgrid({x})[0], tile(x, {1}), repeat(x, 1),
        roll(x, {0}), diff(x, 0, 0), sort(x), cumulativeProd(x),
        einsum("i", {x}), uniqueValues(x), indexWith(x, {ints({0, 1, 2})})})
    result.assign(9);
  EXPECT_TRUE(holds(x, {0, 1, 2}));
}

TEST_F(SelectionTest, RepeatsAndRotates) {
  Tensor x = counting({2, 2});
  EXPECT_TRUE(holds(tile(x, {2, 1, 2}), "int64[2, 2, 4]",
                    {0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(repeat(x, 2, 0), "int64[4, 2]", {0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(repeat(x, ints({2, 0, 1, 3})), {0, 0, 2, 3, 3, 3}));
  EXPECT_TRUE(fails([&] { repeat(x, ints({2, -1}), 0); }, Error::Kind::Value,
                    {"negative"}));
  EXPECT_TRUE(holds(roll(x, {1}), "int64[2, 2]", {3, 0, 1, 2}));
  EXPECT_TRUE(
      holds(roll(counting({2, 3}), {3, -1}, Dims{0, 1}), {4, 5, 3, 1, 2, 0}));
  EXPECT_EQ(moveaxis(zeros({2, 3, 4}), {0, -1}, {1, 0}).shape(),
            (Shape{4, 2, 3}));
  EXPECT_TRUE(holds(unstack(x, 1)[1], "int64[2]", {1, 3}));
  EXPECT_TRUE(holds(meshgrid({arange(3), arange(2)})[0], "int64[2, 3]",
                    {0, 1, 2, 0, 1, 2}));
}

} // namespace
} // namespace latten::test
