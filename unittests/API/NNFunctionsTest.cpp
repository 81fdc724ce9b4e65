//===- NNFunctionsTest.cpp - What the comparison with PyTorch cannot show -===//
//
// Bindings/Python/test_functions.py compares the values and gradients.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

using NNFunctionsTest = Fixture;
using Kind = Error::Kind;

Tensor floats(const std::vector<float> &values,
              std::optional<Shape> shape = {}) {
  return fromVector(values, shape);
}

TEST_F(NNFunctionsTest, HalfTypesRoundOnce) {
  std::function<Tensor(const Tensor &)> functions[] = {
      nn::silu,
      nn::geluTanh,
      nn::mish,
      nn::hardswish,
      nn::selu,
      [](const Tensor &x) { return nn::rmsNorm(x); },
      [](const Tensor &x) { return nn::groupNorm(x, 2); },
      [](const Tensor &x) { return nn::adaptiveAvgPool2d(x, {2, 3}); }};
  Tensor x = sample(BFloat16, {2, 4, 5, 7}, Values::Spread).tensor;
  for (const auto &function : functions)
    EXPECT_EQ(bytesOf(function(x)),
              bytesOf(astype(function(astype(x, Float32)), BFloat16)));
}

TEST_F(NNFunctionsTest, LinearAccumulatesHalfWeightsInFloat32) {
  // bfloat16 holds neither the input nor the sum.
  Tensor x = full({2, 300}, 1 + 0x1p-10);
  EXPECT_TRUE(
      holds(nn::linear(x, ones({1, 300}, BFloat16), ones({1}, BFloat16)),
            "float32[2, 1]", {301 + 300 * 0x1p-10, 301 + 300 * 0x1p-10}));
}

TEST_F(NNFunctionsTest, DropoutKeepsTheMeanAndItsMaskInTheGradient) {
  Tensor x = ones({20000}).requireGrad();
  random::seed(1);
  Tensor y = nn::dropout(x, 0.75);
  EXPECT_TRUE(all((y == 0) | (y == 4)).item<bool>());
  // Five standard deviations.
  EXPECT_NEAR(mean(y).item<double>(), 1, 5 * std::sqrt(3.0 / 20000));
  EXPECT_EQ(bytesOf(grad(sum(y), {x})[0]), bytesOf(y));
  EXPECT_NE(bytesOf(nn::dropout(x, 0.75)), bytesOf(y));
  EXPECT_TRUE(holds(nn::dropout(ones({2}), 1), {0, 0}));
  EXPECT_TRUE(holds(nn::dropout(ones({2}), 0.5, /*training=*/false), {1, 1}));
}

TEST_F(NNFunctionsTest, AttentionDropsWeights) {
  // With one key, each result is its value, doubled or dropped.
  Tensor y = nn::attention(ones({500, 1}), ones({1, 1}), ones({1, 1}),
                           {.dropout = 0.5});
  EXPECT_TRUE(holds(stack({min(y), max(y)}), {0, 2}));
}

TEST_F(NNFunctionsTest, AMaskAndCausalityBothHold) {
  Tensor x = zeros({3, 2}), values = floats({1, 2, 4}, Shape{3, 1});
  for (const Tensor &mask : {arange(3) > 0, floats({-INFINITY, 0, 0})})
    EXPECT_TRUE(
        holds(nn::attention(x, x, values, {.mask = mask, .causal = true}),
              {0, 2, 3}));
}

TEST_F(NNFunctionsTest, MaskedAttentionStoresNoScores) {
  if (!getDefaultDevice().isCPU())
    GTEST_SKIP() << "only the CPU has a kernel for attention";
  if (getOptions().eager)
    GTEST_SKIP() << "eager mode fuses nothing";
  constexpr int64_t length = 512;
  Tensor x = random::normal({2, length, 8});
  for (const Tensor &mask : {arange(length) < 300, random::normal({length})}) {
    materialize({x, mask});
    Tensor y = nn::attention(x, x, x, {.mask = mask, .scale = 0.5});
    EXPECT_NE(explain(y).find("attend"), std::string::npos) << explain(y);
  }
}

TEST_F(NNFunctionsTest, BatchNormMovesItsStatisticsOnlyInTraining) {
  Tensor x = floats({1, 3, 8}, Shape{3, 1}).requireGrad();
  Tensor centre = zeros({1}), variance = ones({1});
  nn::batchNorm(x, centre, variance);
  nn::batchNorm(x, centre, variance, {}, {},
                {.training = true, .momentum = 0.5});
  EXPECT_TRUE(holds(centre, {2}));
  EXPECT_FLOAT_EQ(variance.item<float>(), 7);
  EXPECT_FALSE(centre.requiresGrad());
}

TEST_F(NNFunctionsTest, NegativeLabelsAndTokensAreOutOfRange) {
  Tensor table = ones({2, 3});
  for (int8_t bad : {-1, -3, -4, 3}) {
    Tensor indices = fromVector<int8_t>({0, bad});
    EXPECT_TRUE(fails([&] { materialize(nn::crossEntropy(table, indices)); },
                      Kind::Index, {"crossEntropy", "NNFunctionsTest.cpp"}));
    EXPECT_TRUE(fails([&] { materialize(nn::embedding(indices, table)); },
                      Kind::Index, {"embedding", "NNFunctionsTest.cpp"}));
  }
}

TEST_F(NNFunctionsTest, BadArgumentsAreNamed) {
  Tensor x = ones({2, 3}), three = ones({3}), labels = zeros({2}, Int64);
#define EXPECT_REFUSED(call, kind, ...)                                        \
  EXPECT_TRUE(fails([&] { call; }, Kind::kind, {__VA_ARGS__}))
  EXPECT_REFUSED(nn::hardtanh(x, 1, 0), Value, "hardtanh", "empty");
  EXPECT_REFUSED(nn::glu(x), Value, "glu", "even");
  EXPECT_REFUSED(nn::rmsNorm(x, x), Value, "rmsNorm", "shape [3]");
  EXPECT_REFUSED(nn::groupNorm(x, 2), Value, "groupNorm", "2 groups");
  EXPECT_REFUSED(nn::groupNorm(three, 1), Value, "groupNorm", "channels");
  EXPECT_REFUSED(nn::batchNorm(x, {}, {}), Value, "batchNorm", "running");
  EXPECT_REFUSED(nn::batchNorm(x, three, {}), Value, "batchNorm", "both");
  EXPECT_REFUSED(nn::batchNorm(ones({1, 3}), {}, {}, {}, {}, {true}), Value,
                 "more than one");
  EXPECT_REFUSED(nn::normalize(x, 0), Value, "normalize", "order");
  EXPECT_REFUSED(nn::linear(x, transpose(x)), Value, "linear", "float32[3, 2]");
  EXPECT_REFUSED(nn::linear(x, x, three), Value, "linear", "bias");
  EXPECT_REFUSED(nn::embedding(x, x), Type, "embedding", "integers");
  EXPECT_REFUSED(nn::embedding(labels, x, 2), Value, "padding index 2");
  EXPECT_REFUSED(nn::dropout(x, NAN), Value, "dropout", "probability");
  EXPECT_REFUSED(nn::adaptiveAvgPool2d(x, 1), Value, "adaptiveAvgPool2d");
  EXPECT_REFUSED(nn::adaptiveAvgPool2d(x[NewAxis], 0), Value, "positive");
  EXPECT_REFUSED(nn::attention(x, x, x, {.mask = labels}), Type, "mask");
  EXPECT_REFUSED(nn::attention(x, x, x, {.mask = x}), Value, "mask", "[2, 2]");
  EXPECT_REFUSED(nn::crossEntropy(x, labels, {.weight = x}), Value, "weight");
  EXPECT_REFUSED(nn::crossEntropy(x, labels, {.labelSmoothing = 2}), Value,
                 "smoothing");
  EXPECT_REFUSED(nn::mseLoss(x, three), Value, "mseLoss", "shape [2, 3]");
#undef EXPECT_REFUSED
}

} // namespace
} // namespace latten::test
