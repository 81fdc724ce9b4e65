//===- FaultsTest.cpp - Errors that only running finds --------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using FaultsTest = Fixture;

/// Whether reading `tensor` blames `op` on `line` of this file.
testing::AssertionResult blames(const Tensor &tensor, const char *op,
                                int line) {
  return fails([&] { materialize(tensor); }, Error::Kind::Index,
               {op, toText("FaultsTest.cpp:", line)});
}

Tensor indices(const std::vector<Real> &values, DType type = Int64) {
  return upload(type, values).tensor;
}

TEST_F(FaultsTest, NameTheOpAndTheCallersLine) {
  Tensor x = ones({3});
  Tensor bad = indices({0, 3});
  Tensor logits = ones({2, 3});
  EXPECT_TRUE(blames(take(x, bad), "take", __LINE__));
  EXPECT_TRUE(blames(take(x, bad), "take", __LINE__));
  EXPECT_TRUE(blames(gather(x, 0, bad), "gather", __LINE__));
  EXPECT_TRUE(blames(scatter(x, 0, bad, 1), "scatter", __LINE__));
  EXPECT_TRUE(blames(scatterAdd(x, 0, bad, 1), "scatterAdd", __LINE__));
  EXPECT_TRUE(blames(nn::crossEntropy(logits, bad), "crossEntropy", __LINE__));
}

TEST_F(FaultsTest, EveryIndexOutOfRangeIsFound) {
  Tensor x = ones({3});
  for (Real index : Sizes{3, -4, 1LL << 32, INT64_MAX, INT64_MIN})
    EXPECT_TRUE(blames(take(x, indices({index})), "take", __LINE__)) << index;
  // As an int64, this would be -1.
  Tensor huge = indices({UINT64_MAX}, UInt64);
  EXPECT_TRUE(blames(take(x, huge), "take", __LINE__));
  EXPECT_TRUE(blames(take(x, full({1}, 3)), "take", __LINE__));

  for (int64_t position : Sizes{0, LongLength / 2, LongLength - 1}) {
    std::vector<Real> many(LongLength);
    many[position] = 3;
    EXPECT_TRUE(blames(take(x, indices(many)), "take", __LINE__)) << position;
  }
}

TEST_F(FaultsTest, SpoilOnlyTheirDependents) {
  Tensor shared = arange(3) * 2;
  auto [bad, line] = std::pair(take(shared, indices({5, 0})), __LINE__);
  Tensor dependent = sum(bad) + shared;
  Tensor sound = take(shared, indices({2, 0})) + 1;
  EXPECT_THROW(materialize({dependent, sound, bad}), Error);
  EXPECT_TRUE(holds(sound, {5, 1}));
  EXPECT_TRUE(holds(shared, {0, 2, 4}));
  // They stay spoiled, and so is work that is recorded later.
  for (const Tensor &spoiled : {bad, dependent, bad[1], bad * 0})
    EXPECT_TRUE(blames(spoiled, "take", line));
}

TEST_F(FaultsTest, BarrierFinishesTheRestAndReportsOnce) {
  Tensor bad = take(ones({3}), indices({3}));
  Tensor sound = arange(2) + 1;
  EXPECT_TRUE(fails(barrier, Error::Kind::Index, {"take"}));
  EXPECT_TRUE(sound.isMaterialized());
  EXPECT_NO_THROW(barrier());
  EXPECT_THROW(bad.item<float>(), Error);
}

TEST_F(FaultsTest, DroppedResultNeverThrows) {
  take(ones({3}), indices({3}));
  EXPECT_NO_THROW(barrier());
}

TEST_F(FaultsTest, BadWriteWritesNothingAndThrowsOnce) {
  Tensor x = arange(3);
  int line = __LINE__ + 1;
  scatterInPlace(x, 0, indices({0, 3}), 9);
  EXPECT_TRUE(blames(x, "scatter", line));
  EXPECT_TRUE(holds(x, {0, 1, 2}));
}

TEST_F(FaultsTest, FailedAllocationLeavesTheInputsIntact) {
  Tensor small = upload(Float64, {1, 2}).tensor * 2;
  int64_t half = MaxElements / 2;
  // More than any address space holds, as a result and as a temporary.
  Tensor result = broadcastTo(small, {half, 2}) + 1;
  Tensor total = sum(cumulativeSum(result, 0));
  for (const Tensor &huge : {result, total, result})
    EXPECT_TRUE(fails([&] { materialize(huge); }, Error::Kind::Memory, {}));
  EXPECT_TRUE(holds(small, {2, 4}));
  EXPECT_TRUE(holds(result[half - 1] * 2, {6, 10}));
}

} // namespace
} // namespace latten::test
