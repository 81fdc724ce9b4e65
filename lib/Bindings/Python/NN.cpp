//===- NN.cpp - Neural network functions ----------------------------------===//

#include "Bindings.h"

#include <nanobind/stl/array.h>

using namespace latten;
using namespace latten::python;

using OptionalTensor = std::optional<Tensor>;

static Tensor orUndefined(const OptionalTensor &x) {
  return x.value_or(Tensor());
}

using PerAxis = std::variant<int64_t, std::array<int64_t, 2>>;

static nn::Pair toPair(const PerAxis &numbers) {
  if (const auto *both = std::get_if<int64_t>(&numbers))
    return *both;
  auto [height, width] = std::get<1>(numbers);
  return {height, width};
}

static void bindPool(nb::module_ &module, const char *name,
                     decltype(nn::maxPool2d) *pool, const char *doc) {
  module.def(
      name,
      [pool](const Tensor &x, PerAxis size, std::optional<PerAxis> stride,
             PerAxis padding) {
        return pool(x, toPair(size),
                    {toPair(stride.value_or(size)), toPair(padding)});
      },
      "x"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, doc);
}

void python::bindNN(nb::module_ &parent) {
  nb::module_ module = parent.def_submodule("_nn");
  module.def("relu", nn::relu, "The larger of each element and 0.");
  module.def("sigmoid", nn::sigmoid, "`1 / (1 + exp(-x))`.");
  module.def("gelu", nn::gelu, "The exact form, with `erf`.");
  module.def("softmax", nn::softmax, "x"_a, "axis"_a = -1,
             "Exponentials that sum to 1 along `axis`.");
  module.def("log_softmax", nn::logSoftmax, "x"_a, "axis"_a = -1,
             "The log of `softmax`, without its underflow.");
  module.def(
      "layer_norm",
      [](const Tensor &x, const OptionalTensor &weight,
         const OptionalTensor &bias, double epsilon) {
        return nn::layerNorm(x, orUndefined(weight), orUndefined(bias),
                             epsilon);
      },
      "x"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), "eps"_a = 1e-5,
      "Normalizes the last axis.");
  module.def(
      "cross_entropy",
      [](const Tensor &logits, const Tensor &labels) {
        return nn::crossEntropy(logits, labels, getCaller());
      },
      "logits"_a, "labels"_a,
      "The mean loss of [batch, classes] logits for integer labels.");
  module.def("attention", nn::attention, "query"_a, "key"_a, "value"_a,
             nb::kw_only(), "causal"_a = false,
             "Scaled dot-product attention over [..., length, width].");
  module.def(
      "conv2d",
      [](const Tensor &x, const Tensor &weight, const OptionalTensor &bias,
         PerAxis stride, PerAxis padding, PerAxis dilation, int64_t groups) {
        return nn::conv2d(
            x, weight, orUndefined(bias),
            {toPair(stride), toPair(padding), toPair(dilation), groups});
      },
      "x"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1,
      "Correlates [batch, channels, height, width] with the filters `weight`.");
  bindPool(module, "max_pool2d", nn::maxPool2d,
           "The largest element in each window of an image.");
  bindPool(module, "avg_pool2d", nn::avgPool2d,
           "The mean of each window of an image; padding counts as zeros.");
}
