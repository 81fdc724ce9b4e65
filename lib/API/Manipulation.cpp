//===- Manipulation.cpp - Changing shapes and joining tensors -------------===//

#include "Recording.h"

#include <numeric>

using namespace latten;

Tensor latten::reshape(const Tensor &x, const Shape &shape) {
  Shape target = shape;
  if (int64_t *free = llvm::find(target, -1); free != target.end()) {
    Call call("reshape", {x});
    *free = 1;
    if (target.contains(-1))
      call.reject("only one size of ", shape, " can be -1");
    call.checkShape(target);
    if (target.product() == 0 || x.numElements() % target.product() != 0)
      call.reject(x.numElements(), " elements do not determine the shape ",
                  shape);
    *free = x.numElements() / target.product();
  }
  PackedAttrs attributes(target);
  Tensor view = viewOf(x, OpKind::Reshape, attributes);
  return view.defined() ? view : viewOf(clone(x), OpKind::Reshape, attributes);
}

Tensor latten::permuteDims(const Tensor &x, const Dims &order) {
  Call call("permuteDims", {x});
  if (call.axes(order, x.rank()).size() != x.rank())
    call.reject("the order ", order, " must name all ", x.rank(), " axes");
  Dims sources;
  for (int64_t axis : order)
    sources.append(call.axis(axis, x.rank()));
  return viewOf(x, OpKind::Permute, PackedAttrs(sources));
}

Tensor latten::transpose(const Tensor &x, int64_t first, int64_t second) {
  Call call("transpose", {x});
  Dims order = call.axes(Axes::all(), x.rank());
  std::swap(order[call.axis(first, x.rank())],
            order[call.axis(second, x.rank())]);
  return viewOf(x, OpKind::Permute, PackedAttrs(order));
}

Tensor latten::expandDims(const Tensor &x, int64_t axis) {
  Call call("expandDims", {x});
  if (x.rank() == MaxRank)
    call.reject("a tensor has at most ", MaxRank, " axes");
  Shape shape = x.shape();
  shape.insert(call.axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Tensor latten::squeeze(const Tensor &x, const Axes &axes) {
  Call call("squeeze", {x});
  Shape shape = x.shape();
  Dims dropped = call.axes(axes, x.rank());
  for (int64_t axis : llvm::reverse(dropped)) {
    if (shape[axis] == 1)
      shape.erase(axis);
    else if (axes.get())
      call.reject("axis ", axis, " has size ", shape[axis], ", not 1");
  }
  return reshape(x, shape);
}

Tensor latten::broadcastTo(const Tensor &x, const Shape &shape) {
  Call call("broadcastTo", {x});
  call.checkShape(shape);
  if (broadcastShapes(x.shape(), shape) != shape)
    call.reject("the shape ", x.shape(), " does not broadcast to ", shape);
  return viewOf(x, OpKind::Broadcast, PackedAttrs(shape));
}

Tensor latten::flip(const Tensor &x, const Axes &axes) {
  llvm::SmallVector<Index, MaxRank> indices(x.rank(), Slice());
  for (int64_t axis : Call("flip", {x}).axes(axes, x.rank()))
    indices[axis] = Slice{{}, {}, -1};
  return x.index(indices);
}

std::vector<Tensor> latten::splitByRef(const Tensor &x,
                                       const std::vector<int64_t> &sections,
                                       int64_t axis) {
  Call call("splitByRef", {x});
  int along = call.axis(axis, x.rank());
  int64_t size = x.shape()[along];
  if (sections.empty() || llvm::count(sections, -1) > 1)
    call.reject("there must be at least one section, and at most one of -1");
  int64_t total = 0;
  for (int64_t section : sections) {
    if (section < -1)
      call.reject("the section ", section, " is negative");
    total = std::min(total + std::clamp<int64_t>(section, 0, MaxElements + 1),
                     MaxElements + 1);
  }
  std::vector<int64_t> sizes = sections;
  if (auto free = llvm::find(sizes, -1); free != sizes.end() && total <= size)
    total += *free = size - total;
  if (total != size)
    call.reject("the sections add up to ", total, ", but axis ", along,
                " has size ", size);

  // Each piece carries its op's sections. With many pieces, it names only what
  // comes before and after it, so that their cost stays linear.
  constexpr size_t mostListed = 16;
  std::vector<Tensor> pieces;
  int64_t start = 0;
  for (auto [number, own] : llvm::enumerate(sizes)) {
    pieces.push_back(
        sizes.size() <= mostListed
            ? viewOf(x, OpKind::SplitByRef, PackedAttrs(along, sizes), number)
            : viewOf(x, OpKind::SplitByRef,
                     PackedAttrs(along, Dims{start, own, size - start - own}),
                     1));
    start += own;
  }
  return pieces;
}

std::vector<Tensor> latten::splitEvenly(const Tensor &x, int64_t count,
                                        int64_t axis) {
  Call call("splitByRef", {x});
  int64_t size = x.shape()[call.axis(axis, x.rank())];
  // An empty axis divides into any number, but the pieces must fit in memory.
  constexpr int64_t mostPieces = 1 << 24;
  if (count <= 0 || count > mostPieces || size % count != 0)
    call.reject("axis ", axis, " of size ", size, " does not split into ",
                count, " equal pieces");
  return splitByRef(x, std::vector(count, size / count), axis);
}

static Tensor join(const Call &call, const std::vector<Tensor> &parts,
                   int axis) {
  DType type = call.promote();
  std::vector<Tensor> promoted;
  promoted.reserve(parts.size());
  for (const Tensor &part : parts)
    promoted.push_back(castTo(part, type));
  return parts.size() == 1
             ? clone(parts[0])
             : record(OpKind::Concat, promoted, PackedAttrs(axis));
}

Tensor latten::concat(const std::vector<Tensor> &parts, int64_t axis) {
  Call call("concat", parts);
  if (parts.empty())
    call.reject("needs at least one tensor");
  return join(call, parts, call.axis(axis, parts[0].rank()));
}

Tensor latten::stack(const std::vector<Tensor> &parts, int64_t axis) {
  Call call("stack", parts);
  if (parts.empty())
    call.reject("needs at least one tensor");
  if (parts[0].rank() == MaxRank)
    call.reject("a tensor has at most ", MaxRank, " axes");
  int along = call.axis(axis, parts[0].rank() + 1);
  std::vector<Tensor> layers;
  for (const Tensor &part : parts) {
    if (part.shape() != parts[0].shape())
      call.reject("the shapes ", parts[0].shape(), " and ", part.shape(),
                  " differ");
    layers.push_back(expandDims(part, along));
  }
  return join(call, layers, along);
}

Tensor latten::pad(const Tensor &x, const Dims &before, const Dims &after,
                   Scalar value) {
  Call call("pad", {x});
  if (before.size() != x.rank() || after.size() != x.rank())
    call.reject("needs one width before and one after each of the ", x.rank(),
                " axes");
  Shape shape = x.shape();
  for (auto [size, low, high] : llvm::zip(shape, before, after)) {
    if (std::min(low, high) < 0 || std::max(low, high) > MaxElements)
      call.reject("the widths ", before, " and ", after,
                  " must be from 0 to 2^48");
    size += low + high;
  }
  call.checkShape(shape);
  Dims strides = rowMajorStrides(shape);
  int64_t offset = std::inner_product(before.begin(), before.end(),
                                      strides.begin(), int64_t(0));
  return record(OpKind::Write,
                {wrap(call.coerce(value, {x.dtype(), shape})), x},
                PackedAttrs(offset, strides));
}

/// How far above the main diagonal each element of a matrix of `x` lies.
static Tensor getDiagonals(std::string_view name, const Tensor &x) {
  if (x.rank() < 2)
    Call(name, {x}).reject("needs at least two axes");
  return positions(x.size(-1), x.device()) -
         expandDims(positions(x.size(-2), x.device()), 1);
}

Tensor latten::tril(const Tensor &x, int64_t diagonal) {
  return where(getDiagonals("tril", x) <= diagonal, x, constantLike(x, 0));
}

Tensor latten::triu(const Tensor &x, int64_t diagonal) {
  return where(getDiagonals("triu", x) >= diagonal, x, constantLike(x, 0));
}
