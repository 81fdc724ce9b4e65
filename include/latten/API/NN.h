//===- NN.h - Neural network functions --------------------------*- C++ -*-===//

#ifndef LATTEN_API_NN_H
#define LATTEN_API_NN_H

#include "latten/API/Tensor.h"

#include <source_location>

namespace latten::nn {

// Each is a composite of primitives, and a functor named "nn.<function>".

Tensor relu(const Tensor &x);
Tensor sigmoid(const Tensor &x);
/// The exact form, `x * (1 + erf(x / sqrt(2))) / 2`.
Tensor gelu(const Tensor &x);

Tensor softmax(const Tensor &x, int64_t axis = -1);
Tensor logSoftmax(const Tensor &x, int64_t axis = -1);

/// Normalizes the last axis. `weight` and `bias` may be undefined.
Tensor layerNorm(const Tensor &x, const Tensor &weight = {},
                 const Tensor &bias = {}, double epsilon = 1e-5);

/// The mean loss of `logits` [batch, classes] for integer `labels` [batch].
Tensor
crossEntropy(const Tensor &logits, const Tensor &labels,
             std::source_location caller = std::source_location::current());

/// Scaled dot-product attention over [..., length, width] operands. If
/// `causal`, query `i` sees the keys up to `i`.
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

} // namespace latten::nn

#endif // LATTEN_API_NN_H
