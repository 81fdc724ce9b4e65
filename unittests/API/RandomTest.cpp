//===- RandomTest.cpp - Random numbers ------------------------------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <map>
#include <set>

namespace latten::test {
namespace {

using RandomTest = Fixture;
LATTEN_CPU_SUITE(RandomCpuTest);

/// The largest gap between the distribution of `draws` and `cdf`.
double distanceFrom(double (*cdf)(double), const Tensor &draws) {
  std::vector<double> values = draws.toVector<double>();
  std::ranges::sort(values);
  double gap = 0;
  for (size_t i = 0; i < values.size(); ++i)
    gap = std::max(gap, std::abs(cdf(values[i]) - (i + 0.5) / values.size()));
  return gap;
}

/// The Kolmogorov-Smirnov bound that one sample in a thousand exceeds, plus the
/// share of the range that one value of `type` stands for.
double allowedDistance(DType type) {
  return 1.95 / std::sqrt(LongLength) + double(ulp(type, 0.5));
}

TEST_F(RandomTest, Distributions) {
  random::seed(1);
  for (DType type : {Float16, BFloat16, Float32, Float64}) {
    SCOPED_TRACE(type);
    Tensor uniform = random::uniform({LongLength}, type);
    Tensor normal = random::normal({LongLength}, type);
    EXPECT_EQ(uniform.dtype(), type);
    EXPECT_EQ(normal.dtype(), type);
    EXPECT_LT(distanceFrom([](double x) { return x; }, uniform),
              allowedDistance(type));
    EXPECT_LT(
        distanceFrom([](double x) { return std::erfc(-x * M_SQRT1_2) / 2; },
                     normal),
        allowedDistance(type));
    EXPECT_TRUE(
        holds(all((uniform >= 0) & (uniform < 1) & isfinite(normal)), {1}));
  }
}

TEST_F(RandomTest, IntegersCoverTheirRangeEvenly) {
  random::seed(2);
  Tensor draws = random::integers(-3, 4, {LongLength}, Int8);
  EXPECT_EQ(draws.dtype(), Int8);
  std::map<int, int> counts;
  for (int value : draws.toVector<int>())
    ++counts[value];
  EXPECT_EQ(counts.size(), 7U);
  for (int value = -3; value < 4; ++value)
    EXPECT_NEAR(counts[value], LongLength / 7.0,
                4 * std::sqrt(LongLength / 7.0));

  Tensor wide = random::integers(INT64_MIN, INT64_MAX, {LongLength});
  EXPECT_LT(distanceFrom([](double x) { return x * 0x1p-64 + 0.5; }, wide),
            allowedDistance(Float64));
  EXPECT_TRUE(holds(random::integers(255, 256, {2}, UInt8), {255, 255}));
}

TEST_F(RandomTest, DrawsAndSeedsDoNotOverlap) {
  std::set<double> seen;
  for (uint64_t seed : {uint64_t(0), uint64_t(1), uint64_t(1) << 32}) {
    random::seed(seed);
    for (int draw = 0; draw < 3; ++draw)
      for (double value : random::uniform({10, 10}, Float64).toVector<double>())
        seen.insert(value);
  }
  EXPECT_EQ(seen.size(), 900U);
}

TEST_F(RandomTest, PositionIsFixedWhenRecorded) {
  random::seed(3);
  std::vector<std::byte> first = bytesOf(random::uniform({33}));
  bytesOf(random::normal({5}));
  std::vector<std::byte> third = bytesOf(random::normal({7, 3}));

  random::seed(3);
  Tensor early = random::uniform({33});
  random::normal({5});
  Tensor late = random::normal({7, 3});
  random::seed(4);
  EXPECT_EQ(bytesOf(late), third);
  EXPECT_EQ(bytesOf(early), first);
}

TEST_F(RandomTest, EmptyAndRankZero) {
  EXPECT_TRUE(holds(random::normal({2, 0}), "float32[2, 0]", {}));
  EXPECT_TRUE(holds(random::uniform({}) < 1, "bool[]", {1}));
}

TEST_P(RandomCpuTest, EveryCpuDrawsTheSameBits) {
  auto draw = [] {
    random::seed(5);
    return std::pair{bytesOf(random::uniform({67})),
                     bytesOf(random::integers(0, 1000, {67}))};
  };
  auto here = draw();
  setOption(&Options::cpu, "native");
  EXPECT_EQ(draw(), here);
}

} // namespace
} // namespace latten::test
