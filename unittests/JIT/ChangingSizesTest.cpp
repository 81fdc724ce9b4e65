//===- ChangingSizesTest.cpp - One piece of code for many sizes -----------===//

#include "Harness/Fixture.h"

#include <numeric>

namespace latten::test {
namespace {

class ChangingSizesTest : public CpuFixture {
protected:
  void SetUp() override {
    if (!getDefaultDevice().isCPU())
      GTEST_SKIP() << "code for a GPU is compiled for each size";
    CpuFixture::SetUp();
  }

  /// Checks `compute` at each of `lengths`, and gives how many times the
  /// kernels of the first length have been compiled in all.
  double checkLengths(const Sizes &lengths,
                      const std::function<Twin(int64_t)> &compute) {
    // No plan holds any code now.
    setOptions(getOptions());
    Sizes counts;
    for (int64_t length : lengths) {
      Twin result = compute(length);
      counts.push_back(growthOf(&Stats::kernels_compiled,
                                [&] { materialize(result.tensor); }));
      EXPECT_TRUE(matches(result.tensor, result.array)) << result;
    }
    return static_cast<double>(
               std::accumulate(counts.begin(), counts.end(), int64_t(0))) /
           static_cast<double>(counts.front());
  }

  Twin floats(const Sizes &shape) { return sample(Float32, shape); }
};

// The first length has code of its own. So have 1 and then 2, if they come
// first. A sum over few rows takes two kernels once its length varies.
const Sizes Mixed = {37, 5, 6, 64, 15, 16, 17, 63, 65, 129, 600, 1031, 7};

TEST_P(ChangingSizesTest, Pointwise) {
  auto add = [&](Twin x) { return function("add")(x, floats(x.shape())); };
  EXPECT_EQ(checkLengths({1, 2, 3, 4, 16, 17, LongLength},
                         [&](int64_t n) { return add(floats({n})); }),
            3);
  EXPECT_LE(
      checkLengths(Mixed,
                   [&](int64_t n) { return add(transpose(floats({70, n}))); }),
      3);
  EXPECT_LE(checkLengths(Mixed,
                         [&](int64_t n) {
                           return function("add")(floats({n, 3}), floats({3}));
                         }),
            2);
  EXPECT_LE(checkLengths(Mixed,
                         [&](int64_t n) {
                           Twin x = flip(floats({9, n}), {1});
                           return function("subtract")(
                               slice(x, {{1}, {1}}),
                               slice(x, {{0, -1}, {0, -1}}));
                         }),
            2);
}

TEST_P(ChangingSizesTest, Reductions) {
  for (const char *name : {"sum", "mean", "argmax", "logsumexp"}) {
    const Reduction &op = reduction(name);
    EXPECT_LE(checkLengths({9, 5, 16, 1000, 70001, LongLength, 33},
                           [&](int64_t n) { return op(floats({n}), {0}); }),
              4)
        << name;
    for (int64_t axis : {0, 1}) {
      EXPECT_LE(
          checkLengths(Mixed,
                       [&](int64_t n) { return op(floats({n, 150}), {axis}); }),
          4)
          << name << axis;
      EXPECT_LE(
          checkLengths(Mixed,
                       [&](int64_t n) { return op(floats({150, n}), {axis}); }),
          4)
          << name << axis;
    }
  }
}

TEST_P(ChangingSizesTest, ScansGathersAndJoins) {
  EXPECT_LE(
      checkLengths(Mixed,
                   [&](int64_t n) { return cumulativeSum(floats({3, n}), 1); }),
      2);
  EXPECT_LE(checkLengths(Mixed,
                         [&](int64_t n) {
                           return take(floats({n, 6}),
                                       sampleIndices(n, {n + 1}), 0);
                         }),
            4);
  EXPECT_LE(checkLengths(Mixed,
                         [&](int64_t n) {
                           return concat({floats({5, n}), floats({5, n + 3})},
                                         1);
                         }),
            3);
}

TEST_P(ChangingSizesTest, Products) {
  for (Arrangement layout : {Arrangement::Dense, Arrangement::Transposed}) {
    auto product = [&](int64_t rows, int64_t depth, int64_t columns) {
      Twin lhs = sample(Float32, {rows, depth}, layout);
      return function("add")(
          matmul(lhs, sample(Float32, {depth, columns}, layout)),
          floats({columns}));
    };
    EXPECT_LE(checkLengths({9, 2, 3, 5, 6, 7, 100, 13},
                           [&](int64_t n) { return product(n, 300, 70); }),
              2);
    EXPECT_LE(
        checkLengths(Mixed, [&](int64_t n) { return product(13, n, 20); }), 2);
    EXPECT_LE(
        checkLengths(Mixed, [&](int64_t n) { return product(13, 21, n); }), 2);
    EXPECT_LE(
        checkLengths({9, 5, 64, 70, 16},
                     [&](int64_t n) { return product(n, 2 * n + 1, n + 1); }),
        2);
  }
}

TEST_P(ChangingSizesTest, ConstantsThatFollowFromASize) {
  for (DType type : {Float16, Float32, Float64})
    EXPECT_LE(checkLengths({7, 9, 20, 33},
                           [&](int64_t n) {
                             return reduction("mean")(sample(type, {6, n}),
                                                      {1});
                           }),
              3);
}

TEST_P(ChangingSizesTest, EveryLengthFromOne) {
  Sizes lengths(40);
  std::iota(lengths.begin(), lengths.end(), 1);
  EXPECT_LE(checkLengths(lengths,
                         [&](int64_t n) {
                           Twin x = floats({50, n});
                           return function("subtract")(
                               x, reduction("sum")(x, {1}, true));
                         }),
            4);
  EXPECT_LE(checkLengths(lengths,
                         [&](int64_t n) {
                           return matmul(floats({9, n}), floats({n, 20}));
                         }),
            3);
  EXPECT_LE(checkLengths(lengths,
                         [&](int64_t n) {
                           return matmul(floats({n}), floats({n, 20}));
                         }),
            4);
}

TEST_P(ChangingSizesTest, AShortSumKeepsItsBitsWhenItIsComputedAgain) {
  for (int64_t length : {9, 20, 3, 4}) {
    Tensor x = sample(Float32, {500, length}, Values::Spread).tensor;
    Tensor first = sum(x, 1) + 0;
    Tensor copy = clone(first);
    materialize(copy);
    // The same program as for the earlier lengths, in which the sum is long.
    if (length > 4)
      first = sum(x, 1) + 0;
    Tensor again = -first;
    materialize(again);
    EXPECT_EQ(bytesOf(-again), bytesOf(copy)) << length;
  }
}

TEST_P(ChangingSizesTest, AHotSizeGetsItsOwnCodeAndTheSameBits) {
  Tensor weight = sample(Float32, {300, 200}, Values::Spread).tensor;
  auto compute = [&](const Tensor &x) {
    return bytesOf(nn::softmax(tanh(matmul(x, weight)), 0));
  };
  compute(floats({50, 300}).tensor);
  Tensor x = sample(Float32, {701, 300}, Values::Spread).tensor;
  std::vector<std::byte> first = compute(x);
  Stats before = stats();
  for (int run = 0; run < 100; ++run)
    ASSERT_EQ(compute(x), first) << run;
  EXPECT_EQ(stats().programs_compiled - before.programs_compiled, 1);
  EXPECT_EQ(stats().kernels_compiled - before.kernels_compiled, 1);
}

TEST_P(ChangingSizesTest, AHotSizeThatWouldGainLittleKeepsItsCode) {
  // Only the small kernel could change: a sum must keep its order.
  auto compute = [](const Tensor &x) { materialize({sum(exp(x)), -x[0]}); };
  compute(floats({50, 300}).tensor);
  Tensor x = floats({9001, 301}).tensor;
  compute(x);
  EXPECT_EQ(growthOf(&Stats::programs_compiled,
                     [&] {
                       for (int run = 0; run < 100; ++run)
                         compute(x);
                     }),
            0);
}

TEST_P(ChangingSizesTest, ACacheThatFillsCompilesOnlyAtItsFirstStep) {
  constexpr int64_t heads = 4, page = 160, capacity = 5 * page, width = 128;
  Twin query = floats({heads, width, 1});
  Twin all = floats({heads, capacity, width});
  Tensor cache = clone(all.tensor);
  materialize(cache);
  Stats first;
  for (int64_t place = 1; place < capacity; place += page / 2) {
    int64_t length = (place / page + 1) * page;
    cache[Slice{}, place] = all.tensor[Slice{}, place];
    Tensor scores = matmul(cache[Slice{}, Slice{0, length}], query.tensor);
    materialize({scores, cache});
    if (place == 1)
      first = stats();
    Array expected = matmul(slice(all, {{}, {0, length}}), query).array;
    EXPECT_TRUE(matches(scores, expected)) << place;
  }
  EXPECT_EQ(stats().kernels_compiled, first.kernels_compiled);
  // One plan for each page, whose offset is known to move.
  EXPECT_EQ(stats().programs_compiled - first.programs_compiled,
            capacity / page);
}

LATTEN_FOR_EACH_CPU(ChangingSizesTest);

} // namespace
} // namespace latten::test
