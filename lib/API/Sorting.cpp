//===- Sorting.cpp - Sorting and searching --------------------------------===//
//
// The primitive sorts int64 words. A word has a key, or some bits of one, above
// its position, which makes the sort stable and gives the order.
//
//===----------------------------------------------------------------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

/// Up to this many, extremes are found one reduction at a time and not by
/// sorting.
static constexpr int64_t MostSelected = 8;

/// Signed integers in the order of `x`: int32 if it is no wider, and else
/// int64.
static Tensor toKeys(const Tensor &x) {
  DType type = sizeOf(x.dtype()) == 8 ? DType::Int64 : DType::Int32;
  if (!isFloat(x.dtype())) {
    Tensor keys = castTo(x, type);
    bool wraps =
        isUnsignedInteger(x.dtype()) && sizeOf(x.dtype()) == sizeOf(type);
    return wraps ? keys ^ constantLike(keys, -INFINITY) : keys;
  }
  // The bits of a float's magnitude are in order, and NaN's lie above
  // infinity's.
  Tensor magnitude =
      record(OpKind::Bitcast, abs(castTo(x, computeType(x.dtype()))),
             PackedAttrs(type));
  return where(isnan(x), constantLike(magnitude, INFINITY),
               where(x < constantLike(x, 0), -magnitude, magnitude));
}

/// The positions of the `count` smallest `keys` of each row, in order.
static Tensor findFirst(const Tensor &keys, int64_t count) {
  int last = keys.rank() - 1;
  int64_t size = keys.shape().back();
  int64_t keyBits = 8 * sizeOf(keys.dtype());
  int64_t placeBits = std::max<int64_t>(32, llvm::Log2_64_Ceil(size + !size));
  int64_t digitBits = 64 - placeBits;
  Tensor wide = castTo(keys, DType::Int64);
  Tensor places = castTo(positions(size, keys.device()), DType::Int64);
  auto like = [&](Scalar value) { return constantLike(wide, value); };
  auto unpack = [&](const Tensor &words) {
    return words & constantLike(words, (int64_t{1} << placeBits) - 1);
  };

  if (keyBits <= digitBits && 0 < count && count <= MostSelected &&
      count < size) {
    Tensor words = (wide << like(placeBits)) | places;
    std::vector<Tensor> found = {min(words, last, /*keepDims=*/true)};
    while (std::ssize(found) < count)
      found.push_back(min(where(words > found.back(), words, like(INFINITY)),
                          last, /*keepDims=*/true));
    return unpack(concat(found, last));
  }

  // A key that does not fit is sorted a digit at a time, from the lowest.
  Tensor order;
  for (int64_t shift = 0; shift < keyBits; shift += digitBits) {
    bool isHighest = shift + digitBits >= keyBits;
    Tensor words = shift ? gatherKnown(wide, last, order) >> like(shift) : wide;
    words = (words << like(placeBits)) | places;
    // Only the highest digit has a sign.
    if (!isHighest)
      words = words ^ like(-INFINITY);
    words = record(OpKind::Sort, words);
    Tensor step =
        unpack(isHighest ? sliceAxis(words, last, {0, count}) : words);
    order = shift ? gatherKnown(order, last, step) : step;
  }
  return order;
}

static TopK takeFirst(const Call &call, const Tensor &x, int64_t axis,
                      bool descending, std::optional<int64_t> count = {}) {
  int along = call.axis(axis, x.rank());
  int64_t size = x.shape()[along];
  if (count && (count < 0 || count > size))
    call.reject("k is ", *count, ", but axis ", along, " has size ", size);
  Tensor keys = transpose(toKeys(x.detach()), along, -1);
  Tensor order = transpose(
      findFirst(descending ? ~keys : keys, count.value_or(size)), along, -1);
  if (!order.isContiguous())
    order = clone(order);
  return {gatherKnown(x, along, order), order};
}

Tensor latten::sort(const Tensor &x, int64_t axis, bool descending) {
  return takeFirst(Call("sort", {x}), x, axis, descending).values;
}

Tensor latten::argsort(const Tensor &x, int64_t axis, bool descending) {
  return takeFirst(Call("argsort", {x}), x, axis, descending).indices;
}

TopK latten::topk(const Tensor &x, int64_t k, int64_t axis, bool largest) {
  return takeFirst(Call("topk", {x}), x, axis, largest, k);
}

Tensor latten::searchsorted(const Tensor &sorted, const Tensor &values,
                            bool right) {
  Call call("searchsorted", {sorted, values});
  if (sorted.rank() != 1)
    call.reject("the sorted tensor must be a vector");
  NoGradScope noHistory;
  DType type = call.promote();
  Tensor wanted = toKeys(castTo(flatten(values), type));
  // The answer is settled a bit at a time, from the highest.
  int64_t size = sorted.numElements();
  Tensor count = zerosLike(castTo(wanted, DType::Int64));
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(size));
       step > 0; step /= 2) {
    Tensor last = count + constantLike(count, step - 1);
    Tensor key = toKeys(castTo(gatherKnown(sorted, 0, last), type));
    count = where((last < constantLike(last, size)) &
                      (right ? key <= wanted : key < wanted),
                  count + constantLike(count, step), count);
  }
  return reshape(count, values.shape());
}
