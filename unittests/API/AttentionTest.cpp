//===- AttentionTest.cpp - A softmax between two products -----------------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

class AttentionTest : public CpuFixture {
protected:
  using Scores = std::function<Tensor(const Tensor &)>;

  Tensor floats(const Sizes &shape, DType type = Float32) {
    return sample(type, shape, Values::Spread).tensor;
  }

  /// Compares with the same ops in float64, each run by itself.
  static void expectRight(const Tensor &query, const Tensor &key,
                          const Tensor &value, const Scores &adjust) {
    auto stored = [](const Tensor &x) {
      Tensor wide = astype(x, Float64);
      materialize(wide);
      return wide;
    };
    Tensor weights = stored(nn::softmax(
        stored(adjust(stored(matmul(stored(query), transpose(stored(key))))))));
    std::vector<double> expected =
        matmul(weights, stored(value)).toVector<double>();

    Tensor result =
        matmul(nn::softmax(adjust(matmul(query, transpose(key)))), value);
    int64_t kernels =
        growthOf(&Stats::kernels_launched, [&] { materialize(result); });
    EXPECT_EQ(kernels, 1) << result.desc();
    double tolerance = result.dtype() == Float32 ? 5e-5 : 1e-13;
    std::vector<double> actual = result.toVector<double>();
    for (size_t i = 0; i < actual.size(); ++i) {
      if (std::isfinite(expected[i]))
        ASSERT_NEAR(actual[i], expected[i], tolerance) << result.desc() << i;
      else
        ASSERT_EQ(toText(std::isnan(actual[i]) ? NAN : actual[i]),
                  toText(std::isnan(expected[i]) ? NAN : expected[i]))
            << i;
    }
  }

  static Tensor distances(const Tensor &scores) {
    return expandDims(arange(0, scores.size(-2)), 1) -
           arange(0, scores.size(-1));
  }
  static Tensor causal(const Tensor &scores) {
    return where(distances(scores) >= 0, scores * 0.125, -INFINITY);
  }
};

TEST_P(AttentionTest, SizesAroundTheBlocks) {
  const std::array<int64_t, 4> rows[] = {{8, 5, 5, 2},      {16, 16, 16, 16},
                                         {47, 130, 9, 17},  {64, 66, 32, 6},
                                         {65, 200, 33, 70}, {150, 7, 8, 13}};
  for (DType type : {Float32, Float64}) {
    for (auto [queries, keys, depth, width] : rows) {
      // Code for these sizes alone, unless the type is float64.
      if (type == Float32)
        setOptions(getOptions());
      Tensor query = floats({2, queries, depth}, type);
      Tensor key = floats({2, keys, depth}, type);
      Tensor value = floats({2, keys, width}, type);
      expectRight(query, key, value, [](const Tensor &x) { return x * 0.125; });
      expectRight(query, key, value, causal);
    }
  }
}

TEST_P(AttentionTest, Masks) {
  Tensor query = floats({2, 3, 100, 8});
  Tensor key = permuteDims(floats({2, 150, 3, 8}), {0, 2, 1, 3});
  Tensor value = floats({2, 1, 150, 9});
  Tensor bias = floats({100, 150});
  Tensor holes = bias > 3;
  Tensor padding =
      reshape(arange(0, 150), {1, 150}) >= floats({2, 1, 1, 1}) * 10 + 60;
  materialize({holes, padding});
  const Scores masks[] = {
      [&](const Tensor &x) { return x * 0.125 + bias; },
      [&](const Tensor &x) { return where(holes, x * 0.125, -INFINITY); },
      [&](const Tensor &x) { return where(padding, -1e9, x * 0.125); },
      [](const Tensor &x) {
        return where(abs(distances(x)) < 9, x * 0.125, -INFINITY);
      },
      // The first rows see nothing, and so are NaN, or else see everything.
      [](const Tensor &x) {
        return where(distances(x) > 70, x * 0.125, -INFINITY);
      },
      [](const Tensor &x) { return where(distances(x) > 70, x * 0.125, -1e9); },
      [](const Tensor &x) { return where(distances(x) > 0, x * 0.125, -2); }};
  for (const Scores &mask : masks)
    expectRight(query, key, value, mask);
}

TEST_P(AttentionTest, ValuesThatAreNotFiniteCountEvenIfMasked) {
  Tensor query = floats({70, 8});
  Tensor key = floats({300, 8});
  Tensor value = floats({300, 5});
  value[299, 1] = INFINITY;
  value[200, 3] = NAN;
  query[9, 0] = NAN;
  key[250, 0] = NAN;
  materialize({query, key, value});
  expectRight(query, key, value, causal);
}

TEST_P(AttentionTest, HugeValuesOverflowNoSoonerThanUnfused) {
  Tensor result =
      nn::attention(zeros({4, 8}), zeros({100, 8}), full({100, 4}, 3e38));
  for (float element : result.toVector<float>())
    EXPECT_NEAR(element, 3e38, 3e33);
}

TEST_P(AttentionTest, NeedsNoMemoryForTheScores) {
  Tensor x = floats({2048, 8});
  resetPeakBytes();
  int64_t before = stats().bytes_in_use;
  materialize(nn::attention(x, x, x, /*causal=*/true));
  EXPECT_LT(stats().peak_bytes_in_use - before, 2048 * 2048 / 8 * 4);
}

LATTEN_FOR_EACH_CPU(AttentionTest);

} // namespace
} // namespace latten::test
