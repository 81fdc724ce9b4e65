//===- ConvolutionTest.cpp - Convolution and pooling ----------------------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

using ConvolutionTest = Fixture;
LATTEN_CPU_SUITE(ConvolutionCpuTest);

/// Calls `visit` with each result's index, and each pixel and tap that it sums.
template <typename Visit>
Sizes forEachTerm(const Sizes &image, const Sizes &filters,
                  const nn::Conv2dOptions &options, Visit visit) {
  auto along = [](nn::Pair pair, int axis) {
    return axis == 2 ? pair.height : pair.width;
  };
  Sizes shape = {image[0], filters[0], 0, 0};
  for (int axis : {2, 3})
    shape[axis] = (image[axis] + 2 * along(options.padding, axis) -
                   along(options.dilation, axis) * (filters[axis] - 1) - 1) /
                      along(options.stride, axis) +
                  1;
  int64_t result = 0;
  forEachIndex(shape, [&](const Sizes &out) {
    int64_t group = out[1] / (shape[1] / options.groups);
    for (int64_t term = 0; term < countOf(filters) / filters[0]; ++term) {
      int64_t in[] = {term / filters[3] % filters[2], term % filters[3]};
      bool isInside = true;
      for (int axis : {2, 3}) {
        int64_t &place = in[axis - 2];
        place = out[axis] * along(options.stride, axis) +
                place * along(options.dilation, axis) -
                along(options.padding, axis);
        isInside &= place >= 0 && place < image[axis];
      }
      int64_t channel = group * filters[1] + term / filters[3] / filters[2];
      if (isInside)
        visit(result,
              ((out[0] * image[1] + channel) * image[2] + in[0]) * image[3] +
                  in[1],
              out[1] * countOf(filters) / filters[0] + term);
    }
    ++result;
  });
  return shape;
}

/// `tolerance` is relative to the largest finite result.
void expectNear(const Tensor &tensor, const std::vector<double> &expected,
                double tolerance) {
  std::vector<double> actual = tensor.toVector<double>();
  ASSERT_EQ(actual.size(), expected.size());
  double largest = 0;
  for (double value : expected)
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_TRUE(std::abs(actual[i] - expected[i]) <= tolerance * largest ||
                actual[i] == expected[i] ||
                (std::isnan(actual[i]) && std::isnan(expected[i])))
        << tensor.desc() << " has " << actual[i] << " at " << i << ", not "
        << expected[i];
}

/// Checks the result, and its gradients for the weights `outer`.
void checkConvolution(
    const Tensor &x, const Tensor &weight, const nn::Conv2dOptions &options,
    double tolerance,
    const std::function<Tensor(const Shape &)> &outer = nullptr) {
  if (outer) {
    x.requireGrad();
    weight.requireGrad();
  }
  Tensor result = nn::conv2d(x, weight, {}, options);
  Tensor factors = outer ? outer(result.shape()) : zerosLike(result);
  std::vector<double> pixels = x.toVector<double>();
  std::vector<double> taps = weight.toVector<double>();
  std::vector<double> g = factors.toVector<double>();
  std::vector<double> sums(g.size()), byPixel(pixels.size()),
      byTap(taps.size());
  auto sizesOf = [](const Tensor &t) {
    return Sizes(t.shape().begin(), t.shape().end());
  };
  Sizes shape = forEachTerm(sizesOf(x), sizesOf(weight), options,
                            [&](int64_t out, int64_t pixel, int64_t tap) {
                              sums[out] += pixels[pixel] * taps[tap];
                              byPixel[pixel] += g[out] * taps[tap];
                              byTap[tap] += g[out] * pixels[pixel];
                            });
  ASSERT_EQ(sizesOf(result), shape);
  expectNear(result, sums, tolerance);
  if (!outer)
    return;
  std::vector<Tensor> gradients = grad(sum(result * factors), {x, weight});
  materialize(gradients);
  expectNear(gradients[0], byPixel, tolerance);
  expectNear(gradients[1], byTap, tolerance);
}

TEST_F(ConvolutionTest, EveryOptionWithGradients) {
  const std::pair<Sizes, nn::Conv2dOptions> rows[] = {
      {{5, 8, 1, 1}, {}},
      {{9, 8, 1, 1}, {.stride = 2, .padding = 1}},
      {{5, 8, 3, 3}, {.padding = 1}},
      {{17, 8, 3, 3}, {}},
      {{12, 8, 3, 2}, {.stride = 2}},
      {{4, 8, 3, 2}, {.stride = {1, 2}}},
      {{1, 8, 9, 11}, {}},
      {{8, 1, 3, 3}, {.padding = 1, .groups = 8}},
      {{16, 1, 2, 3}, {.stride = 2, .groups = 8}},
      {{18, 4, 3, 3}, {.padding = {0, 2}, .dilation = {1, 2}, .groups = 2}},
      {{4, 4, 2, 3}, {.stride = 3, .padding = 2, .dilation = 2, .groups = 2}}};
  for (const auto &[shape, options] : rows)
    checkConvolution(
        sample(Float32, {2, 8, 9, 11}).tensor, sample(Float32, shape).tensor,
        options, 0, [&](const Shape &outer) {
          return sample(Float32, {outer.begin(), outer.end()}).tensor;
        });
}

TEST_F(ConvolutionTest, OtherTypesABiasAndNoImage) {
  for (DType type : {Int32, Float16, Float64})
    for (int64_t filters : {3, 20})
      checkConvolution(sample(type, {1, 5, 6, 7}).tensor,
                       sample(type, {filters, 5, 3, 3}).tensor, {.padding = 1},
                       0);
  EXPECT_TRUE(holds(nn::conv2d(ones({1, 2, 2, 3}), ones({2, 2, 2, 2}),
                               upload(Float32, {10, 20}).tensor),
                    "float32[1, 2, 1, 2]", {18, 18, 28, 28}));
  EXPECT_TRUE(holds(nn::conv2d(ones({0, 2, 5, 5}), ones({9, 2, 3, 3})),
                    "float32[0, 9, 3, 3]", {}));
}

TEST_P(ConvolutionCpuTest, WinogradKeepsItsAccuracy) {
  // The later ones run code whose sizes are parameters.
  const std::array<int64_t, 5> rows[] = {
      {1, 32, 24, 24, 64}, {2, 37, 18, 21, 70}, {3, 33, 17, 15, 40}};
  for (auto [batch, channels, height, width, filters] : rows)
    checkConvolution(
        sample(Float32, {batch, channels, height, width}, Values::Spread)
            .tensor,
        sample(Float32, {filters, channels, 3, 3}, Values::Spread).tensor,
        {.padding = 1}, 1e-5);
}

TEST_P(ConvolutionCpuTest, WinogradDoesNotSpreadInfinities) {
  Tensor x = sample(Float32, {1, 32, 26, 26}, Values::Spread).tensor;
  x[0, 3, 5, 6] = INFINITY;
  x[0, 31, 20, 11] = NAN;
  materialize(x);
  checkConvolution(x, sample(Float32, {48, 32, 3, 3}, Values::Spread).tensor,
                   {}, 1e-5);
}

TEST_F(ConvolutionTest, StoresNoPatches) {
  if (!getDefaultDevice().isCPU())
    GTEST_SKIP() << "a GPU may split the product, and store its parts";
  Tensor x = sample(Float32, {2, 16, 100, 100}).tensor;
  Tensor weight = sample(Float32, {16, 16, 5, 5}).tensor;
  resetPeakBytes();
  int64_t before = stats().bytes_in_use;
  materialize(nn::conv2d(x, weight, {}, {.padding = 2}));
  EXPECT_LT(stats().peak_bytes_in_use - before, 5 * x.desc().numBytes());
}

TEST_F(ConvolutionTest, PoolingWithGradients) {
  const std::pair<nn::Pair, nn::Pool2dOptions> rows[] = {
      {2, {}}, {3, {2, 1}}, {{2, 3}, {1, {0, 1}}}, {{9, 11}, {}}};
  for (int64_t channels : {2, 9}) {
    for (const auto &[size, options] : rows) {
      Sizes shape = {2, channels, 9, 11};
      Tensor x = sample(Float64, shape, Values::Spread).tensor.requireGrad();
      std::vector<double> pixels = x.toVector<double>();
      Tensor largest = nn::maxPool2d(x, size, options);
      Tensor mean = nn::avgPool2d(x, size, options);
      std::vector<double> maxima(mean.numElements(), -INFINITY);
      std::vector<double> means(maxima.size()), shares(pixels.size());
      auto area = static_cast<double>(size.height * size.width);
      auto visitTerms = [&, size = size, options = options](auto visit) {
        forEachTerm(
            shape, {channels, 1, size.height, size.width},
            {options.stride.value_or(size), options.padding, 1, channels},
            visit);
      };
      visitTerms([&](int64_t out, int64_t pixel, int64_t) {
        maxima[out] = std::max(maxima[out], pixels[pixel]);
        means[out] += pixels[pixel] / area;
      });
      visitTerms([&](int64_t out, int64_t pixel, int64_t) {
        shares[pixel] += 1 / area + 3 * (pixels[pixel] == maxima[out]);
      });
      expectNear(largest, maxima, 0);
      expectNear(mean, means, 1e-14);
      expectNear(grad(sum(mean + 3 * largest), {x})[0], shares, 1e-14);
    }
  }
}

} // namespace
} // namespace latten::test
