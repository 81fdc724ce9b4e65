//===- LazinessTest.cpp - What runs and compiles, and when ----------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

class LazinessTest : public Fixture {
protected:
  Tensor buffer(const Sizes &shape) {
    return sample(Float32, shape, Values::Spread).tensor;
  }
  /// How many kernels compute `result`.
  static int64_t kernelsOf(const Tensor &result) {
    return growthOf(&Stats::kernels_launched, [&] { materialize(result); });
  }
};

TEST_F(LazinessTest, NothingRunsUntilAValueIsNeeded) {
  Tensor x = buffer({4, 5});
  Stats before = stats();
  Tensor y =
      sum(exp(matmul(x, transpose(x)))[Slice{1}], 1) + random::normal({3});
  EXPECT_EQ(y.shape(), Shape{3});
  EXPECT_EQ(y.dtype(), Float32);
  EXPECT_EQ(y.strides(), Dims{1});
  EXPECT_NE(toMLIR({y}).find("lazy.matmul"), std::string::npos);
  EXPECT_FALSE(y.isMaterialized());
  EXPECT_EQ(stats().programs_run, before.programs_run);
  EXPECT_EQ(stats().kernels_compiled, before.kernels_compiled);

  EXPECT_EQ(growthOf(&Stats::programs_run, [&] { y.toVector<float>(); }), 1);
  EXPECT_TRUE(y.isMaterialized());
  EXPECT_EQ(growthOf(&Stats::programs_run, [&] { y[1].item<float>(); }), 0);
}

TEST_F(LazinessTest, SeveralResultsAreOneProgram) {
  Tensor x = buffer({9, 9});
  EXPECT_EQ(growthOf(&Stats::programs_run,
                     [&] { materialize({x + 1, sum(x), matmul(x, x)}); }),
            1);
}

TEST_F(LazinessTest, EagerModeRunsEachOp) {
  setOption(&Options::eager, true);
  EXPECT_TRUE((buffer({3}) + 1).isMaterialized());
}

TEST_F(LazinessTest, RepeatedTraceCompilesNothing) {
  auto step = [&](double rate) {
    Tensor x = buffer({11, 23});
    Tensor noisy = x * rate + random::uniform({11, 23});
    materialize(nn::softmax(matmul(noisy, transpose(x))));
  };
  EXPECT_EQ(growthOf(&Stats::programs_compiled, [&] { step(0.25); }), 1);
  EXPECT_EQ(growthOf(&Stats::programs_compiled, [&] { step(0.25); }), 0);
  // A number that is seen to vary becomes an argument.
  step(0.3);
  Stats before = stats();
  for (double rate : {0.4, 0.6, 0.7})
    step(rate);
  EXPECT_EQ(stats().programs_compiled, before.programs_compiled);
  EXPECT_EQ(stats().kernels_compiled, before.kernels_compiled);
}

TEST_F(LazinessTest, EqualLayersCompileOnce) {
  auto compiledFor = [&](int layers, int64_t width) {
    Tensor x = buffer({7, width});
    for (int layer = 0; layer < layers; ++layer)
      x = tanh(matmul(x, buffer({width, width})));
    return growthOf(&Stats::kernels_compiled, [&] { materialize(x); });
  };
  EXPECT_GT(compiledFor(3, 43), 0);
  EXPECT_EQ(compiledFor(12, 43), 0);
}

TEST_F(LazinessTest, SimilarTracesAreNotConfused) {
  Twin a = sample(Int32, {4, 4}, Values::Spread);
  Twin b = sample(Int32, {4, 4}, Values::Spread);
  const Twin operands[] = {a, b, transpose(a), flip(a, {0}), cast(a, UInt32)};
  for (const Twin &lhs : operands) {
    for (const Twin &rhs : operands) {
      check(function("subtract")(function("maximum")(lhs, rhs), lhs));
      flush();
    }
  }
  for (const Twin &piece : split(function("negative")(a), {2, 2}, 0)) {
    check(function("abs")(piece));
    flush();
  }
}

TEST_F(LazinessTest, PointwiseOpsAndViewsAreOneKernel) {
  Tensor x = buffer({64, 100});
  Tensor y = flip(transpose(exp(x) * buffer({100}) + 1))[Slice{1, {}, 2}];
  EXPECT_EQ(kernelsOf(where(y > 2, y, 0)), 1);
  EXPECT_EQ(kernelsOf(sum(tanh(x) * buffer({64, 1}), 1) / 3), 1);
}

TEST_F(LazinessTest, SoftmaxIsOneKernel) {
  Tensor x = buffer({64, 100});
  Tensor powers = exp(x - max(x, -1, true));
  EXPECT_EQ(kernelsOf(powers / sum(powers, -1, true)), 1);
  EXPECT_EQ(kernelsOf(nn::softmax(x * 2)), 1);
}

TEST_F(LazinessTest, LayerNormIsOneKernel) {
  Tensor x = buffer({4, 16, 100});
  Tensor weight = buffer({100});
  Tensor centered = x - mean(x, -1, true);
  Tensor variance = mean(centered * centered, -1, true);
  EXPECT_EQ(kernelsOf(centered * rsqrt(variance + 1e-5) * weight + weight), 1);
  EXPECT_EQ(kernelsOf(nn::layerNorm(x * 2, weight, weight)), 1);
}

TEST_F(LazinessTest, MatmulWithBiasAndReluIsOneKernel) {
  Tensor product = matmul(buffer({64, 100}), buffer({100, 80}));
  EXPECT_EQ(kernelsOf(nn::relu(product + buffer({80}))), 1);
}

/// Each reader invites another way to compute the value: with other neighbours,
/// along another axis, or in another program.
TEST_F(LazinessTest, AValueHasOneBitPattern) {
  Tensor a = buffer({37, 150});
  Tensor b = buffer({37, 150});
  Tensor c = buffer({150, 37});
  const std::function<Tensor()> recipes[] = {
      [&] { return a * b; },
      [&] { return a * b + transpose(c); },
      [&] { return exp(a) * b - a * a; },
      [&] { return sum(a * b, 1, true); },
      [&] { return sum(a, 0, true); },
      [&] { return sum(reshape(a, {37, 50, 3}), 2); },
      [&] { return nn::softmax(a); },
      [&] { return cumulativeSum(a, 1); },
      [&] { return matmul(a, c); },
      [&] { return astype(a, Float16) * astype(b, Float16); }};
  for (const auto &recipe : recipes) {
    SCOPED_TRACE(toText("recipe ", &recipe - recipes));
    Tensor value = recipe();
    // An FMA that absorbed the value would leave its rounding error here.
    Tensor difference = value - value;
    materialize(difference);
    Tensor transposed = clone(transpose(value));
    materialize(transposed);
    Tensor row = clone(value[-1]);
    materialize(row);
    Tensor largest = max(value, 0);
    materialize(largest);

    materialize(value);
    EXPECT_TRUE(holds(any(difference), {0}));
    EXPECT_EQ(bytesOf(transposed), bytesOf(transpose(value)));
    EXPECT_EQ(bytesOf(row), bytesOf(value[-1]));
    EXPECT_EQ(bytesOf(largest), bytesOf(max(value, 0)));
  }
}

} // namespace
} // namespace latten::test
