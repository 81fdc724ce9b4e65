//===- NN.h - Neural network functions --------------------------*- C++ -*-===//

#ifndef LATTEN_API_NN_H
#define LATTEN_API_NN_H

#include "latten/API/Tensor.h"

#include <source_location>

namespace latten::nn {

// Each is a composite of primitives, and a functor named "nn.<function>".
// Arguments and results are those of PyTorch's functions. A weight or bias
// with the default `{}` may be undefined.

Tensor relu(const Tensor &x);
Tensor relu6(const Tensor &x);
Tensor leakyRelu(const Tensor &x, double negativeSlope = 0.01);
Tensor elu(const Tensor &x, double alpha = 1);
Tensor selu(const Tensor &x);
/// The exact form, `x * (1 + erf(x / sqrt(2))) / 2`.
Tensor gelu(const Tensor &x);
/// The approximation with `tanh`, which GPT-2 uses.
Tensor geluTanh(const Tensor &x);
Tensor sigmoid(const Tensor &x);
Tensor logSigmoid(const Tensor &x);
/// `x * sigmoid(x)`.
Tensor silu(const Tensor &x);
/// `log(1 + exp(beta * x)) / beta`, or `x` where `beta * x > threshold`.
Tensor softplus(const Tensor &x, double beta = 1, double threshold = 20);
/// `x * tanh(softplus(x))`.
Tensor mish(const Tensor &x);
Tensor hardtanh(const Tensor &x, double min = -1, double max = 1);
Tensor hardsigmoid(const Tensor &x);
Tensor hardswish(const Tensor &x);
/// The first half of `axis` times the sigmoid of the second.
Tensor glu(const Tensor &x, int64_t axis = -1);

Tensor softmax(const Tensor &x, int64_t axis = -1);
Tensor logSoftmax(const Tensor &x, int64_t axis = -1);

/// Normalizes the last axis.
Tensor layerNorm(const Tensor &x, const Tensor &weight = {},
                 const Tensor &bias = {}, double epsilon = 1e-5);
/// Divides the last axis by its root mean square. `epsilon` is by default that
/// of the type in which it computes: float32, or float64.
Tensor rmsNorm(const Tensor &x, const Tensor &weight = {},
               std::optional<double> epsilon = {});
/// Normalizes each of `groups` runs of channels in `x` [batch, channels, ...].
Tensor groupNorm(const Tensor &x, int64_t groups, const Tensor &weight = {},
                 const Tensor &bias = {}, double epsilon = 1e-5);

struct BatchNormOptions {
  /// Uses the batch's own statistics, and moves the running ones, if they are
  /// defined, towards them in place.
  bool training = false;
  double momentum = 0.1;
  double epsilon = 1e-5;
};

/// Normalizes each channel of `x` [batch, channels, ...].
Tensor batchNorm(const Tensor &x, const Tensor &runningMean,
                 const Tensor &runningVar, const Tensor &weight = {},
                 const Tensor &bias = {}, const BatchNormOptions &options = {});

/// Divides `axis` by its norm of the given `order`, or by `epsilon` if that is
/// larger.
Tensor normalize(const Tensor &x, double order = 2, int64_t axis = 1,
                 double epsilon = 1e-12);

/// `x` [..., inputs] times the transpose of `weight` [outputs, inputs], plus
/// `bias` [outputs].
Tensor linear(const Tensor &x, const Tensor &weight, const Tensor &bias = {});

/// The rows of `weight` at `indices`, none of which may be negative. The row
/// `paddingIndex` gets no gradient.
Tensor embedding(const Tensor &indices, const Tensor &weight,
                 std::optional<int64_t> paddingIndex = {},
                 std::source_location caller = std::source_location::current());

/// If `training`, zeroes each element with the given `probability`, and scales
/// the others so that the expected value stays.
Tensor dropout(const Tensor &x, double probability = 0.5, bool training = true);

/// What becomes of the losses of the items.
enum class Reduction : uint8_t { None, Mean, Sum };

struct CrossEntropyOptions {
  /// A factor for each class.
  Tensor weight = {};
  /// Items with this label have no loss, and do not count in the mean.
  int64_t ignoreIndex = -100;
  Reduction reduction = Reduction::Mean;
  /// The share of each target that is spread evenly over the classes.
  double labelSmoothing = 0;
};

/// The loss of `logits` [batch, classes, ...] or [classes]. `labels` are either
/// integers, with that shape less the classes, or probabilities with all of it.
Tensor
crossEntropy(const Tensor &logits, const Tensor &labels,
             const CrossEntropyOptions &options = {},
             std::source_location caller = std::source_location::current());
/// The squared differences of two tensors of one shape.
Tensor mseLoss(const Tensor &x, const Tensor &target,
               Reduction reduction = Reduction::Mean);
/// The cross-entropy of `sigmoid(logits)` and probabilities of the same shape.
Tensor binaryCrossEntropyWithLogits(const Tensor &logits, const Tensor &target,
                                    Reduction reduction = Reduction::Mean);

struct AttentionOptions {
  /// Broadcasts to [..., queries, keys]. Bools are true where a query sees a
  /// key, and floats are added to the scores.
  Tensor mask = {};
  /// The probability with which each weight is dropped.
  double dropout = 0;
  /// Query `i` sees only the keys up to `i`.
  bool causal = false;
  /// The factor of the scores; by default `1 / sqrt(width)`.
  std::optional<double> scale = std::nullopt;
};

/// Scaled dot-product attention over [..., length, width] operands. A query
/// that the mask leaves no key gives zeros.
Tensor attention(const Tensor &query, const Tensor &key, const Tensor &value,
                 const AttentionOptions &options);
Tensor attention(const Tensor &query, const Tensor &key, const Tensor &value,
                 bool causal = false);

/// One number for both axes of an image, or one for each.
struct Pair {
  Pair(int64_t both) : height(both), width(both) {}
  Pair(int64_t height, int64_t width) : height(height), width(width) {}
  int64_t height, width;
};

struct Conv2dOptions {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
  int64_t groups = 1;
};

/// Correlates `x` [batch, channels, height, width] with `weight` [filters,
/// channels / groups, height, width]. `bias` [filters] may be undefined.
Tensor conv2d(const Tensor &x, const Tensor &weight, const Tensor &bias = {},
              const Conv2dOptions &options = {});

struct Pool2dOptions {
  /// By default, the size of the window.
  std::optional<Pair> stride = std::nullopt;
  Pair padding = 0;
};

/// The largest element in each window of `x` [batch, channels, height, width].
Tensor maxPool2d(const Tensor &x, Pair size, const Pool2dOptions &options = {});
/// The mean of each window, in which padding counts as zeros.
Tensor avgPool2d(const Tensor &x, Pair size, const Pool2dOptions &options = {});
/// The means of the windows that take the last two axes of `x` to `size`. A
/// size of 1 is global average pooling.
Tensor adaptiveAvgPool2d(const Tensor &x, Pair size);

} // namespace latten::nn

#endif // LATTEN_API_NN_H
