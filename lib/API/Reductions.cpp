//===- Reductions.cpp - Reductions, scans and products --------------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

/// `x` reduced over `axes`, with those axes put back at size 1.
static Tensor restoreAxes(const Tensor &x, const Dims &axes) {
  Shape shape = x.shape();
  for (int64_t axis : axes)
    shape.insert(axis, 1);
  return reshape(x, shape);
}

Tensor latten::reduce(OpKind kind, const Tensor &x, const Dims &axes,
                      bool keepDims) {
  if (axes.empty())
    return clone(x);
  Tensor result = record(kind, x, PackedAttrs(axes));
  return keepDims ? restoreAxes(result, axes) : result;
}

static int64_t countAlong(const Tensor &x, const Dims &axes) {
  int64_t count = 1;
  for (int64_t axis : axes)
    count *= x.shape()[axis];
  return count;
}

static Tensor widenIntegers(const Tensor &x) {
  return isFloat(x.dtype())
             ? x
             : castTo(x, isUnsignedInteger(x.dtype()) ? DType::UInt64
                                                      : DType::Int64);
}

Tensor latten::sum(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Sum, widenIntegers(x),
                Call("sum", {x}).axes(axes, x.rank()), keepDims);
}

Tensor latten::prod(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Prod, widenIntegers(x),
                Call("prod", {x}).axes(axes, x.rank()), keepDims);
}

static Dims getNonEmptyAxes(std::string_view name, const Tensor &x,
                            const Axes &axes) {
  Call call(name, {x});
  Dims reduced = call.axes(axes, x.rank());
  if (countAlong(x, reduced) == 0)
    call.reject("a reduced axis is empty, so there is no element to give");
  return reduced;
}

Tensor latten::min(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Min, x, getNonEmptyAxes("min", x, axes), keepDims);
}

Tensor latten::max(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Max, x, getNonEmptyAxes("max", x, axes), keepDims);
}

/// The least position that holds the extreme. Both reductions share a kernel.
static Tensor findExtreme(OpKind kind, const Tensor &x, const Dims &axes,
                          bool keepDims) {
  NoGradScope noHistory;
  Tensor isExtreme = x == reduce(kind, x, axes, /*keepDims=*/true);
  if (isFloat(x.dtype()))
    isExtreme = isExtreme | isnan(x);
  Shape along = Shape::filled(x.rank(), 1);
  for (int64_t axis : axes)
    along[axis] = x.shape()[axis];
  Tensor numbers = reshape(positions(along.product(), x.device()), along);
  Tensor candidates =
      where(isExtreme, numbers, constantLike(numbers, along.product()));
  return castTo(reduce(OpKind::Min, candidates, axes, keepDims), DType::Int64);
}

Tensor latten::argmin(const Tensor &x, const Axes &axes, bool keepDims) {
  return findExtreme(OpKind::Min, x, getNonEmptyAxes("argmin", x, axes),
                     keepDims);
}

Tensor latten::argmax(const Tensor &x, const Axes &axes, bool keepDims) {
  return findExtreme(OpKind::Max, x, getNonEmptyAxes("argmax", x, axes),
                     keepDims);
}

Tensor latten::any(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Max, castTo(x, DType::Bool),
                Call("any", {x}).axes(axes, x.rank()), keepDims);
}

Tensor latten::all(const Tensor &x, const Axes &axes, bool keepDims) {
  return reduce(OpKind::Min, castTo(x, DType::Bool),
                Call("all", {x}).axes(axes, x.rank()), keepDims);
}

/// The sum of `x` over its count less `correction`.
static Tensor average(const Tensor &x, const Dims &axes, bool keepDims,
                      double correction = 0) {
  double count = static_cast<double>(countAlong(x, axes)) - correction;
  return reduce(OpKind::Sum, x, axes, keepDims) /
         constantLike(x, count > 0 ? count : NAN);
}

Tensor latten::mean(const Tensor &x, const Axes &axes, bool keepDims) {
  Dims reduced = Call("mean", {x}).axes(axes, x.rank());
  return inWideFloats(
      x, [&](const Tensor &wide) { return average(wide, reduced, keepDims); });
}

static Tensor variance(const Tensor &x, const Dims &axes, bool keepDims,
                       double correction) {
  return average(square(x - average(x, axes, /*keepDims=*/true)), axes,
                 keepDims, correction);
}

Tensor latten::var(const Tensor &x, const Axes &axes, bool keepDims,
                   double correction) {
  Dims reduced = Call("var", {x}).axes(axes, x.rank());
  return inWideFloats(x, [&](const Tensor &wide) {
    return variance(wide, reduced, keepDims, correction);
  });
}

Tensor latten::std(const Tensor &x, const Axes &axes, bool keepDims,
                   double correction) {
  Dims reduced = Call("std", {x}).axes(axes, x.rank());
  return inWideFloats(x, [&](const Tensor &wide) {
    return sqrt(variance(wide, reduced, keepDims, correction));
  });
}

Tensor latten::logsumexp(const Tensor &x, const Axes &axes, bool keepDims) {
  Dims reduced = Call("logsumexp", {x}).axes(axes, x.rank());
  return inWideFloats(x, [&](const Tensor &wide) {
    // Any shift gives the same result, so it needs no gradient.
    Tensor largest =
        reduce(OpKind::Max, wide.detach(), reduced, /*keepDims=*/true);
    Tensor shift = where(isfinite(largest), largest, constantLike(wide, 0));
    Tensor total = reduce(OpKind::Sum, exp(wide - shift), reduced, keepDims);
    return log(total) + reshape(shift, total.shape());
  });
}

static int getScannedAxis(std::string_view name, const Tensor &x,
                          std::optional<int64_t> axis) {
  Call call(name, {x});
  if (!axis && x.rank() != 1)
    call.reject("only a vector needs no axis");
  return call.axis(axis.value_or(0), x.rank());
}

/// `x` with `count` elements of `value` in front of `axis`.
static Tensor prepend(const Tensor &x, int axis, int64_t count, Scalar value) {
  Dims none = Dims::filled(x.rank(), 0);
  Dims before = none;
  before[axis] = count;
  return pad(x, before, none, value);
}

Tensor latten::cumulativeSum(const Tensor &x, std::optional<int64_t> axis,
                             bool includeInitial) {
  int along = getScannedAxis("cumulativeSum", x, axis);
  Tensor sums = record(OpKind::Cumsum, widenIntegers(x), PackedAttrs(along));
  return includeInitial ? prepend(sums, along, 1, 0) : sums;
}

Tensor latten::cumulativeProd(const Tensor &x, std::optional<int64_t> axis,
                              bool includeInitial) {
  int along = getScannedAxis("cumulativeProd", x, axis);
  Tensor result = widenIntegers(x);
  DType type = result.dtype();
  // Each round doubles the run that an element covers. In float64, a run of
  // narrower floats does not overflow where the running product would not.
  result = astype(result, isFloat(type) ? DType::Float64 : type);
  for (int64_t run = 1; run < x.shape()[along]; run *= 2)
    result =
        result * prepend(sliceAxis(result, along, {0, -run}), along, run, 1);
  result = castTo(result, type);
  return includeInitial ? prepend(result, along, 1, 1) : result;
}

Tensor latten::diff(const Tensor &x, int64_t axis, int64_t order) {
  Call call("diff", {x});
  int along = call.axis(axis, x.rank());
  if (order < 0)
    call.reject("the order ", order, " is negative");
  if (order == 0 || order >= x.shape()[along])
    return clone(sliceAxis(x, along, {order}));
  Tensor result = x;
  for (; order > 0; --order) {
    Tensor later = sliceAxis(result, along, {1});
    Tensor earlier = sliceAxis(result, along, {0, -1});
    result = x.dtype() == DType::Bool ? later != earlier : later - earlier;
  }
  return result;
}

Tensor latten::matmul(const Tensor &lhs, const Tensor &rhs) {
  Call call("matmul", {lhs, rhs});
  DType type = call.promote();
  if (type == DType::Bool)
    call.reject<Error::Kind::Type>("takes numbers, not bool");
  if (lhs.rank() == 0 || rhs.rank() == 0)
    call.reject("the operands must have at least one axis");
  Tensor left = castTo(lhs.rank() == 1 ? expandDims(lhs, 0) : lhs, type);
  Tensor right = castTo(rhs.rank() == 1 ? expandDims(rhs, 1) : rhs, type);
  int64_t rows = left.size(-2);
  int64_t depth = left.size(-1);
  int64_t columns = right.size(-1);
  if (depth != right.size(-2))
    call.reject("the left operand has ", depth,
                " columns, but the right one has ", right.size(-2), " rows");

  auto batchOf = [](const Tensor &x) {
    return Shape(std::span(x.shape()).first(x.rank() - 2));
  };
  std::optional<Shape> batch = broadcastShapes(batchOf(left), batchOf(right));
  if (!batch)
    call.reject("the batch shapes ", batchOf(left), " and ", batchOf(right),
                " do not broadcast");
  auto withBatch = [&](int64_t height, int64_t width) {
    Shape shape = *batch;
    shape.append(height);
    shape.append(width);
    call.checkShape(shape);
    return shape;
  };
  Shape shape = withBatch(rows, columns);
  if (batchOf(right).product() == 1) {
    // One tall product packs the shared operand once, and so does its gradient.
    left = reshape(left, {batch->product() * rows, depth});
    right = reshape(right, {depth, columns});
  } else {
    left = expandTo(left, withBatch(rows, depth));
    right = expandTo(right, withBatch(depth, columns));
  }
  Tensor product = record(OpKind::Matmul, {left, right});
  if (lhs.rank() == 1)
    shape.erase(shape.size() - 2);
  if (rhs.rank() == 1)
    shape.erase(shape.size() - 1);
  return product.shape() == shape ? product : reshape(product, shape);
}
