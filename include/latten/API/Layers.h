//===- Layers.h - The standard modules --------------------------*- C++ -*-===//
//
// Their tensors have the names, shapes and initial distributions of PyTorch's.
// They are made as float32, on the default device.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_LAYERS_H
#define LATTEN_API_LAYERS_H

#include "latten/API/Module.h"
#include "latten/API/NN.h"

namespace latten::nn {

class Linear : public Module {
public:
  Linear(int64_t inputs, int64_t outputs, bool hasBias = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight, &bias;
};

class Embedding : public Module {
public:
  Embedding(int64_t count, int64_t width,
            std::optional<int64_t> paddingIndex = {});
  Tensor operator()(
      const Tensor &indices,
      std::source_location caller = std::source_location::current()) const;

  Tensor &weight;

private:
  std::optional<int64_t> paddingIndex;
};

class Conv2d : public Module {
public:
  Conv2d(int64_t channels, int64_t filters, Pair size,
         const Conv2dOptions &options = {}, bool hasBias = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight, &bias;

private:
  Conv2dOptions options;
};

class LayerNorm : public Module {
public:
  explicit LayerNorm(int64_t width, double epsilon = 1e-5, bool isAffine = true,
                     bool hasBias = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight, &bias;

private:
  double epsilon;
};

class RMSNorm : public Module {
public:
  explicit RMSNorm(int64_t width, std::optional<double> epsilon = {},
                   bool isAffine = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight;

private:
  std::optional<double> epsilon;
};

class GroupNorm : public Module {
public:
  GroupNorm(int64_t groups, int64_t channels, double epsilon = 1e-5,
            bool isAffine = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight, &bias;

private:
  int64_t groups;
  double epsilon;
};

/// PyTorch's `BatchNorm1d`, `2d` and `3d`.
class BatchNorm : public Module {
public:
  explicit BatchNorm(int64_t channels, double epsilon = 1e-5,
                     double momentum = 0.1, bool isAffine = true,
                     bool tracksStatistics = true);
  Tensor operator()(const Tensor &x) const;

  Tensor &weight, &bias, &runningMean, &runningVar, &numBatchesTracked;

private:
  double epsilon, momentum;
};

class Dropout : public Module {
public:
  explicit Dropout(double probability = 0.5);
  Tensor operator()(const Tensor &x) const;

private:
  double probability;
};

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool hasBias = true;
  /// Operands are [batch, length, width] instead of [length, batch, width].
  bool batchFirst = false;
};

/// As in PyTorch's module, and unlike in `attention`, a bool mask is true where
/// a key is hidden. A float one is added to the scores.
struct AttentionMasks {
  /// [batch, keys].
  Tensor keyPadding = {};
  /// [queries, keys], or [batch * heads, queries, keys].
  Tensor pairs = {};
  bool causal = false;
};

class MultiheadAttention : public Module {
public:
  MultiheadAttention(int64_t width, int64_t heads,
                     const MultiheadAttentionOptions &options = {});
  Tensor operator()(const Tensor &query, const Tensor &key, const Tensor &value,
                    const AttentionMasks &masks = {}) const;

  Tensor &inProjWeight, &inProjBias;

private:
  int64_t heads;
  MultiheadAttentionOptions options;
};

struct LSTMOptions {
  int64_t numLayers = 1;
  bool hasBias = true;
  /// Sequences are [batch, length, width] instead of [length, batch, width].
  bool batchFirst = false;
  /// Applies between layers.
  double dropout = 0;
  bool bidirectional = false;
};

class LSTM : public Module {
public:
  /// Each is [layers * directions, batch, width]; undefined stands for zeros.
  struct State {
    Tensor hidden, cell;
  };
  struct Result {
    /// The last layer's hidden values, with the directions side by side.
    Tensor output;
    State state;
  };

  LSTM(int64_t inputs, int64_t width, const LSTMOptions &options = {});
  Result operator()(const Tensor &x, const State &initial = {}) const;

private:
  /// One direction of one layer.
  struct Cell {
    Tensor &inputWeight, &hiddenWeight, &inputBias, &hiddenBias;
    Result run(const Tensor &x, State state, bool isReversed) const;
  };

  std::vector<Cell> cells;
  LSTMOptions options;
};

} // namespace latten::nn

#endif // LATTEN_API_LAYERS_H
