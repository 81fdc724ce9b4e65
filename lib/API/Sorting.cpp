//===- Sorting.cpp - Sorting and searching --------------------------------===//
//
// A sort is a bitonic network: about log2(n)^2 / 2 rounds of one kernel. So it
// is lazy, and runs on every target with no primitive of its own.
//
//===----------------------------------------------------------------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

/// Up to this many, extremes are found one reduction at a time and not by
/// sorting.
static constexpr int64_t MostSelected = 32;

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

namespace {

/// Keys and their positions along one axis, which makes all of them distinct.
class Entries {
public:
  Entries(const Tensor &x, int axis, bool descending)
      : axis(axis), size(x.shape()[axis]) {
    Shape line = Shape::filled(x.rank(), 1);
    line[axis] = size;
    steps = reshape(positions(size, x.device()), line);
    keys = descending ? ~toKeys(x) : toKeys(x);
    places = expandTo(castTo(steps, DType::Int64), x.shape());
    // Where both fit in one word, comparing it compares both.
    if (keys.dtype() == DType::Int32 && steps.dtype() == DType::Int32) {
      keys = (castTo(keys, DType::Int64) << constantLike(places, 32)) | places;
      places = Tensor();
    }
  }

  /// The positions of the first `count` in ascending order.
  Tensor findFirst(int64_t count) {
    if (places.defined() || count > MostSelected || count == size ||
        count == 0) {
      for (int64_t run = 1; run < size; run *= 2) {
        exchange(2 * run - 1);
        for (int64_t distance = run / 2; distance > 0; distance /= 2)
          exchange(distance);
      }
      return sliceAxis(places.defined() ? clone(places) : unpack(keys), axis,
                       {0, count});
    }
    std::vector<Tensor> found = {min(keys, axis, /*keepDims=*/true)};
    while (std::ssize(found) < count)
      found.push_back(min(
          where(keys > found.back(), keys, constantLike(keys, INFINITY)), axis,
          /*keepDims=*/true));
    return unpack(concat(found, axis));
  }

private:
  static Tensor unpack(const Tensor &words) {
    return words & constantLike(words, 0xFFFFFFFF);
  }

  /// Orders each entry and the one whose position differs by the bits `mask`.
  /// All comparisons point one way, so a missing partner is as good as a huge
  /// one.
  void exchange(int64_t mask) {
    Tensor partner = steps ^ mask;
    partner = where(partner < constantLike(steps, size), partner, steps);
    auto across = [&](const Tensor &x) {
      return gatherKnown(x, axis, castTo(partner, DType::Int64));
    };
    Tensor otherKeys = across(keys);
    Tensor isLater = otherKeys < keys;
    Tensor otherPlaces;
    if (places.defined()) {
      otherPlaces = across(places);
      isLater = isLater | ((otherKeys == keys) & (otherPlaces < places));
    }
    Tensor swaps = isLater == (steps < partner);
    keys = where(swaps, otherKeys, keys);
    if (places.defined())
      places = where(swaps, otherPlaces, places);
  }

  int axis;
  int64_t size;
  Tensor steps, keys;
  /// Undefined if the positions are the low half of `keys`.
  Tensor places;
};

} // namespace

static TopK takeFirst(const Call &call, const Tensor &x, int64_t axis,
                      bool descending, std::optional<int64_t> count = {}) {
  int along = call.axis(axis, x.rank());
  int64_t size = x.shape()[along];
  if (count && (count < 0 || count > size))
    call.reject("k is ", *count, ", but axis ", along, " has size ", size);
  Tensor order =
      Entries(x.detach(), along, descending).findFirst(count.value_or(size));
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
