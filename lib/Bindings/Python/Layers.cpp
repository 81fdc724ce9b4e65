//===- Layers.cpp - The standard modules ----------------------------------===//

#include "NN.h"

#include "latten/Support/Format.h"

#include <nanobind/stl/pair.h>

using namespace latten;
using namespace latten::nn;
using namespace latten::python;

template <typename Layer>
using LayerClass = nb::class_<Layer, Module>;

/// Binds a layer that maps one tensor to another.
template <typename Layer>
static LayerClass<Layer> bindLayer(nb::module_ &module, const char *name,
                                   const char *doc) {
  return LayerClass<Layer>(module, name, doc)
      .def("forward", &Layer::operator(), "x"_a);
}

static void bindNorms(nb::module_ &module) {
  bindLayer<LayerNorm>(module, "LayerNorm", "`layer_norm` over the last axis.")
      .def(nb::init<int64_t, double, bool, bool>(), "normalized_shape"_a,
           "eps"_a = 1e-5, "elementwise_affine"_a = true, "bias"_a = true);
  bindLayer<RMSNorm>(module, "RMSNorm", "`rms_norm` over the last axis.")
      .def(nb::init<int64_t, std::optional<double>, bool>(),
           "normalized_shape"_a, "eps"_a = nb::none(),
           "elementwise_affine"_a = true);
  bindLayer<GroupNorm>(module, "GroupNorm", "`group_norm` with its parameters.")
      .def(nb::init<int64_t, int64_t, double, bool>(), "num_groups"_a,
           "num_channels"_a, "eps"_a = 1e-5, "affine"_a = true);
  bindLayer<BatchNorm>(module, "BatchNorm",
                       "`batch_norm` with its running statistics.")
      .def(nb::init<int64_t, double, double, bool, bool>(), "num_features"_a,
           "eps"_a = 1e-5, "momentum"_a = 0.1, "affine"_a = true,
           "track_running_stats"_a = true);
}

static void bindAttention(nb::module_ &module) {
  LayerClass<MultiheadAttention>(module, "MultiheadAttention",
                                 "Attention with its projections. A bool mask "
                                 "is true where a key is hidden.")
      .def(
          "__init__",
          [](MultiheadAttention *self, int64_t width, int64_t heads,
             double dropout, bool hasBias, bool batchFirst) {
            new (self) MultiheadAttention(width, heads,
                                          {dropout, hasBias, batchFirst});
          },
          "embed_dim"_a, "num_heads"_a, "dropout"_a = 0.0, "bias"_a = true,
          nb::kw_only(), "batch_first"_a = false)
      .def(
          "forward",
          [](const MultiheadAttention &self, const Tensor &query,
             const Tensor &key, const Tensor &value,
             const OptionalTensor &padding, bool needsWeights,
             const OptionalTensor &mask, bool causal) {
            if (needsWeights)
              fail("MultiheadAttention: the weights are never stored, so "
                   "need_weights must be False");
            return std::pair(
                self(query, key, value,
                     {orUndefined(padding), orUndefined(mask), causal}),
                OptionalTensor());
          },
          "query"_a, "key"_a, "value"_a, "key_padding_mask"_a = nb::none(),
          "need_weights"_a = false, "attn_mask"_a = nb::none(), nb::kw_only(),
          "is_causal"_a = false,
          "The output, and None in place of the weights.");
}

static void bindLSTM(nb::module_ &module) {
  using State = std::pair<Tensor, Tensor>;
  LayerClass<LSTM>(module, "LSTM",
                   "Long short-term memory over a batch of sequences.")
      .def(
          "__init__",
          [](LSTM *self, int64_t inputs, int64_t width, int64_t layers,
             bool hasBias, bool batchFirst, double dropout,
             bool bidirectional) {
            new (self)
                LSTM(inputs, width,
                     {layers, hasBias, batchFirst, dropout, bidirectional});
          },
          "input_size"_a, "hidden_size"_a, "num_layers"_a = 1, "bias"_a = true,
          "batch_first"_a = false, "dropout"_a = 0.0, "bidirectional"_a = false)
      .def(
          "forward",
          [](const LSTM &self, const Tensor &x,
             const std::optional<State> &given) {
            auto [hidden, cell] = given.value_or(State());
            auto [output, state] = self(x, {hidden, cell});
            return std::pair(output, State(state.hidden, state.cell));
          },
          "x"_a, "hx"_a = nb::none(),
          "The output, and the last hidden and cell values.");
}

void python::bindLayers(nb::module_ &module) {
  bindLayer<Linear>(module, "Linear", "`linear` with its parameters.")
      .def(nb::init<int64_t, int64_t, bool>(), "in_features"_a,
           "out_features"_a, "bias"_a = true);
  LayerClass<Embedding>(module, "Embedding", "`embedding` with its table.")
      .def(nb::init<int64_t, int64_t, std::optional<int64_t>>(),
           "num_embeddings"_a, "embedding_dim"_a, "padding_idx"_a = nb::none())
      .def(
          "forward",
          [](const Embedding &self, const Tensor &indices) {
            return self(indices, getCaller());
          },
          "indices"_a);
  bindLayer<Conv2d>(module, "Conv2d", "`conv2d` with its parameters.")
      .def(
          "__init__",
          [](Conv2d *self, int64_t channels, int64_t filters, PerAxis size,
             PerAxis stride, PerAxis padding, PerAxis dilation, int64_t groups,
             bool hasBias) {
            new (self) Conv2d(
                channels, filters, toPair(size),
                {toPair(stride), toPair(padding), toPair(dilation), groups},
                hasBias);
          },
          "in_channels"_a, "out_channels"_a, "kernel_size"_a, "stride"_a = 1,
          "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1, "bias"_a = true);
  bindLayer<Dropout>(module, "Dropout",
                     "`dropout` while the module is training.")
      .def(nb::init<double>(), "p"_a = 0.5);
  bindNorms(module);
  bindAttention(module);
  bindLSTM(module);
}
