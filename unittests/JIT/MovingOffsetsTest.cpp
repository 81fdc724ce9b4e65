//===- MovingOffsetsTest.cpp - One plan for slices at many places ---------===//

#include "Harness/Fixture.h"

#include <numeric>

namespace latten::test {
namespace {

class MovingOffsetsTest : public Fixture {
protected:
  /// Runs `step` at each place, and expects no compile after the second.
  static void expectTwoPlans(const std::function<void(int64_t)> &step) {
    step(1);
    step(4);
    for (int64_t place : {0, 7, 2, 3, 4, 1})
      EXPECT_EQ(growthOf(&Stats::programs_compiled, [&] { step(place); }), 0)
          << place;
  }
  static void expectRight(const Twin &result) {
    EXPECT_TRUE(matches(result.tensor, result.array)) << result;
  }
};

TEST_F(MovingOffsetsTest, Slices) {
  for (DType type : {Float32, Int8, Float64}) {
    Twin x = sample(type, {20, 45});
    Twin weight = sample(type, {45, 18});
    expectTwoPlans([&](int64_t i) {
      expectRight(matmul(slice(x, {{i, i + 9}}), weight));
    });
    expectTwoPlans([&](int64_t i) {
      Twin corner = slice(x, {{i, i + 5}, {2 * i, 2 * i + 19, 2}});
      expectRight(function("add")(corner, slice(x, {{0, 5}, {0, 10}})));
    });
    expectTwoPlans([&](int64_t i) {
      Twin back = slice(flip(transpose(x), {0}), {{i + 30, i, -1}});
      expectRight(reduction("max")(slice(back, {{3}, {i, i + 6}}), {0}));
    });
  }
}

TEST_F(MovingOffsetsTest, NeedNoNewKernelOnACPU) {
  if (!getDefaultDevice().isCPU())
    GTEST_SKIP() << "code for a GPU depends on the alignment of its operands";
  Twin x = sample(Float32, {100});
  auto step = [&](int64_t i) {
    expectRight(function("abs")(slice(x, {{i, i + 50}})));
  };
  step(0);
  EXPECT_EQ(growthOf(&Stats::kernels_compiled, [&] { step(1), step(2); }), 0);
}

TEST_F(MovingOffsetsTest, PiecesOfASplitAndOfAProduct) {
  Twin x = sample(Float32, {8, 30});
  expectTwoPlans([&](int64_t i) {
    expectRight(function("abs")(split(x, Sizes(8, 1), 0)[i]));
  });
  expectTwoPlans([&](int64_t i) {
    Twin row = function("abs")(slice(matmul(x, transpose(x)), {{i, i + 1}}));
    expectRight(row);
  });
}

TEST_F(MovingOffsetsTest, WritesStayInPlace) {
  Tensor cache = zeros({3, 8, 5}) + 0;
  materialize(cache);
  std::vector<Real> expected(cache.numElements());
  const void *address = cache.data();
  expectTwoPlans([&](int64_t i) {
    cache[Slice{}, i] += i + 1;
    materialize(cache);
    for (int64_t element = 0; element < std::ssize(expected); ++element)
      expected[element] += element / 5 % 8 == i ? i + 1 : 0;
    EXPECT_TRUE(holds(cache, expected));
    EXPECT_EQ(cache.data(), address);
  });
}

TEST_F(MovingOffsetsTest, AWriteMayOverlapWhatItReads) {
  std::vector<Real> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  Tensor x = upload(Int32, expected).tensor;
  expectTwoPlans([&](int64_t i) {
    x[Slice{i, i + 150}] = x[Slice{7 - i, 157 - i}];
    materialize(x);
    std::vector<Real> old = expected;
    std::copy_n(old.begin() + 7 - i, 150, expected.begin() + i);
    EXPECT_TRUE(holds(x, expected));
  });
}

} // namespace
} // namespace latten::test
