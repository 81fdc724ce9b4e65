//===- Selection.cpp - Masks, index tensors and distinct values -----------===//

#include "Recording.h"

using namespace latten;

Tensor latten::countNonzero(const Tensor &x, const Axes &axes, bool keepDims) {
  return sum(castTo(x, DType::Bool),
             Call("countNonzero", {x}).axes(axes, x.rank()), keepDims);
}

/// The positions at which the bool vector `mask` holds.
static Tensor findPositions(const Tensor &mask) {
  auto count = sum(mask).item<int64_t>();
  // The others all go to one more element at the end.
  Tensor places = where(mask, cumulativeSum(mask) - 1, count);
  Tensor numbers = iota(mask.numElements(), mask.device());
  Tensor room = clone(broadcastTo(constantLike(places, 0), {count + 1}));
  return record(OpKind::Scatter, {room, places, numbers},
                PackedAttrs(/*axis=*/0, /*accumulate=*/false))[Slice{0, count}];
}

std::vector<Tensor> latten::nonzero(const Tensor &x) {
  if (x.rank() == 0)
    Call("nonzero", {x}).reject("needs at least one axis");
  Tensor found = findPositions(flatten(castTo(x, DType::Bool)));
  if (x.rank() == 1)
    return {found};
  std::vector<Tensor> result;
  for (auto [size, stride] : llvm::zip(x.shape(), rowMajorStrides(x.shape())))
    result.push_back(floorDivide(found, constantLike(found, stride)) %
                     constantLike(found, size));
  return result;
}

Unique latten::uniqueAll(const Tensor &x) {
  Tensor flat = flatten(x);
  int64_t size = flat.numElements();
  Tensor order = argsort(flat);
  if (size == 0)
    return {clone(flat), order, reshape(clone(order), x.shape()), clone(order)};
  Tensor sorted = gatherKnown(flat, 0, order);
  Tensor isNew = pad(sorted[Slice{1}] != sorted[Slice{0, -1}], {1}, {0}, true);
  Tensor starts = findPositions(isNew);
  Tensor inverse = record(OpKind::Scatter,
                          {zerosLike(order), order, cumulativeSum(isNew) - 1},
                          PackedAttrs(/*axis=*/0, /*accumulate=*/false));
  return {gatherKnown(sorted, 0, starts), gatherKnown(order, 0, starts),
          reshape(inverse, x.shape()), diff(pad(starts, {0}, {1}, size))};
}

namespace {

/// An index with tensors in it, as a view and positions along one of its axes.
class Selection {
public:
  Selection(const Call &call, const Tensor &x,
            const std::vector<AnyIndex> &items, const CheckSite &site);

  Tensor read() const;
  void write(const Operand &value) const;

private:
  void applyPlainItems(const Tensor &x, const std::vector<AnyIndex> &items);
  void addMask(const Tensor &x, const Tensor &mask, int firstAxis);
  /// The shape of `view` with `middle` in place of the indexed axes.
  Shape around(const Shape &middle) const;
  Tensor getPlaces() const;

  struct Indexed {
    Tensor indices;
    /// Its axis in `view`, and in the tensor that the user indexed.
    int axis, sourceAxis;
  };
  const Call &call;
  /// It has all of each indexed axis. They are next to each other, from
  /// `first`.
  Tensor view;
  int first = 0;
  llvm::SmallVector<Index> plain;
  llvm::SmallVector<Indexed> indexed;
  int numViewAxes = 0;
  bool areAdjacent = true;
  /// What the indices broadcast to.
  Shape shape;
};

} // namespace

static bool isMask(const AnyIndex &item) {
  const auto *tensor = std::get_if<Tensor>(&item);
  return tensor && tensor->dtype() == DType::Bool;
}

template <typename T>
static bool holds(const AnyIndex &item) {
  const auto *index = std::get_if<Index>(&item);
  return index && std::holds_alternative<T>(*index);
}

static int countIndexedAxes(const AnyIndex &item) {
  if (isMask(item))
    return std::get<Tensor>(item).rank();
  return holds<NewAxisType>(item) || holds<EllipsisType>(item) ? 0 : 1;
}

void Selection::addMask(const Tensor &x, const Tensor &mask, int firstAxis) {
  if (mask.rank() == 0) {
    // It selects one item of a new axis, or none.
    plain.emplace_back(NewAxis);
    indexed.push_back({nonzero(expandDims(mask))[0], numViewAxes++, firstAxis});
    return;
  }
  if (!std::equal(mask.shape().begin(), mask.shape().end(),
                  x.shape().begin() + firstAxis))
    call.reject<Error::Kind::Index>(
        "the mask ", mask.shape(), " does not match the axes from ", firstAxis);
  for (const Tensor &indices : nonzero(mask)) {
    plain.emplace_back(Slice());
    indexed.push_back({indices, numViewAxes++, firstAxis++});
  }
}

void Selection::applyPlainItems(const Tensor &x,
                                const std::vector<AnyIndex> &items) {
  int skipped = x.rank();
  for (const AnyIndex &item : items)
    skipped -= countIndexedAxes(item);
  if (skipped < 0)
    call.reject<Error::Kind::Index>("too many indices for rank ", x.rank());

  int axis = 0;
  bool followsPlain = false;
  for (const AnyIndex &item : items) {
    if (std::holds_alternative<Index>(item) && !holds<int64_t>(item)) {
      plain.push_back(std::get<Index>(item));
      int count = holds<EllipsisType>(item) ? std::exchange(skipped, 0) : 1;
      numViewAxes += count;
      axis += holds<NewAxisType>(item) ? 0 : count;
      followsPlain = !indexed.empty();
      continue;
    }
    areAdjacent &= !followsPlain;
    if (isMask(item)) {
      addMask(x, std::get<Tensor>(item), axis);
    } else if (holds<int64_t>(item)) {
      // Beside tensors an integer counts as one, but it can be checked at once.
      int64_t position = std::get<int64_t>(std::get<Index>(item));
      if (position < -x.shape()[axis] || position >= x.shape()[axis])
        call.reject<Error::Kind::Index>("index ", position,
                                        " is out of range for axis ", axis,
                                        " of size ", x.shape()[axis]);
      plain.emplace_back(Slice());
      indexed.push_back({castTo(constantLike(x, 0), DType::Int64) + position,
                         numViewAxes++, axis});
    } else {
      plain.emplace_back(Slice());
      indexed.push_back({std::get<Tensor>(item), numViewAxes++, axis});
    }
    axis += countIndexedAxes(item);
  }
  view = x.index(plain);
}

Selection::Selection(const Call &call, const Tensor &x,
                     const std::vector<AnyIndex> &items, const CheckSite &site)
    : call(call) {
  for (const AnyIndex &item : items)
    if (const auto *tensor = std::get_if<Tensor>(&item))
      (void)Call(site.function, {x, *tensor});
  applyPlainItems(x, items);
  // As in NumPy, indexed axes that a slice separates go to the front.
  first = areAdjacent ? indexed.front().axis : 0;
  Dims from, to;
  for (auto &[indices, axis, sourceAxis] : indexed) {
    std::optional<Shape> common = broadcastShapes(shape, indices.shape());
    if (!common)
      call.reject<Error::Kind::Index>("the indices ", shape, " and ",
                                      indices.shape(), " do not broadcast");
    if (!isInteger(indices.dtype()))
      call.reject<Error::Kind::Index>("indices must be integers or bool, not ",
                                      indices.dtype());
    shape = *common;
    to.append(first + from.size());
    from.append(axis);
  }
  for (auto &[indices, axis, sourceAxis] : indexed) {
    // Indices that select nothing cannot be out of range.
    indices = checkIndices(
        call, shape.product() == 0 ? broadcastTo(indices, shape) : indices,
        view.shape()[axis],
        {site.function, site.caller, sourceAxis, site.guardsWrite});
  }
  if (from != to)
    view = moveaxis(view, from, to);
}

Shape Selection::around(const Shape &middle) const {
  Shape result = std::span(view.shape()).first(first);
  for (int64_t size : middle)
    result.append(size);
  for (int64_t size : std::span(view.shape()).subspan(first + indexed.size()))
    result.append(size);
  return result;
}

/// The row-major positions within the indexed axes, along axis `first`.
Tensor Selection::getPlaces() const {
  Tensor places = indexed.front().indices;
  for (size_t i = 1; i < indexed.size(); ++i)
    places = places * constantLike(places, view.shape()[first + i]) +
             indexed[i].indices;
  Shape line = Shape::filled(around({1}).size(), 1);
  line[first] = shape.product();
  return reshape(expandTo(places, shape), line);
}

static Tensor mergeAxes(const Tensor &x, int first, size_t count) {
  Shape shape = x.shape();
  for (size_t i = 1; i < count; ++i) {
    shape[first] *= shape[first + 1];
    shape.erase(first + 1);
  }
  return count == 1 ? x : reshape(x, shape);
}

Tensor Selection::read() const {
  return reshape(
      gatherKnown(mergeAxes(view, first, indexed.size()), first, getPlaces()),
      around(shape));
}

void Selection::write(const Operand &value) const {
  checkWritable(view);
  Shape flat = around({shape.product()});
  Tensor values =
      reshape(coerceForWrite(call, value, {view.dtype(), around(shape)}), flat);
  llvm::SmallVector<Tensor> fits;
  for (auto [number, each] : llvm::enumerate(indexed))
    fits.push_back(isInRange(each.indices, view.shape()[first + number]));
  Tensor updated = scatterIf(fits, mergeAxes(view, first, indexed.size()),
                             first, expandTo(getPlaces(), flat), values);
  view.assign(indexed.size() == 1 ? updated : reshape(updated, view.shape()));
}

/// The view that `items` give, if none is a tensor.
static std::optional<Tensor> getPlainView(const Tensor &x,
                                          const std::vector<AnyIndex> &items) {
  llvm::SmallVector<Index> plain;
  for (const AnyIndex &item : items) {
    if (!std::holds_alternative<Index>(item))
      return std::nullopt;
    plain.push_back(std::get<Index>(item));
  }
  return x.index(plain);
}

Tensor latten::indexWith(const Tensor &x, const std::vector<AnyIndex> &indices,
                         std::source_location caller) {
  if (std::optional<Tensor> view = getPlainView(x, indices))
    return *view;
  return Selection(Call("index", {x}), x, indices, {"index", caller, 0, false})
      .read();
}

void latten::assignWith(const Tensor &x, const std::vector<AnyIndex> &indices,
                        const Operand &value, std::source_location caller) {
  if (std::optional<Tensor> view = getPlainView(x, indices))
    return view->assign(value);
  Call call("assign", {x, value});
  // One value under one mask needs no positions, and so runs nothing now.
  if (indices.size() == 1 && isMask(indices[0]) &&
      (value.isScalar() || value.tensor().rank() == 0)) {
    const auto &mask = std::get<Tensor>(indices[0]);
    if (mask.shape() == x.shape())
      return x.assign(where(mask, coerceForWrite(call, value, x.desc()), x));
  }
  Selection(call, x, indices, {"assign", caller, 0, true}).write(value);
}
