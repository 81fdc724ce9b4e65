//===- Movement.cpp - The reference for ops that move elements ------------===//

#include "Harness/Twin.h"

#include <numeric>

namespace latten::test {

Twin upload(Array array) {
  Tensor tensor = fromBytes(array.encode(), array.shape, array.dtype);
  return {toText(tensor.desc()), tensor, std::move(array)};
}

Twin upload(DType dtype, const std::vector<Real> &values) {
  return upload(
      Array::generate(dtype, {std::ssize(values)}, [&](const Sizes &index) {
        return convert(dtype, values[index[0]]);
      }));
}

/// An array of `shape` that reads `x` where `locate` moves each index to.
static Array rearrange(const Array &x, const Sizes &shape,
                       const std::function<void(Sizes &)> &locate) {
  return Array::generate(x.dtype, shape, [&](Sizes index) {
    locate(index);
    return x.at(index);
  });
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Twin reshape(const Twin &x, const Sizes &shape) {
  return {callText("reshape", x, Dims(shape)),
          reshape(x.tensor, shape),
          {x.dtype(), shape, x.array.elements}};
}

static Array permute(const Array &x, const Sizes &order) {
  Sizes shape;
  for (int64_t axis : order)
    shape.push_back(x.shape[fromStart(axis, std::ssize(order))]);
  return rearrange(x, shape, [&](Sizes &index) {
    Sizes permuted = index;
    for (size_t axis = 0; axis < order.size(); ++axis)
      index[fromStart(order[axis], std::ssize(order))] = permuted[axis];
  });
}

Twin permute(const Twin &x, const Sizes &order) {
  return {callText("permuteDims", x, Dims(order)), permuteDims(x.tensor, order),
          permute(x.array, order)};
}

Twin transpose(const Twin &x, int64_t first, int64_t second) {
  Sizes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[fromStart(first, x.rank())],
            order[fromStart(second, x.rank())]);
  return {callText("transpose", x, first, second),
          transpose(x.tensor, first, second), permute(x.array, order)};
}

Twin broadcast(const Twin &x, const Sizes &shape) {
  return {callText("broadcastTo", x, Dims(shape)), broadcastTo(x.tensor, shape),
          rearrange(x.array, shape, [](Sizes &) {})};
}

Twin flip(const Twin &x, const Sizes &axes) {
  return {callText("flip", x, Dims(axes)), flip(x.tensor, axes),
          rearrange(x.array, x.shape(), [&](Sizes &index) {
            for (int64_t given : axes) {
              int64_t axis = fromStart(given, x.rank());
              index[axis] = x.shape()[axis] - 1 - index[axis];
            }
          })};
}

/// The positions that Python's slice picks from `size` items.
static Sizes positionsOf(const Slice &slice, int64_t size) {
  bool rises = slice.step > 0;
  int64_t low = rises ? 0 : -1;
  int64_t high = low + size;
  auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(fromStart(*given, size), low, high) : otherwise;
  };
  int64_t stop = bound(slice.stop, rises ? high : low);
  Sizes positions;
  for (Wide i = bound(slice.start, rises ? low : high);
       rises ? i < stop : i > stop; i += slice.step)
    positions.push_back(static_cast<int64_t>(i));
  return positions;
}

static Array slice(const Array &x, const std::vector<Slice> &slices) {
  Sizes shape = x.shape;
  std::vector<Sizes> positions;
  for (size_t axis = 0; axis < slices.size(); ++axis)
    shape[axis] = std::ssize(
        positions.emplace_back(positionsOf(slices[axis], shape[axis])));
  return rearrange(x, shape, [&](Sizes &index) {
    for (size_t axis = 0; axis < slices.size(); ++axis)
      index[axis] = positions[axis][index[axis]];
  });
}

Twin slice(const Twin &x, const std::vector<Slice> &slices) {
  std::string text;
  for (const auto &[start, stop, step] : slices)
    text += toText(text.empty() ? "" : ", ", start ? toText(*start) : "", ':',
                   stop ? toText(*stop) : "", ':', step);
  return {toText(x, '[', text, ']'),
          x.tensor.index(std::vector<Index>(slices.begin(), slices.end())),
          slice(x.array, slices)};
}

std::vector<Twin> split(const Twin &x, const Sizes &sections, int64_t axis) {
  std::vector<Tensor> tensors = splitByRef(x.tensor, sections, axis);
  std::vector<Slice> slices(fromStart(axis, x.rank()) + 1, Slice{0});
  int64_t known = std::accumulate(sections.begin(), sections.end(), int64_t(1));
  std::vector<Twin> pieces;
  for (int64_t section : sections) {
    int64_t start = slices.back().stop.value_or(0);
    int64_t size = section < 0 ? x.shape()[slices.size() - 1] - known : section;
    slices.back() = {start, start + size};
    pieces.push_back({toText(callText("splitByRef", x, Dims(sections), axis),
                             '[', pieces.size(), ']'),
                      tensors.at(pieces.size()), slice(x.array, slices)});
  }
  return pieces;
}

//===----------------------------------------------------------------------===//
// Assembling
//===----------------------------------------------------------------------===//

/// Joins `parts` along `axis`, which `isNew` adds to each of them first.
static Twin join(const std::vector<Twin> &parts, int64_t axis, bool isNew) {
  int64_t along = fromStart(axis, parts[0].rank() + isNew);
  DType type = parts[0].dtype();
  for (const Twin &part : parts)
    type = commonType(type, part.dtype()).value();

  std::string text;
  std::vector<Tensor> tensors;
  std::vector<Array> arrays;
  int64_t total = 0;
  for (const Twin &part : parts) {
    text += toText(text.empty() ? "" : ", ", part);
    tensors.push_back(part.tensor);
    Sizes &shape = arrays.emplace_back(cast(part.array, type)).shape;
    if (isNew)
      shape.insert(shape.begin() + along, 1);
    total += shape[along];
  }
  Sizes shape = arrays[0].shape;
  shape[along] = total;
  return {callText(isNew ? "stack" : "concat", toText('{', text, '}'), axis),
          isNew ? stack(tensors, axis) : concat(tensors, axis),
          Array::generate(type, shape, [&](Sizes index) {
            const Array *part = arrays.data();
            for (; index[along] >= part->shape[along]; ++part)
              index[along] -= part->shape[along];
            return part->at(index);
          })};
}

Twin concat(const std::vector<Twin> &parts, int64_t axis) {
  return join(parts, axis, /*isNew=*/false);
}

Twin stack(const std::vector<Twin> &parts, int64_t axis) {
  return join(parts, axis, /*isNew=*/true);
}

Twin pad(const Twin &x, const Sizes &before, const Sizes &after, int value) {
  Sizes shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    shape[axis] += before[axis] + after[axis];
  return {callText("pad", x, Dims(before), Dims(after), value),
          pad(x.tensor, before, after, value),
          Array::generate(x.dtype(), shape, [&](Sizes index) -> Element {
            for (int64_t axis = 0; axis < x.rank(); ++axis) {
              index[axis] -= before[axis];
              if (index[axis] < 0 || index[axis] >= x.shape()[axis])
                return convert(x.dtype(), value);
            }
            return x.array.at(index);
          })};
}

Twin triangle(const Twin &x, bool isLower, int64_t diagonal) {
  return {callText(isLower ? "tril" : "triu", x, diagonal),
          isLower ? tril(x.tensor, diagonal) : triu(x.tensor, diagonal),
          Array::generate(x.dtype(), x.shape(), [&](const Sizes &index) {
            int64_t above = index.end()[-1] - index.end()[-2];
            bool isKept = isLower ? above <= diagonal : above >= diagonal;
            return isKept ? x.array.at(index) : Element(0);
          })};
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

static int64_t positionAt(const Twin &indices, const Sizes &index,
                          int64_t size) {
  return fromStart(static_cast<int64_t>(indices.array.at(index).value), size);
}

/// The shape of `indices`, broadcast with that of `x` on the other axes.
static Sizes indexedShape(const Twin &x, int64_t axis, const Twin &indices) {
  Sizes shape = x.shape();
  shape[axis] = 1;
  return broadcastSizes(shape, indices.shape());
}

Twin take(const Twin &x, const Twin &indices, int64_t axis) {
  int64_t along = fromStart(axis, x.rank());
  Sizes shape = x.shape();
  shape.insert(shape.erase(shape.begin() + along), indices.shape().begin(),
               indices.shape().end());
  return {callText("take", x, indices, axis),
          take(x.tensor, indices.tensor, axis),
          rearrange(x.array, shape, [&](Sizes &index) {
            auto first = index.begin() + along;
            auto last = first + indices.rank();
            int64_t position =
                positionAt(indices, Sizes(first, last), x.shape()[along]);
            index.insert(index.erase(first, last), position);
          })};
}

Twin gather(const Twin &x, int64_t axis, const Twin &indices) {
  int64_t along = fromStart(axis, x.rank());
  return {
      callText("gather", x, axis, indices),
      gather(x.tensor, axis, indices.tensor),
      rearrange(x.array, indexedShape(x, along, indices), [&](Sizes &index) {
        index[along] = positionAt(indices, index, x.shape()[along]);
      })};
}

Twin scatter(const Twin &x, int64_t axis, const Twin &indices,
             const Twin &values, bool accumulate) {
  int64_t along = fromStart(axis, x.rank());
  const Function &add = function("add");
  Array result = x.array;
  forEachIndex(indexedShape(x, along, indices), [&](Sizes index) {
    Element value = values.array.at(index);
    index[along] = positionAt(indices, index, x.shape()[along]);
    Element &target = result.elements[result.offsetOf(index)];
    if (accumulate)
      value = add.evaluate({x.dtype(), {}, {target}}, {x.dtype(), {}, {value}})
                  .at({});
    target = value;
  });
  return {
      callText(accumulate ? "scatterAdd" : "scatter", x, axis, indices, values),
      accumulate ? scatterAdd(x.tensor, axis, indices.tensor, values.tensor)
                 : scatter(x.tensor, axis, indices.tensor, values.tensor),
      result};
}

} // namespace latten::test
