//===- Transformer.h - A character-level transformer ------------*- C++ -*-===//

#ifndef LATTEN_EXAMPLES_MODELS_TRANSFORMER_H
#define LATTEN_EXAMPLES_MODELS_TRANSFORMER_H

#include <latten/Latten.h>

namespace transformer {

using namespace latten;

/// A character is a byte.
inline constexpr int64_t Vocabulary = 256;
inline constexpr int64_t Context = 64, BatchSize = 32, Layers = 4, Heads = 4;

struct Block : nn::Module {
  explicit Block(int64_t width) : width(width) {}
  Tensor operator()(Tensor x) const {
    Tensor normal = norm1(x);
    x = x + attend(normal, normal, normal, {.causal = true});
    return x + narrow(nn::gelu(widen(norm2(x))));
  }

  int64_t width;
  nn::LayerNorm &norm1 = add<nn::LayerNorm>("norm1", width);
  nn::MultiheadAttention &attend = add<nn::MultiheadAttention>(
      "self_attn", width, Heads,
      nn::MultiheadAttentionOptions{.batchFirst = true});
  nn::LayerNorm &norm2 = add<nn::LayerNorm>("norm2", width);
  nn::Linear &widen = add<nn::Linear>("linear1", width, 4 * width);
  nn::Linear &narrow = add<nn::Linear>("linear2", 4 * width, width);
};

struct Model : nn::Module {
  explicit Model(int64_t width) : width(width) {
    for (int64_t i = 0; i < Layers; ++i)
      blocks.push_back(&add<Block>("layers." + std::to_string(i), width));
  }
  /// For `characters` [batch, Context], the logits of the one after each.
  Tensor operator()(const Tensor &characters) const {
    Tensor x = ofCharacters(characters) + ofPositions.weight;
    for (const Block *block : blocks)
      x = (*block)(x);
    return head(norm(x));
  }

  int64_t width;
  nn::Embedding &ofCharacters =
      add<nn::Embedding>("characters", Vocabulary, width);
  nn::Embedding &ofPositions = add<nn::Embedding>("positions", Context, width);
  nn::LayerNorm &norm = add<nn::LayerNorm>("norm", width);
  nn::Linear &head = add<nn::Linear>("head", width, Vocabulary);
  std::vector<Block *> blocks;
};

/// The mean loss on `windows` [batch, Context + 1] of the text.
inline Tensor lossOf(const Model &model, const Tensor &windows) {
  Tensor logits = model(windows[Slice{}, Slice{0, -1}]);
  return nn::crossEntropy(reshape(logits, {-1, Vocabulary}),
                          reshape(windows[Slice{}, Slice{1}], {-1}));
}

/// Trains on `windows` in one process, and returns the loss.
inline Tensor learn(const Model &model, optim::Optimizer &optimizer,
                    const Tensor &windows) {
  Tensor loss = lossOf(model, windows);
  std::vector<Tensor> gradients = grad(loss, optimizer.parameters());
  optim::clipNorm(gradients, 1.0);
  optimizer.step(gradients);
  return loss.detach();
}

/// The same, with each rank taking its share of `windows`.
inline Tensor learn(const Model &model,
                    distributed::ShardedOptimizer &optimizer,
                    const Tensor &windows) {
  Tensor own = distributed::shardOf(windows);
  // The shares differ if the ranks do not divide the batch.
  double weight =
      1.0 * own.size(0) * distributed::worldSize() / windows.size(0);
  Tensor loss = lossOf(model, own) * weight;
  Tensor mean = distributed::allReduce(loss.detach(), ReduceOp::Mean);
  optimizer.step(grad(loss, optimizer.parameters()));
  return mean;
}

} // namespace transformer

#endif // LATTEN_EXAMPLES_MODELS_TRANSFORMER_H
