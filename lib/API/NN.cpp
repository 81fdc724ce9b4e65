//===- NN.cpp - Neural network functions ----------------------------------===//

#include "Convolution.h"
#include "Recording.h"

#include <cmath>
#include <numbers>

using namespace latten;

namespace latten::composite {

static Tensor relu(const Tensor &x) {
  Tensor zero = constantLike(x, 0);
  // Unlike `maximum`, this gives 0 no gradient.
  return where(x <= zero, zero, x);
}

static Tensor sigmoid(const Tensor &x) { return latten::sigmoid(x); }

static Tensor gelu(const Tensor &input) {
  return inWideFloats(input, [](const Tensor &x) {
    Tensor half = constantLike(x, 0.5);
    return x *
           (erf(x * constantLike(x, std::numbers::sqrt2 / 2)) * half + half);
  });
}

/// `x` less its maximum, which changes no softmax and so needs no gradient.
static Tensor shiftBelowZero(const Tensor &x, const Dims &axes) {
  return x - reduce(OpKind::Max, x.detach(), axes, /*keepDims=*/true);
}

static Tensor softmax(const Tensor &input, int64_t axis) {
  Dims axes = Call("softmax", {input}).axes(axis, input.rank());
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor weights = exp(shiftBelowZero(x, axes));
    return weights * reciprocal(sum(weights, axes, /*keepDims=*/true));
  });
}

static Tensor logSoftmax(const Tensor &input, int64_t axis) {
  Dims axes = Call("logSoftmax", {input}).axes(axis, input.rank());
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor shifted = shiftBelowZero(x, axes);
    return shifted - log(sum(exp(shifted), axes, /*keepDims=*/true));
  });
}

static Tensor layerNorm(const Tensor &input, const Tensor &weight,
                        const Tensor &bias, double epsilon) {
  Call call("layerNorm", {input, weight, bias});
  Shape row = {input.shape()[call.axis(-1, input.rank())]};
  for (const Tensor &parameter : {weight, bias})
    if (parameter.defined() && parameter.shape() != row)
      call.reject("the weight and bias must have the shape ", row);
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor result = x - mean(x, -1, /*keepDims=*/true);
    result =
        result * rsqrt(mean(square(result), -1, /*keepDims=*/true) + epsilon);
    if (weight.defined())
      result = result * castTo(weight, x.dtype());
    return bias.defined() ? result + castTo(bias, x.dtype()) : result;
  });
}

static Tensor crossEntropy(const Tensor &logits, const Tensor &labels,
                           std::source_location caller) {
  Call call("crossEntropy", {logits, labels});
  if (logits.rank() != 2 || labels.shape() != Shape{logits.shape()[0]})
    call.reject("needs logits [batch, classes] and labels [batch]");
  Tensor classes = positions(logits.size(1), logits.device());
  Tensor checked = checkIndices(call, labels, logits.size(1),
                                {"crossEntropy", caller, 1, false});
  // A mask, unlike a gather, fuses into the row's passes, and so does its
  // gradient.
  Tensor isLabel = classes == expandDims(castTo(checked, classes.dtype()), 1);
  return inWideFloats(logits, [&](const Tensor &x) {
    Tensor shifted = shiftBelowZero(x, {1});
    return mean(log(sum(exp(shifted), 1)) -
                sum(where(isLabel, shifted, constantLike(x, 0)), 1));
  });
}

static Tensor attention(const Tensor &query, const Tensor &key,
                        const Tensor &value, bool causal) {
  Call call("attention", {query, key, value});
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 ||
      query.size(-1) != key.size(-1) || key.size(-2) != value.size(-2))
    call.reject(
        "needs queries and keys of one width, and a value for each key");
  DType type = toFloat(call.promote());
  auto wide = [&](const Tensor &x) { return castTo(x, computeType(type)); };
  Tensor scores = matmul(wide(query), transpose(wide(key)));
  scores =
      scores *
      constantLike(scores, 1 / std::sqrt(std::max<int64_t>(query.size(-1), 1)));
  if (causal)
    scores = where(positions(key.size(-2), key.device()) <=
                       expandDims(positions(query.size(-2), key.device()), 1),
                   scores, constantLike(scores, -INFINITY));
  return castTo(matmul(softmax(scores, -1), wide(value)), type);
}

} // namespace latten::composite

// Each public function goes through the door that users' own ops go through.
#define LATTEN_NN_FUNCTOR(name)                                                \
  LATTEN_REGISTER_FUNCTOR("nn." #name, decltype(nn::name),                     \
                          [] { return composite::name; });                     \
  static constinit Functor<decltype(nn::name)> name##Functor("nn." #name)
LATTEN_NN_FUNCTOR(relu);
LATTEN_NN_FUNCTOR(sigmoid);
LATTEN_NN_FUNCTOR(gelu);
LATTEN_NN_FUNCTOR(softmax);
LATTEN_NN_FUNCTOR(logSoftmax);
LATTEN_NN_FUNCTOR(layerNorm);
LATTEN_NN_FUNCTOR(crossEntropy);
LATTEN_NN_FUNCTOR(attention);
LATTEN_NN_FUNCTOR(conv2d);
LATTEN_NN_FUNCTOR(maxPool2d);
LATTEN_NN_FUNCTOR(avgPool2d);

Tensor nn::relu(const Tensor &x) { return reluFunctor(x); }
Tensor nn::sigmoid(const Tensor &x) { return sigmoidFunctor(x); }
Tensor nn::gelu(const Tensor &x) { return geluFunctor(x); }
Tensor nn::softmax(const Tensor &x, int64_t axis) {
  return softmaxFunctor(x, axis);
}
Tensor nn::logSoftmax(const Tensor &x, int64_t axis) {
  return logSoftmaxFunctor(x, axis);
}

Tensor nn::layerNorm(const Tensor &x, const Tensor &weight, const Tensor &bias,
                     double epsilon) {
  return layerNormFunctor(x, weight, bias, epsilon);
}

Tensor nn::crossEntropy(const Tensor &logits, const Tensor &labels,
                        std::source_location caller) {
  return crossEntropyFunctor(logits, labels, caller);
}

Tensor nn::attention(const Tensor &query, const Tensor &key,
                     const Tensor &value, bool causal) {
  return attentionFunctor(query, key, value, causal);
}

Tensor nn::conv2d(const Tensor &x, const Tensor &weight, const Tensor &bias,
                  const Conv2dOptions &options) {
  return conv2dFunctor(x, weight, bias, options);
}

Tensor nn::maxPool2d(const Tensor &x, Pair size, const Pool2dOptions &options) {
  return maxPool2dFunctor(x, size, options);
}

Tensor nn::avgPool2d(const Tensor &x, Pair size, const Pool2dOptions &options) {
  return avgPool2dFunctor(x, size, options);
}
