//===- Attention.cpp - Scaled dot-product attention -----------------------===//
//
// `--lazy-form-attention` makes one kernel of this, which skips hidden keys if
// a single `where` is the last op before the softmax.
//
//===----------------------------------------------------------------------===//

#include "Composites.h"

#include <cmath>

using namespace latten;

namespace latten::composite {

static void checkMask(const Call &call, const Tensor &mask,
                      const Shape &scores) {
  if (isInteger(mask.dtype()))
    call.reject<Error::Kind::Type>("the mask must be bool or float, not ",
                                   mask.dtype());
  if (broadcastShapes(mask.shape(), scores) != scores)
    call.reject("the mask does not broadcast to the scores ", scores);
}

static Tensor attention(const Tensor &query, const Tensor &key,
                        const Tensor &value,
                        const nn::AttentionOptions &options) {
  Call operands("attention", {query, key, value});
  Call call = options.mask.defined()
                  ? Call("attention", {query, key, value, options.mask})
                  : operands;
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 ||
      query.size(-1) != key.size(-1) || key.size(-2) != value.size(-2))
    call.reject(
        "needs queries and keys of one width, and a value for each key");
  checkFraction(call, "the dropout", options.dropout);
  DType type = toFloat(operands.promote());
  auto wide = [&](const Tensor &x) { return castTo(x, computeType(type)); };

  Tensor scores = matmul(wide(query), transpose(wide(key)));
  scores = options.scale
               ? scores * *options.scale
               : scores * constantLike(scores, 1 / std::sqrt(std::max<int64_t>(
                                                       query.size(-1), 1)));
  Tensor never = constantLike(scores, -INFINITY);
  Tensor sees, isBlind;
  if (options.causal)
    sees = positions(key.size(-2), key.device()) <=
           expandDims(positions(query.size(-2), key.device()), 1);
  if (options.mask.defined()) {
    checkMask(call, options.mask, scores.shape());
    Tensor mask = options.mask.rank() ? options.mask : expandDims(options.mask);
    bool isAdded = isFloat(mask.dtype());
    Tensor allowed = isAdded ? wide(mask) != never : mask;
    sees = sees.defined() ? sees & allowed : allowed;
    // A query with no key would spread NaN through the gradients. It sees them
    // all instead, and its result is dropped.
    isBlind = !any(sees, -1, /*keepDims=*/true);
    sees = sees | isBlind;
    if (isAdded)
      scores = scores + where(allowed, wide(mask), constantLike(scores, 0));
  }
  if (sees.defined())
    scores = where(sees, scores, never);

  Tensor weights = nn::softmax(scores);
  if (options.dropout > 0)
    weights = nn::dropout(weights, options.dropout);
  Tensor result = matmul(weights, wide(value));
  if (isBlind.defined())
    result = where(isBlind, constantLike(result, 0), result);
  return castTo(result, type);
}

} // namespace latten::composite

LATTEN_NN_FUNCTOR(attention);
Tensor nn::attention(const Tensor &query, const Tensor &key,
                     const Tensor &value, const AttentionOptions &options) {
  return attentionFunctor(query, key, value, options);
}

Tensor nn::attention(const Tensor &query, const Tensor &key,
                     const Tensor &value, bool causal) {
  return attentionFunctor(query, key, value,
                          AttentionOptions{.causal = causal});
}
