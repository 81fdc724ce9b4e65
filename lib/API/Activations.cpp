//===- Activations.cpp - Activation functions and softmax -----------------===//
//
// The branch that a `where` does not take still gets a gradient of zero, which
// an infinity would turn into NaN. So such branches are given a tame operand.
//
//===----------------------------------------------------------------------===//

#include "Composites.h"

#include <cmath>
#include <numbers>

using namespace latten;

namespace latten::composite {

static Tensor relu(const Tensor &x) {
  Tensor zero = constantLike(x, 0);
  // Unlike `maximum`, this gives 0 no gradient.
  return where(x <= zero, zero, x);
}

static Tensor hardtanh(const Tensor &input, double min, double max) {
  if (!(min <= max))
    Call("hardtanh", {input})
        .reject("the range from ", min, " to ", max, " is empty");
  return inWideFloats(input, [&](const Tensor &x) {
    return where(x <= min, min, where(x >= max, max, x));
  });
}

static Tensor relu6(const Tensor &x) { return hardtanh(x, 0, 6); }

static Tensor hardsigmoid(const Tensor &input) {
  return inWideFloats(input, [](const Tensor &x) {
    return (hardtanh(x, -3, 3) + constantLike(x, 3)) / constantLike(x, 6);
  });
}

static Tensor hardswish(const Tensor &input) {
  return inWideFloats(input,
                      [](const Tensor &x) { return x * hardsigmoid(x); });
}

static Tensor leakyRelu(const Tensor &input, double negativeSlope) {
  return inWideFloats(input, [&](const Tensor &x) {
    return where(x > constantLike(x, 0), x, x * negativeSlope);
  });
}

static Tensor elu(const Tensor &input, double alpha) {
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor zero = constantLike(x, 0);
    Tensor isPositive = x > zero;
    return where(isPositive, x, expm1(where(isPositive, zero, x)) * alpha);
  });
}

static Tensor selu(const Tensor &input) {
  constexpr double alpha = 1.6732632423543772, scale = 1.0507009873554805;
  return inWideFloats(input, [&](const Tensor &x) {
    return elu(x, alpha) * constantLike(x, scale);
  });
}

static Tensor gelu(const Tensor &input) {
  return inWideFloats(input, [](const Tensor &x) {
    Tensor half = constantLike(x, 0.5);
    return x *
           (erf(x * constantLike(x, std::numbers::sqrt2 / 2)) * half + half);
  });
}

static Tensor sigmoid(const Tensor &x) { return latten::sigmoid(x); }

static Tensor geluTanh(const Tensor &input) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
  double slope = 2 * std::sqrt(2 / std::numbers::pi);
  return inWideFloats(input, [&](const Tensor &x) {
    return x *
           latten::sigmoid(x * (square(x) * constantLike(x, 0.044715 * slope) +
                                constantLike(x, slope)));
  });
}

static Tensor logSigmoid(const Tensor &input) {
  return inWideFloats(input, [](const Tensor &x) {
    Tensor zero = constantLike(x, 0);
    Tensor isNegative = x < zero;
    return where(isNegative, x, zero) - log1p(exp(where(isNegative, x, -x)));
  });
}

static Tensor silu(const Tensor &input) {
  return inWideFloats(input,
                      [](const Tensor &x) { return x * latten::sigmoid(x); });
}

static Tensor softplus(const Tensor &input, double beta, double threshold) {
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor scaled = x * beta;
    return where(scaled > threshold, x, logSigmoid(-scaled) / -beta);
  });
}

static Tensor mish(const Tensor &input) {
  return inWideFloats(
      input, [](const Tensor &x) { return x * tanh(-logSigmoid(-x)); });
}

static Tensor glu(const Tensor &input, int64_t axis) {
  Call call("glu", {input});
  int along = call.axis(axis, input.rank());
  if (input.size(along) % 2)
    call.reject("the size of axis ", along, " must be even");
  return inWideFloats(input, [&](const Tensor &x) {
    std::vector<Tensor> halves = splitEvenly(x, 2, along);
    return halves[0] * latten::sigmoid(halves[1]);
  });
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

} // namespace latten::composite

#define LATTEN_ACTIVATION(name)                                                \
  LATTEN_NN_FUNCTOR(name);                                                     \
  Tensor nn::name(const Tensor &x) { return name##Functor(x); }                \
  static_assert(true)
LATTEN_ACTIVATION(relu);
LATTEN_ACTIVATION(relu6);
LATTEN_ACTIVATION(selu);
LATTEN_ACTIVATION(gelu);
LATTEN_ACTIVATION(geluTanh);
LATTEN_ACTIVATION(sigmoid);
LATTEN_ACTIVATION(logSigmoid);
LATTEN_ACTIVATION(silu);
LATTEN_ACTIVATION(mish);
LATTEN_ACTIVATION(hardsigmoid);
LATTEN_ACTIVATION(hardswish);

LATTEN_NN_FUNCTOR(leakyRelu);
Tensor nn::leakyRelu(const Tensor &x, double negativeSlope) {
  return leakyReluFunctor(x, negativeSlope);
}

LATTEN_NN_FUNCTOR(elu);
Tensor nn::elu(const Tensor &x, double alpha) { return eluFunctor(x, alpha); }

LATTEN_NN_FUNCTOR(softplus);
Tensor nn::softplus(const Tensor &x, double beta, double threshold) {
  return softplusFunctor(x, beta, threshold);
}

LATTEN_NN_FUNCTOR(hardtanh);
Tensor nn::hardtanh(const Tensor &x, double min, double max) {
  return hardtanhFunctor(x, min, max);
}

LATTEN_NN_FUNCTOR(glu);
Tensor nn::glu(const Tensor &x, int64_t axis) { return gluFunctor(x, axis); }

LATTEN_NN_FUNCTOR(softmax);
Tensor nn::softmax(const Tensor &x, int64_t axis) {
  return softmaxFunctor(x, axis);
}

LATTEN_NN_FUNCTOR(logSoftmax);
Tensor nn::logSoftmax(const Tensor &x, int64_t axis) {
  return logSoftmaxFunctor(x, axis);
}
