//===- GPT2.h - GPT-2 with a key-value cache --------------------*- C++ -*-===//

#ifndef LATTEN_EXAMPLES_MODELS_GPT2_H
#define LATTEN_EXAMPLES_MODELS_GPT2_H

#include <latten/Latten.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace gpt2 {

using namespace latten;

struct Config {
  explicit Config(const std::filesystem::path &path) {
    std::ifstream file(path);
    if (!file)
      throw std::runtime_error("cannot read " + path.string());
    auto json = nlohmann::json::parse(file);
    vocabulary = json.at("vocab_size");
    positions = json.at("n_positions");
    width = json.at("n_embd");
    layers = json.at("n_layer");
    heads = json.at("n_head");
    epsilon = json.at("layer_norm_epsilon");
    if (json.at("activation_function") != "gelu_new" || heads < 1 ||
        width % heads || !json.value("tie_word_embeddings", true) ||
        !json.value("scale_attn_weights", true) ||
        json.value("scale_attn_by_inverse_layer_idx", false))
      throw std::runtime_error(path.string() + " describes a variant of GPT-2");
  }
  int64_t vocabulary, positions, width, layers, heads;
  double epsilon;
};

/// `nn::Linear` with its weight transposed, as the checkpoints have it.
struct Projection : nn::Module {
  Projection(int64_t inputs, int64_t outputs)
      : weight(addParameter("weight", zeros({inputs, outputs}))),
        bias(addParameter("bias", zeros({outputs}))) {}
  Tensor operator()(const Tensor &x) const { return matmul(x, weight) + bias; }
  Tensor &weight, &bias;
};

/// The keys and values of the tokens so far, as [heads, capacity, head width].
struct Cache {
  Tensor keys, values;
};

struct Block : nn::Module {
  explicit Block(const Config &config) : config(config) {}

  /// `x` [tokens, width] has the positions `span`, and `sees` some of the
  /// cache.
  Tensor operator()(Tensor x, const Cache &cache, Slice span,
                    const Tensor &sees) const {
    Tensor qkv =
        permuteDims(reshape(toQKV(norm1(x)), {x.size(0), 3, config.heads, -1}),
                    {1, 2, 0, 3});
    cache.keys[Slice{}, span] = qkv[1];
    cache.values[Slice{}, span] = qkv[2];
    Slice seen{0, sees.size(1)};
    Tensor mixed = nn::attention(qkv[0], cache.keys[Slice{}, seen],
                                 cache.values[Slice{}, seen], {.mask = sees});
    x = x + fromHeads(reshape(transpose(mixed, 0, 1), x.shape()));
    return x + narrow(nn::geluTanh(widen(norm2(x))));
  }

  Config config;
  int64_t width = config.width;
  nn::LayerNorm &norm1 = add<nn::LayerNorm>("ln_1", width, config.epsilon);
  Projection &toQKV = add<Projection>("attn.c_attn", width, 3 * width);
  Projection &fromHeads = add<Projection>("attn.c_proj", width, width);
  nn::LayerNorm &norm2 = add<nn::LayerNorm>("ln_2", width, config.epsilon);
  Projection &widen = add<Projection>("mlp.c_fc", width, 4 * width);
  Projection &narrow = add<Projection>("mlp.c_proj", 4 * width, width);
};

struct Model : nn::Module {
  /// The weights get the given type. All else is float32.
  Model(const std::filesystem::path &folder, DType type)
      : config(folder / "config.json") {
    for (int64_t i = 0; i < config.layers; ++i)
      blocks.push_back(&add<Block>("h." + std::to_string(i), config));
    to(type);
    // Checkpoints differ in their prefix, and some hold a causal mask too.
    bool hasPrefix = loadDescs(folder).contains("transformer.wte.weight");
    load(folder,
         {.prefix = hasPrefix ? "transformer." : "", .allowUnexpected = true});
  }

  Config config;
  nn::Embedding &ofTokens =
      add<nn::Embedding>("wte", config.vocabulary, config.width);
  nn::Embedding &ofPositions =
      add<nn::Embedding>("wpe", config.positions, config.width);
  nn::LayerNorm &norm =
      add<nn::LayerNorm>("ln_f", config.width, config.epsilon);
  std::vector<Block *> blocks;
};

/// A text that grows, up to `maxLength` tokens.
class Text {
public:
  Text(const Model &model, int64_t maxLength) : model(model) {
    const Config &config = model.config;
    if (maxLength > config.positions)
      throw std::length_error("the model takes at most " +
                              std::to_string(config.positions) + " tokens");
    Shape shape = {config.heads, roundUp(maxLength),
                   config.width / config.heads};
    for (int64_t i = 0; i < config.layers; ++i)
      caches.push_back({zeros(shape), zeros(shape)});
  }

  /// Appends `tokens`, and returns the logits of the one after them.
  Tensor append(const std::vector<int64_t> &tokens) {
    NoGradScope noHistory;
    int64_t start = std::exchange(length, length + std::ssize(tokens));
    Tensor positions = arange(std::ssize(tokens)) + start;
    Tensor sees = arange(roundUp(length)) <= expandDims(positions, 1);
    Tensor x = astype(model.ofTokens(fromVector(tokens)), DType::Float32) +
               model.ofPositions(positions);
    for (size_t i = 0; i < caches.size(); ++i)
      x = (*model.blocks[i])(x, caches[i], {start, length}, sees);
    return nn::linear(model.norm(x[-1]), model.ofTokens.weight);
  }

private:
  /// Attention reads whole pages of the cache, so that most steps have the
  /// shapes of the last one, and run the same program.
  static int64_t roundUp(int64_t count) {
    constexpr int64_t page = 128;
    return (count + page - 1) / page * page;
  }

  const Model &model;
  std::vector<Cache> caches;
  int64_t length = 0;
};

} // namespace gpt2

#endif // LATTEN_EXAMPLES_MODELS_GPT2_H
