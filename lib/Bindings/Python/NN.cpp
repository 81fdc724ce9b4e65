//===- NN.cpp - Neural network functions ----------------------------------===//

#include "NN.h"

#include "latten/Support/Format.h"

using namespace latten;
using namespace latten::python;

static void bindActivations(nb::module_ &module) {
  module.def("relu", nn::relu, "The larger of each element and 0.");
  module.def("relu6", nn::relu6,
             "Limits each element to the range from 0 to 6.");
  module.def("leaky_relu", nn::leakyRelu, "x"_a, "negative_slope"_a = 0.01,
             "Scales the negative elements.");
  module.def("elu", nn::elu, "x"_a, "alpha"_a = 1.0,
             "`x` where it is positive, and else `alpha * (exp(x) - 1)`.");
  module.def("selu", nn::selu, "`elu` with the self-normalizing constants.");
  module.def(
      "gelu",
      [](const Tensor &x, const std::string &approximate) {
        if (approximate != "none" && approximate != "tanh")
          fail("gelu: approximate must be 'none' or 'tanh', not '", approximate,
               "'");
        return approximate == "tanh" ? nn::geluTanh(x) : nn::gelu(x);
      },
      "x"_a, "approximate"_a = "none",
      "The exact form, with `erf`, or the 'tanh' one.");
  module.def("sigmoid", nn::sigmoid, "`1 / (1 + exp(-x))`.");
  module.def("logsigmoid", nn::logSigmoid,
             "The log of `sigmoid`, without its underflow.");
  module.def("silu", nn::silu, "`x * sigmoid(x)`.");
  module.def("softplus", nn::softplus, "x"_a, "beta"_a = 1.0,
             "threshold"_a = 20.0,
             "`log(1 + exp(beta * x)) / beta`, or `x` above the threshold.");
  module.def("mish", nn::mish, "`x * tanh(softplus(x))`.");
  module.def("hardtanh", nn::hardtanh, "x"_a, "min_val"_a = -1.0,
             "max_val"_a = 1.0, "Limits each element to a range.");
  module.def("hardsigmoid", nn::hardsigmoid, "`relu6(x + 3) / 6`.");
  module.def("hardswish", nn::hardswish, "`x * hardsigmoid(x)`.");
  module.def("glu", nn::glu, "x"_a, "axis"_a = -1,
             "The first half of `axis` times the sigmoid of the second.");
  module.def("softmax", nn::softmax, "x"_a, "axis"_a = -1,
             "Exponentials that sum to 1 along `axis`.");
  module.def("log_softmax", nn::logSoftmax, "x"_a, "axis"_a = -1,
             "The log of `softmax`, without its underflow.");
}

static void bindNorms(nb::module_ &module) {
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
      "rms_norm",
      [](const Tensor &x, const OptionalTensor &weight,
         std::optional<double> epsilon) {
        return nn::rmsNorm(x, orUndefined(weight), epsilon);
      },
      "x"_a, "weight"_a = nb::none(), "eps"_a = nb::none(),
      "Divides the last axis by its root mean square.");
  module.def(
      "group_norm",
      [](const Tensor &x, int64_t groups, const OptionalTensor &weight,
         const OptionalTensor &bias, double epsilon) {
        return nn::groupNorm(x, groups, orUndefined(weight), orUndefined(bias),
                             epsilon);
      },
      "x"_a, "num_groups"_a, "weight"_a = nb::none(), "bias"_a = nb::none(),
      "eps"_a = 1e-5,
      "Normalizes each group of channels in [batch, channels, ...].");
  module.def(
      "batch_norm",
      [](const Tensor &x, const OptionalTensor &mean,
         const OptionalTensor &variance, const OptionalTensor &weight,
         const OptionalTensor &bias, bool training, double momentum,
         double epsilon) {
        return nn::batchNorm(x, orUndefined(mean), orUndefined(variance),
                             orUndefined(weight), orUndefined(bias),
                             {training, momentum, epsilon});
      },
      "x"_a, "running_mean"_a.none(), "running_var"_a.none(),
      "weight"_a = nb::none(), "bias"_a = nb::none(), "training"_a = false,
      "momentum"_a = 0.1, "eps"_a = 1e-5,
      "Normalizes each channel. Training updates the running statistics.");
  module.def("normalize", nn::normalize, "x"_a, "p"_a = 2.0, "axis"_a = 1,
             "eps"_a = 1e-12, "Divides `axis` by its `p`-norm.");
}

static nn::Reduction toReduction(const std::string &name) {
  using enum nn::Reduction;
  if (name != "mean" && name != "sum" && name != "none")
    fail("the reduction must be 'mean', 'sum' or 'none', not '", name, "'");
  return name == "mean" ? Mean : name == "sum" ? Sum : None;
}

static void bindElementLoss(nb::module_ &module, const char *name,
                            decltype(nn::mseLoss) *loss, const char *doc) {
  module.def(
      name,
      [loss](const Tensor &x, const Tensor &target,
             const std::string &reduction) {
        return loss(x, target, toReduction(reduction));
      },
      "x"_a, "target"_a, nb::kw_only(), "reduction"_a = "mean", doc);
}

static void bindLosses(nb::module_ &module) {
  module.def(
      "cross_entropy",
      [](const Tensor &logits, const Tensor &labels,
         const OptionalTensor &weight, int64_t ignoreIndex,
         const std::string &reduction, double smoothing) {
        return nn::crossEntropy(logits, labels,
                                {orUndefined(weight), ignoreIndex,
                                 toReduction(reduction), smoothing},
                                getCaller());
      },
      "logits"_a, "labels"_a, "weight"_a = nb::none(), nb::kw_only(),
      "ignore_index"_a = -100, "reduction"_a = "mean",
      "label_smoothing"_a = 0.0,
      "The loss of [batch, classes, ...] logits for labels or probabilities.");
  bindElementLoss(module, "mse_loss", nn::mseLoss,
                  "The squared differences of two tensors of one shape.");
  bindElementLoss(
      module, "binary_cross_entropy_with_logits",
      nn::binaryCrossEntropyWithLogits,
      "The cross-entropy of `sigmoid(x)` and the probabilities `target`.");
}

static Tensor attend(const Tensor &query, const Tensor &key,
                     const Tensor &value, const OptionalTensor &mask,
                     double dropout, bool causal, std::optional<double> scale) {
  return nn::attention(query, key, value,
                       {orUndefined(mask), dropout, causal, scale});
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
  bindActivations(module);
  bindNorms(module);
  bindLosses(module);
  bindModules(module);
  bindLayers(module);
  module.def(
      "linear",
      [](const Tensor &x, const Tensor &weight, const OptionalTensor &bias) {
        return nn::linear(x, weight, orUndefined(bias));
      },
      "x"_a, "weight"_a, "bias"_a = nb::none(), "`x @ weight.T + bias`.");
  module.def(
      "embedding",
      [](const Tensor &indices, const Tensor &weight,
         std::optional<int64_t> padding) {
        return nn::embedding(indices, weight, padding, getCaller());
      },
      "indices"_a, "weight"_a, "padding_idx"_a = nb::none(),
      "The rows of `weight` at `indices`. The padding row gets no gradient.");
  module.def(
      "dropout", nn::dropout, "x"_a, "p"_a = 0.5, "training"_a = true,
      "Zeroes each element with probability `p`, and scales the others.");
  module.def(
      "attention", attend, "query"_a, "key"_a, "value"_a, "mask"_a = nb::none(),
      nb::kw_only(), "dropout"_a = 0.0, "causal"_a = false,
      "scale"_a = nb::none(),
      "Scaled dot-product attention over [..., length, width].\n\n"
      "A bool mask is true where a query sees a key; a float one is added.");
  module.def("scaled_dot_product_attention", attend, "query"_a, "key"_a,
             "value"_a, "attn_mask"_a = nb::none(), "dropout_p"_a = 0.0,
             "is_causal"_a = false, nb::kw_only(), "scale"_a = nb::none(),
             "`attention` under PyTorch's names.");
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
  module.def(
      "adaptive_avg_pool2d",
      [](const Tensor &x, PerAxis size) {
        return nn::adaptiveAvgPool2d(x, toPair(size));
      },
      "x"_a, "output_size"_a, "Averages an image down to the given size.");
}
