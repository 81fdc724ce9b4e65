//===- NN.cpp - Linear maps, embeddings, dropout and pooling --------------===//

#include "Composites.h"
#include "Convolution.h"

using namespace latten;

namespace latten::composite {

static Tensor linear(const Tensor &x, const Tensor &weight,
                     const Tensor &bias) {
  Call call("linear", {x, weight, bias});
  if (x.rank() < 1 || weight.rank() != 2 || x.size(-1) != weight.size(1))
    call.reject("needs an input [..., inputs] and a weight [outputs, inputs]");
  if (Shape outputs = {weight.size(0)};
      bias.defined() && bias.shape() != outputs)
    call.reject("the bias must have the shape ", outputs);
  Tensor product = matmul(x, transpose(weight));
  return bias.defined() ? product + bias : product;
}

static Tensor embedding(const Tensor &indices, const Tensor &weight,
                        std::optional<int64_t> paddingIndex,
                        std::source_location caller) {
  Call call("embedding", {indices, weight});
  if (weight.rank() != 2)
    call.reject("needs a weight [count, width]");
  int64_t count = weight.size(0);
  if (paddingIndex && (*paddingIndex < -count || *paddingIndex >= count))
    call.reject("the padding index ", *paddingIndex, " is out of range");
  Tensor places = reshape(
      checkClasses(call, indices, count, {"embedding", caller, 0, false}),
      {indices.numElements(), 1});
  Tensor rows = gatherKnown(weight, 0, places);
  if (paddingIndex)
    rows =
        where(places == (*paddingIndex + count) % count, rows.detach(), rows);
  Shape shape = indices.shape();
  shape.append(weight.size(1));
  return reshape(rows, shape);
}

static Tensor dropout(const Tensor &input, double probability, bool training) {
  checkFraction(Call("dropout", {input}), "the probability", probability);
  if (!training || probability == 0)
    return clone(input);
  double scale = probability < 1 ? 1 / (1 - probability) : 0;
  Tensor isKept = random::uniform(input.shape(), DType::Float32,
                                  input.device()) >= probability;
  return inWideFloats(input, [&](const Tensor &x) {
    return where(isKept, x * scale, constantLike(x, 0));
  });
}

/// The means of `count` windows along `axis`, which overlap unless they divide
/// it evenly.
static Tensor averageWindows(const Tensor &x, int axis, int64_t count) {
  int64_t size = x.size(axis);
  if (size % count == 0) {
    Shape shape = x.shape();
    shape[axis] = size / count;
    shape.insert(axis, count);
    return mean(reshape(x, shape), axis + 1);
  }
  std::vector<Tensor> means;
  for (int64_t i = 0; i < count; ++i) {
    Slice window{i * size / count, ((i + 1) * size + count - 1) / count};
    means.push_back(mean(sliceAxis(x, axis, window), axis, /*keepDims=*/true));
  }
  return concat(means, axis);
}

static Tensor adaptiveAvgPool2d(const Tensor &input, nn::Pair size) {
  Call call("adaptiveAvgPool2d", {input});
  if (input.rank() < 3 || input.rank() > 4 || input.size(-2) == 0 ||
      input.size(-1) == 0)
    call.reject("needs an image [batch, channels, height, width] with pixels");
  if (size.height < 1 || size.width < 1)
    call.reject("the size must be positive, not ",
                Dims{size.height, size.width});
  return inWideFloats(input, [&](const Tensor &x) {
    if (size.height == 1 && size.width == 1)
      return mean(x, {-2, -1}, /*keepDims=*/true);
    return averageWindows(averageWindows(x, x.rank() - 2, size.height),
                          x.rank() - 1, size.width);
  });
}

} // namespace latten::composite

LATTEN_NN_FUNCTOR(linear);
Tensor nn::linear(const Tensor &x, const Tensor &weight, const Tensor &bias) {
  return linearFunctor(x, weight, bias);
}

LATTEN_NN_FUNCTOR(embedding);
Tensor nn::embedding(const Tensor &indices, const Tensor &weight,
                     std::optional<int64_t> paddingIndex,
                     std::source_location caller) {
  return embeddingFunctor(indices, weight, paddingIndex, caller);
}

LATTEN_NN_FUNCTOR(dropout);
Tensor nn::dropout(const Tensor &x, double probability, bool training) {
  return dropoutFunctor(x, probability, training);
}

LATTEN_NN_FUNCTOR(conv2d);
Tensor nn::conv2d(const Tensor &x, const Tensor &weight, const Tensor &bias,
                  const Conv2dOptions &options) {
  return conv2dFunctor(x, weight, bias, options);
}

LATTEN_NN_FUNCTOR(maxPool2d);
Tensor nn::maxPool2d(const Tensor &x, Pair size, const Pool2dOptions &options) {
  return maxPool2dFunctor(x, size, options);
}

LATTEN_NN_FUNCTOR(avgPool2d);
Tensor nn::avgPool2d(const Tensor &x, Pair size, const Pool2dOptions &options) {
  return avgPool2dFunctor(x, size, options);
}

LATTEN_NN_FUNCTOR(adaptiveAvgPool2d);
Tensor nn::adaptiveAvgPool2d(const Tensor &x, Pair size) {
  return adaptiveAvgPool2dFunctor(x, size);
}
