//===- SortingTest.cpp - Sorting and searching ----------------------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <numeric>

namespace latten::test {
namespace {

using SortingTest = Fixture;
LATTEN_CPU_SUITE(SortingKernelTest);

using Wide = long double;

std::vector<Wide> valuesOf(const Tensor &x) {
  std::vector<Wide> values;
  auto read = [&]<typename T>(T) {
    for (T value : x.toVector<T>())
      values.push_back(value);
  };
  isFloat(x.dtype())    ? read(0.0)
  : x.dtype() == UInt64 ? read(uint64_t())
                        : read(int64_t());
  return values;
}

bool isBelow(Wide lhs, Wide rhs) {
  return lhs < rhs || (std::isnan(rhs) && !std::isnan(lhs));
}

/// The first `count` positions of each row, by a stable sort.
std::vector<int64_t> expectedOrder(const Tensor &x, bool descending,
                                   int64_t count) {
  std::vector<Wide> values = valuesOf(x);
  std::vector<int64_t> all;
  for (size_t first = 0; first < values.size(); first += x.size(-1)) {
    std::vector<int64_t> row(x.size(-1));
    std::iota(row.begin(), row.end(), 0);
    std::ranges::sort(row, [&](int64_t a, int64_t b) {
      Wide lhs = values[first + (descending ? b : a)];
      Wide rhs = values[first + (descending ? a : b)];
      return isBelow(lhs, rhs) || (!isBelow(rhs, lhs) && a < b);
    });
    all.insert(all.end(), row.begin(), row.begin() + count);
  }
  return all;
}

TEST_F(SortingTest, IsStableForEveryTypeAndDirection) {
  for (DType type : AllDTypes) {
    Tensor x = concat({sample(type, {2, 20}).tensor,
                       sample(type, {2, 17}, Values::Spread).tensor},
                      1);
    for (bool descending : {false, true})
      EXPECT_EQ(argsort(x, -1, descending).toVector<int64_t>(),
                expectedOrder(x, descending, 37))
          << type;
  }
}

TEST_P(SortingKernelTest, EveryLengthAndAxis) {
  for (int64_t length : {0, 1, 2, 3, 16, 17, 32, 33, 96, 1000, 20011}) {
    Tensor x = sample(Float32, {length}, Values::Spread).tensor;
    EXPECT_EQ(argsort(x).toVector<int64_t>(), expectedOrder(x, false, length));
  }
  Tensor columns = sample(Int64, {9, 5}).tensor;
  EXPECT_EQ(transpose(argsort(columns, 0)).toVector<int64_t>(),
            expectedOrder(transpose(columns), false, 9));
}

TEST_F(SortingTest, RowsBeyondTheCache) {
  if (!ones({}).device().isCPU())
    GTEST_SKIP() << "only a CPU treats them differently";
  Tensor x = sample(Int32, {2, 6 * LongLength}, Values::Spread).tensor;
  std::vector<int32_t> expected = x.toVector<int32_t>();
  std::sort(expected.begin(), expected.begin() + x.size(1));
  std::sort(expected.begin() + x.size(1), expected.end());
  EXPECT_TRUE(sort(x).toVector<int32_t>() == expected);
}

TEST_F(SortingTest, OrdersSpecialValues) {
  for (DType type : {Float16, Float32, Float64}) {
    Tensor x = astype(
        fromVector<double>({NAN, 0.0, -INFINITY, -0.0, -NAN, INFINITY, -1}),
        type);
    EXPECT_TRUE(holds(argsort(x), {2, 6, 1, 3, 5, 0, 4}));
    EXPECT_TRUE(holds(sort(x, 0, /*descending=*/true),
                      {NAN, NAN, INFINITY, 0.0, -0.0, -1, -INFINITY}));
  }
}

TEST_F(SortingTest, TopKAgreesWithSorting) {
  for (DType type : {Float32, Int64}) {
    Tensor x = sample(type, {3, 100}).tensor;
    for (int64_t k : {0, 1, 5, 40, 100}) {
      TopK top = topk(x, k);
      EXPECT_EQ(top.indices.toVector<int64_t>(), expectedOrder(x, true, k));
      EXPECT_EQ(valuesOf(top.values), valuesOf(gather(x, 1, top.indices)));
    }
    EXPECT_EQ(topk(x, 3, 1, /*largest=*/false).indices.toVector<int64_t>(),
              expectedOrder(x, false, 3));
  }
  EXPECT_TRUE(fails([] { topk(ones({3}), 4); }, Error::Kind::Value,
                    {"topk", "k is 4"}));
}

TEST_F(SortingTest, GradientsFollowTheElements) {
  Tensor x = fromVector<float>({3, 1, 2}).requireGrad();
  EXPECT_TRUE(holds(grad(sum(sort(x) * arange(1, 4)), {x})[0], {3, 1, 2}));
}

TEST_F(SortingTest, Searchsorted) {
  Tensor sorted = fromVector<float>({1, 2, 2, 2, 5, NAN});
  Tensor wanted = fromVector<float>({0, 2, 3, 5, INFINITY, NAN});
  EXPECT_TRUE(holds(searchsorted(sorted, wanted), {0, 1, 4, 4, 5, 5}));
  EXPECT_TRUE(
      holds(searchsorted(sorted, wanted, /*right=*/true), {0, 4, 4, 5, 5, 6}));
  EXPECT_TRUE(
      holds(searchsorted(zeros({0}), ones({2, 1})), "int64[2, 1]", {0, 0}));
}

} // namespace
} // namespace latten::test
