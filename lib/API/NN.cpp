//===- NN.cpp - Neural network functions ----------------------------------===//

#include "Recording.h"

#include <cmath>
#include <numbers>

using namespace latten;

namespace composite {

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

static Tensor conv2d(const Tensor &x, const Tensor &weight, const Tensor &bias,
                     const nn::Conv2dOptions &options) {
  Call call("conv2d", {x, weight, bias});
  auto [stride, padding, dilation, groups] = options;
  constexpr int64_t largest = 1 << 14;
  if (std::min({stride, padding + 1, dilation, groups}) < 1 ||
      std::max({stride, padding, dilation}) > largest)
    call.reject(
        "the stride, dilation and groups must be positive, the padding not "
        "negative, and the distances at most ",
        largest);
  if (x.rank() != 4 || weight.rank() != 4 || x.size(1) % groups != 0 ||
      x.size(1) / groups != weight.size(1) || weight.size(0) % groups != 0)
    call.reject("needs an input [batch, channels, height, width] and a weight "
                "[filters, channels / groups, height, width], with ",
                groups, " groups");
  int64_t batch = x.size(0);
  int64_t filters = weight.size(0);
  if (bias.defined() && bias.shape() != Shape{filters})
    call.reject("the bias must have one element for each of the ", filters,
                " filters");
  Dims room, size;
  for (int axis : {2, 3}) {
    room.append(x.size(axis) + 2 * padding -
                dilation * (weight.size(axis) - 1));
    if (weight.size(axis) == 0 || room.back() < 1)
      call.reject("the filter is empty, or larger than the padded input");
    size.append((room.back() - 1) / stride + 1);
  }

  // Each position of the filter sees a shifted copy of the input.
  Dims widths = {0, 0, padding, padding};
  Tensor padded = padding ? pad(x, widths, widths) : x;
  std::vector<Tensor> shifts;
  for (int64_t top = 0; top < weight.size(2) * dilation; top += dilation)
    for (int64_t left = 0; left < weight.size(3) * dilation; left += dilation)
      shifts.push_back(padded[{Ellipsis, Slice{top, top + room[0], stride},
                               Slice{left, left + room[1], stride}}]);
  int64_t depth = weight.size(1) * weight.size(2) * weight.size(3);
  Tensor result =
      matmul(reshape(weight, {groups, filters / groups, depth}),
             reshape(stack(shifts, 2), {batch, groups, depth, size.product()}));
  if (bias.defined())
    result = result + reshape(bias, {groups, filters / groups, 1});
  return reshape(result, {batch, filters, size[0], size[1]});
}

} // namespace composite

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
