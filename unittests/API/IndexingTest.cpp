//===- IndexingTest.cpp - Indexing with tensors ---------------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using IndexingTest = Fixture;
LATTEN_CPU_SUITE(IndexingCpuTest);

TEST_P(IndexingCpuTest, EveryElementType) {
  for (DType type : AllDTypes) {
    Twin x = sample(type, {5, 21}, Values::Spread);
    check(gather(x, 1, sampleIndices(21, {5, 35})));
  }
}

TEST_F(IndexingTest, EveryIndexType) {
  Twin x = sample(Float32, {100, 3}, Values::Spread);
  for (DType type : AllDTypes)
    if (isInteger(type))
      check(take(x, sampleIndices(100, {19}, type), 0));
}

TEST_F(IndexingTest, Take) {
  Twin x = sample(Int32, {4, 9, 17}, Values::Spread);
  for (int64_t axis : {0, 1, -1})
    for (const Sizes &shape : {Sizes{}, Sizes{0}, Sizes{33}, Sizes{2, 1, 3}})
      check(take(x, sampleIndices(x.shape()[fromStart(axis, 3)], shape), axis));
  Twin table = sample(Float32, {LongLength}, Values::Spread);
  check(take(table, sampleIndices(LongLength, {LongLength}), 0));
  Twin deep = sample(Int8, {2, 1, 2, 3, 2, 1, 2});
  check(take(deep, sampleIndices(3, {2, 2}), 3));
}

TEST_F(IndexingTest, Gather) {
  for (Arrangement arrangement : AllArrangements) {
    Twin x = sample(Float32, {6, 6, 19}, arrangement, Values::Spread);
    check(gather(x, 0, sampleIndices(6, {2, 6, 19})));
    check(gather(x, -1, transpose(sampleIndices(19, {6, 21, 1}))));
  }
  Twin row = sample(Int16, {1, 9}, Values::Spread);
  check(gather(row, 1, sampleIndices(9, {4, 3})));
  check(gather(row, 1, sampleIndices(9, {1, 0})));
}

TEST_F(IndexingTest, GatherFusesWithItsNeighbours) {
  Twin x = function("square")(sample(Int32, {7, 19}));
  Twin best = reduction("argmax")(x, {1}, /*keepDims=*/true);
  check(function("subtract")(x, gather(x, 1, best)));
  Twin order = sampleIndices(7, {7});
  check(reduction("sum")(take(x, take(order, order, 0), 0), {0}));
}

TEST_F(IndexingTest, ScatterKeepsTheLastAndScatterAddAll) {
  for (bool accumulate : {false, true}) {
    for (DType type : std::span(AllDTypes).subspan(accumulate)) {
      Twin x = sample(type, {3, 5});
      Twin indices = sampleIndices(5, {3, 35});
      check(scatter(x, 1, indices, sample(type, {3, 35}), accumulate));
      check(x);
    }
    for (Arrangement arrangement : AllArrangements) {
      Twin x = sample(Float32, {4, 19}, arrangement);
      Twin values = sample(Float32, {9, 19}, arrangement);
      check(scatter(x, -2, sampleIndices(4, {9, 19}), values, accumulate));
    }
  }
}

TEST_F(IndexingTest, ScatterBroadcasts) {
  const struct {
    Sizes x, indices, values;
  } rows[] = {{{5, 17}, {8, 1}, {8, 17}},
              {{5, 17}, {8, 17}, {17}},
              {{5, 17}, {0, 17}, {}},
              {{7}, {LongLength}, {LongLength}},
              {{50, 301}, {523, 301}, {523, 301}}};
  for (const auto &row : rows) {
    Twin x = sample(Float32, row.x);
    Twin indices = sampleIndices(row.x[0], row.indices);
    Twin values = sample(Float32, row.values);
    for (bool accumulate : {false, true})
      check(scatter(x, 0, indices, values, accumulate));
  }
  Tensor indices = upload(Int64, {2, 0, 2}).tensor;
  EXPECT_TRUE(holds(scatter(zeros({3}), 0, indices, 7), {7, 0, 7}));
  EXPECT_TRUE(holds(scatterAdd(ones({3}), 0, indices, 1), {2, 1, 3}));
}

TEST_F(IndexingTest, ScatterInPlace) {
  Tensor x = zeros({4}, Int32);
  scatterInPlace(x, 0, upload(Int64, {-1, 1}).tensor, 5);
  EXPECT_TRUE(holds(x, {0, 5, 0, 5}));
}

} // namespace
} // namespace latten::test
