//===- Rearranging.cpp - Moving, repeating and rotating axes --------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

Tensor latten::moveaxis(const Tensor &x, const Dims &source,
                        const Dims &destination) {
  Call call("moveaxis", {x});
  Dims moved = call.axes(source, x.rank());
  if (moved.size() != call.axes(destination, x.rank()).size())
    call.reject(source, " and ", destination, " differ in length");
  Dims order = Dims::filled(x.rank(), -1);
  for (auto [from, to] : llvm::zip(source, destination))
    order[call.axis(to, x.rank())] = call.axis(from, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    if (!moved.contains(axis))
      *llvm::find(order, -1) = axis;
  return permuteDims(x, order);
}

std::vector<Tensor> latten::unstack(const Tensor &x, int64_t axis) {
  int along = Call("unstack", {x}).axis(axis, x.rank());
  if (x.shape()[along] == 0)
    return {};
  std::vector<Tensor> items = splitEvenly(x, x.shape()[along], along);
  for (Tensor &item : items)
    item = squeeze(item, along);
  return items;
}

std::vector<Tensor>
latten::broadcastArrays(const std::vector<Tensor> &tensors) {
  Shape shape = Call("broadcastArrays", tensors).broadcast();
  std::vector<Tensor> result;
  for (const Tensor &x : tensors)
    result.push_back(broadcastTo(x, shape));
  return result;
}

std::vector<Tensor> latten::meshgrid(const std::vector<Tensor> &vectors,
                                     bool cartesian) {
  Call call("meshgrid", vectors);
  if (vectors.size() > MaxRank)
    call.reject("a tensor has at most ", MaxRank, " axes");
  std::vector<Tensor> lines;
  for (auto [number, vector] : llvm::enumerate(vectors)) {
    if (vector.rank() != 1)
      call.reject("takes only vectors");
    Shape shape = Shape::filled(static_cast<int>(vectors.size()), 1);
    bool isSwapped = cartesian && vectors.size() > 1 && number < 2;
    shape[static_cast<int64_t>(isSwapped ? 1 - number : number)] =
        vector.numElements();
    lines.push_back(reshape(vector, shape));
  }
  std::vector<Tensor> grids = broadcastArrays(lines);
  for (Tensor &grid : grids)
    grid = clone(grid);
  return grids;
}

/// Repeats each run of the axes from `firstInner` on, which lengthens `axis`.
static Tensor repeatRuns(const Call &call, const Tensor &x, int axis,
                         int firstInner, int64_t count) {
  if (count < 0)
    call.reject("the count ", count, " is negative");
  Shape shape = x.shape();
  call.checkShape({x.numElements(), count});
  call.checkShape({shape[axis], count});
  int64_t outer = Shape(std::span(x.shape()).first(firstInner)).product();
  int64_t inner = Shape(std::span(x.shape()).subspan(firstInner)).product();
  shape[axis] *= count;
  return reshape(
      clone(broadcastTo(reshape(x, {outer, 1, inner}), {outer, count, inner})),
      shape);
}

Tensor latten::tile(const Tensor &x, const Dims &repetitions) {
  Call call("tile", {x});
  Shape shape = x.shape();
  while (shape.size() < repetitions.size())
    shape.insert(0, 1);
  Tensor result = clone(reshape(x, shape));
  int axis = shape.size();
  for (int64_t count : llvm::reverse(repetitions))
    if (--axis; count != 1)
      result = repeatRuns(call, result, axis, axis, count);
  return result;
}

Tensor latten::repeat(const Tensor &x, int64_t count,
                      std::optional<int64_t> axis) {
  Call call("repeat", {x});
  Tensor source = axis ? x : flatten(x);
  int along = call.axis(axis.value_or(0), source.rank());
  return repeatRuns(call, source, along, along + 1, count);
}

Tensor latten::repeat(const Tensor &x, const Tensor &counts,
                      std::optional<int64_t> axis) {
  Call call("repeat", {x, counts});
  if (!isInteger(counts.dtype()))
    call.reject<Error::Kind::Type>("the counts must be integers");
  if (counts.numElements() == 1 && counts.rank() <= 1)
    return repeat(x, counts.item<int64_t>(), axis);
  Tensor source = axis ? x : flatten(x);
  int along = call.axis(axis.value_or(0), source.rank());
  if (counts.shape() != Shape{source.shape()[along]})
    call.reject("needs one count, or one for each of the ",
                source.shape()[along], " items");
  // In float64, a huge total cannot wrap around to a plausible one.
  Tensor real = castTo(counts, DType::Float64);
  auto total = sum(where(real < 0, NAN, real)).item<double>();
  if (!(total <= static_cast<double>(MaxElements)))
    call.reject("the counts must not be negative, or add up to more than 2^48");
  Shape line = Shape::filled(source.rank(), 1);
  line[along] = static_cast<int64_t>(total);
  Tensor ends = cumulativeSum(castTo(counts, DType::Int64));
  return gatherKnown(
      source, along,
      reshape(searchsorted(ends, positions(line[along], x.device()),
                           /*right=*/true),
              line));
}

Tensor latten::roll(const Tensor &x, const Dims &shifts,
                    const std::optional<Dims> &axes) {
  Call call("roll", {x});
  if (shifts.size() != 1 && shifts.size() != axes.value_or(Dims{0}).size())
    call.reject("needs one shift, or one for each axis");
  if (!axes)
    return reshape(roll(flatten(x), shifts, Dims{0}), x.shape());
  Tensor result = clone(x);
  for (auto [number, axis] : llvm::enumerate(*axes)) {
    int along = call.axis(axis, x.rank());
    int64_t size = x.shape()[along];
    int64_t shift = size ? shifts[shifts.size() == 1 ? 0 : number] % size : 0;
    if (shift != 0)
      result = concat({sliceAxis(result, along, {-shift}),
                       sliceAxis(result, along, {0, -shift})},
                      along);
  }
  return result;
}
