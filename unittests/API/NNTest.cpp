//===- NNTest.cpp - Neural network functions ------------------------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <numeric>

namespace latten::test {
namespace {

using NNTest = Fixture;
LATTEN_CPU_SUITE(NNCpuTest);

constexpr DType FloatTypes[] = {Float16, BFloat16, Float32, Float64};

/// The error of a composite of about a dozen rounded steps, on terms of the
/// size `scale`. Half types round only the result.
Element near(DType type, Real value, Real scale) {
  return {value, 16 * epsilon(type) * std::abs(scale)};
}

/// The elements along `axis` through `index`.
std::vector<Real> lineOf(const Array &x, Sizes index, int64_t axis) {
  std::vector<Real> line;
  axis = fromStart(axis, std::ssize(index));
  for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis])
    line.push_back(x.at(index).value);
  return line;
}

/// `x` reduced along `axis`, before rounding.
Array along(std::string_view name, const Twin &x, int64_t axis) {
  return reduction(name)(x, {axis}, /*keepDims=*/true).array;
}

Array logSoftmaxOf(const Twin &x, int64_t axis) {
  Array total = along("logsumexp", x, axis);
  return Array::generate(x.dtype(), x.shape(), [&](const Sizes &index) {
    Real value = x.array.at(index).value - total.at(index).value;
    return near(x.dtype(), value, 1 - value);
  });
}

Array softmaxOf(const Twin &x, int64_t axis) {
  Array result = logSoftmaxOf(x, axis);
  for (Element &element : result.elements)
    element = near(x.dtype(), std::exp(element.value), std::exp(element.value));
  return result;
}

TEST_F(NNTest, Activations) {
  for (DType type : FloatTypes) {
    Twin edges = upload(type, edgeValues(type));
    check("relu", nn::relu(edges.tensor),
          function("maximum")(edges, upload(type, {0})).array);
    check("sigmoid", nn::sigmoid(edges.tensor),
          function("sigmoid")(edges).array);
    Twin x = sample(type, {101}, Values::Spread);
    check("gelu", nn::gelu(x.tensor),
          Array::generate(type, x.shape(), [&](const Sizes &index) {
            Real value = x.array.at(index).value;
            return near(type, value * std::erfc(-value / std::sqrt(2.0L)) / 2,
                        value / 4);
          }));
  }
}

TEST_F(NNTest, SoftmaxOfEveryTypeAndAxis) {
  for (DType type : FloatTypes) {
    for (int64_t axis : {0, 1, -1}) {
      Twin x = sample(type, {5, 9, 35}, Values::Spread);
      check("softmax", nn::softmax(x.tensor, axis), softmaxOf(x, axis));
      check("logSoftmax", nn::logSoftmax(x.tensor, axis),
            logSoftmaxOf(x, axis));
    }
  }
}

TEST_P(NNCpuTest, SoftmaxOfEachLength) {
  for (int64_t length : Sizes{1, 3, 8, 17, 65, 1000, LongLength}) {
    Twin x = sample(Float32, {3, length}, Values::Spread);
    check("softmax", nn::softmax(x.tensor), softmaxOf(x, -1));
  }
}

TEST_F(NNTest, SoftmaxIsStable) {
  Tensor x = upload(Float32, {1e30, -Inf, 1e30, 0}).tensor;
  EXPECT_TRUE(holds(nn::softmax(x), {0.5, 0, 0.5, 0}));
  EXPECT_TRUE(
      holds(nn::logSoftmax(upload(Float32, {0, 1000}).tensor)[0], {-1000}));
  EXPECT_TRUE(holds(nn::softmax(zeros({2, 0})), "float32[2, 0]", {}));
}

TEST_P(NNCpuTest, LayerNorm) {
  for (DType type : FloatTypes) {
    int64_t length = between(5, 100);
    Twin x = sample(type, {2, 7, length}, Values::Spread);
    Twin weight = sample(type, {length});
    Twin bias = sample(type, {length});
    Array mean = along("mean", x, -1);
    Array variance = along("var", x, -1);
    auto normalized = [&](const Sizes &index, Real offset) {
      return (x.array.at(index).value - mean.at(index).value) /
             std::sqrt(variance.at(index).value + offset);
    };
    check("plain", nn::layerNorm(x.tensor),
          Array::generate(type, x.shape(), [&](const Sizes &index) {
            return near(type, normalized(index, 1e-5), 1);
          }));
    check("affine", nn::layerNorm(x.tensor, weight.tensor, bias.tensor, 0.5),
          Array::generate(type, x.shape(), [&](const Sizes &index) {
            return near(type,
                        normalized(index, 0.5) * weight.array.at(index).value +
                            bias.array.at(index).value,
                        4);
          }));
  }
}

TEST_F(NNTest, CrossEntropy) {
  for (DType type : FloatTypes) {
    Twin logits = sample(type, {19, 10}, Values::Spread);
    Twin labels = sampleIndices(10, {19}, UInt8);
    Array logs = logSoftmaxOf(logits, 1);
    Real loss = 0;
    for (int64_t row = 0; row < 19; ++row)
      loss -= logs.at({row, int64_t(labels.array.at({row}).value)}).value / 19;
    check("crossEntropy", nn::crossEntropy(logits.tensor, labels.tensor),
          {type, {}, {near(type, loss, loss)}});
  }
}

TEST_F(NNTest, Attention) {
  for (bool causal : {false, true}) {
    Twin query = sample(Float32, {2, 3, 9, 16});
    Twin key = sample(Float32, {2, 3, 13, 16});
    Twin value = sample(Float32, {2, 3, 13, 7});
    Array scores = matmul(query, transpose(key)).array;
    Array weights = softmaxOf(
        upload(Array::generate(Float32, scores.shape,
                               [&](const Sizes &index) {
                                 return causal && index[3] > index[2]
                                            ? -Inf
                                            : scores.at(index).value / 4;
                               })),
        -1);
    check("attention",
          nn::attention(query.tensor, key.tensor, value.tensor, causal),
          Array::generate(Float32, {2, 3, 9, 7}, [&](const Sizes &index) {
            std::vector<Real> row = lineOf(weights, index, -1);
            std::vector<Real> column = lineOf(value.array, index, -2);
            return near(Float32,
                        std::inner_product(row.begin(), row.end(),
                                           column.begin(), 0.0L),
                        4);
          }));
  }
}

} // namespace
} // namespace latten::test
