//===- MultiheadAttention.cpp - Attention with its projections ------------===//

#include "Composites.h"
#include "Initialization.h"

using namespace latten;
using namespace latten::nn;

/// The weights for queries, keys and values, from Xavier's distribution.
static Tensor drawProjections(int64_t width) {
  checkSizes("MultiheadAttention", {3, width, width});
  return drawWeights({3 * width, width}, 4.0 * width / 6);
}

MultiheadAttention::MultiheadAttention(int64_t width, int64_t heads,
                                       const MultiheadAttentionOptions &options)
    : inProjWeight(addParameter("in_proj_weight", drawProjections(width))),
      inProjBias(addParameter("in_proj_bias",
                              options.hasBias ? zeros({3 * width}) : Tensor())),
      heads(heads), options(options) {
  Call call("MultiheadAttention", {width, heads});
  if (heads < 1 || width % heads)
    call.reject("the heads must divide the width");
  composite::checkFraction(call, "the dropout", options.dropout);
  Linear &output = add<Linear>("out_proj", width, width, options.hasBias);
  if (options.hasBias)
    output.bias.detach() = 0;
}

/// A mask of the module as one of `attention`.
static Tensor convertMask(const Call &call, const Tensor &mask,
                          const Shape &shape) {
  if (isInteger(mask.dtype()))
    call.reject<Error::Kind::Type>("a mask must be bool or float, not ",
                                   mask.dtype());
  return reshape(isFloat(mask.dtype()) ? mask : !mask, shape);
}

static Tensor joinMasks(const Tensor &lhs, const Tensor &rhs) {
  if (!lhs.defined() || !rhs.defined())
    return lhs.defined() ? lhs : rhs;
  if (isFloat(lhs.dtype()))
    return isFloat(rhs.dtype()) ? lhs + rhs : where(rhs, lhs, -INFINITY);
  return isFloat(rhs.dtype()) ? joinMasks(rhs, lhs) : lhs & rhs;
}

/// One mask for scores of the shape [batch, heads, queries, keys].
static Tensor mergeMasks(const Call &call, const AttentionMasks &masks,
                         const Shape &scores) {
  Tensor ofKeys, ofPairs;
  if (masks.keyPadding.defined()) {
    if (Shape wanted = {scores[0], scores[3]};
        masks.keyPadding.shape() != wanted)
      call.reject("the key padding mask must have the shape ", wanted, ", not ",
                  masks.keyPadding.shape());
    ofKeys = convertMask(call, masks.keyPadding, {scores[0], 1, 1, scores[3]});
  }
  if (masks.pairs.defined()) {
    Shape shared = {scores[2], scores[3]};
    Shape separate = {scores[0] * scores[1], scores[2], scores[3]};
    const Shape &given = masks.pairs.shape();
    if (given != shared && given != separate)
      call.reject("the mask must have the shape ", shared, " or ", separate,
                  ", not ", given);
    ofPairs = convertMask(call, masks.pairs, given == shared ? shared : scores);
  }
  return joinMasks(ofKeys, ofPairs);
}

Tensor MultiheadAttention::operator()(const Tensor &query, const Tensor &key,
                                      const Tensor &value,
                                      const AttentionMasks &masks) const {
  Call call("MultiheadAttention", {query, key, value});
  int64_t width = inProjWeight.size(1);
  int batchAxis = options.batchFirst ? 0 : 1;
  int lengthAxis = 1 - batchAxis;
  if (query.rank() != 3 || key.rank() != 3 || key.shape() != value.shape() ||
      query.size(2) != width || key.size(2) != width ||
      query.size(batchAxis) != key.size(batchAxis))
    call.reject("needs operands ",
                options.batchFirst ? "[batch, length, " : "[length, batch, ",
                width, "] of one batch size, and a value for each key");

  std::vector<Tensor> parts = {query, key, value};
  if (&query.getImpl() == &key.getImpl() &&
      &key.getImpl() == &value.getImpl()) {
    parts = splitEvenly(linear(query, inProjWeight, inProjBias), 3, -1);
  } else {
    std::vector<Tensor> weights = splitEvenly(inProjWeight, 3);
    std::vector<Tensor> biases = inProjBias.defined()
                                     ? splitEvenly(inProjBias, 3)
                                     : std::vector<Tensor>(3);
    for (auto [part, weight, bias] : llvm::zip(parts, weights, biases))
      part = linear(part, weight, bias);
  }
  Dims headsFirst = {batchAxis, 2, lengthAxis, 3};
  for (Tensor &part : parts)
    part = permuteDims(
        reshape(part, {part.size(0), part.size(1), heads, width / heads}),
        headsFirst);

  Shape scores = {query.size(batchAxis), heads, query.size(lengthAxis),
                  key.size(lengthAxis)};
  Tensor mixed = attention(parts[0], parts[1], parts[2],
                           {.mask = mergeMasks(call, masks, scores),
                            .dropout = isTraining() ? options.dropout : 0,
                            .causal = masks.causal});
  mixed = reshape(moveaxis(mixed, {0, 1, 2, 3}, headsFirst), query.shape());
  // It is looked up in each call, because a user can replace it.
  auto output = std::dynamic_pointer_cast<Linear>(findModule("out_proj"));
  if (!output)
    call.reject<Error::Kind::Type>("out_proj must be a Linear");
  return (*output)(mixed);
}
