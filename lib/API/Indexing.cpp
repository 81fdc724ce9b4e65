//===- Indexing.cpp - Indexing with tensors -------------------------------===//

#include "Recording.h"

#include "latten/Trace/Cuts.h"

using namespace latten;

static Tensor toInt64(const Call &call, const Tensor &indices) {
  if (!isInteger(indices.dtype()))
    call.reject<Error::Kind::Type>("indices must be integers, not ",
                                   indices.dtype());
  // A huge unsigned index must not wrap around into the valid negative ones.
  constexpr int64_t largest = std::numeric_limits<int64_t>::max();
  return castTo(indices.dtype() == DType::UInt64
                    ? minimum(indices, constantLike(indices, largest))
                    : indices,
                DType::Int64);
}

Tensor latten::checkIndices(const Call &call, const Tensor &indices,
                            int64_t size, const CheckSite &site) {
  if (size == 0 && indices.numElements() != 0)
    call.reject<Error::Kind::Index>("axis ", site.axis,
                                    " is empty, so no index is in range");
  Traced checked =
      applyOp(OpKind::CheckIndex, {readValue(toInt64(call, indices))},
              PackedAttrs(size));
  checked.node->setCheckSite(site);
  if (Recorder *recorder = Recorder::get())
    recorder->noteCheckSite(checked, site);
  return wrap(std::move(checked));
}

/// `checked` may have size 1 on any axis but `axis`, and so may `x`.
static Tensor gatherChecked(const Call &call, const Tensor &x, int axis,
                            const Tensor &checked) {
  Shape source = x.shape();
  source[axis] = checked.shape()[axis];
  std::optional<Shape> shape = broadcastShapes(source, checked.shape());
  if (!shape)
    call.reject("the shapes must broadcast on every axis but ", axis);
  source = *shape;
  source[axis] = x.shape()[axis];
  return gatherKnown(expandTo(x, source), axis, checked);
}

Tensor latten::take(const Tensor &x, const Tensor &indices, int64_t axis,
                    std::source_location caller) {
  Call call("take", {x, indices});
  int along = call.axis(axis, x.rank());
  if (x.rank() - 1 + indices.rank() > MaxRank)
    call.reject("a tensor has at most ", MaxRank, " axes");
  Shape line = Shape::filled(x.rank(), 1);
  line[along] = indices.numElements();
  Tensor checked = checkIndices(call, indices, x.shape()[along],
                                {"take", caller, along, false});
  Shape shape = x.shape();
  shape.erase(along);
  for (int64_t size : llvm::reverse(indices.shape()))
    shape.insert(along, size);
  return reshape(gatherChecked(call, x, along, reshape(checked, line)), shape);
}

static int getIndexedAxis(const Call &call, const Tensor &x, int64_t axis,
                          const Tensor &indices) {
  if (indices.rank() != x.rank())
    call.reject("the indices must have rank ", x.rank(), ", like the tensor");
  return call.axis(axis, x.rank());
}

Tensor latten::gather(const Tensor &x, int64_t axis, const Tensor &indices,
                      std::source_location caller) {
  Call call("gather", {x, indices});
  int along = getIndexedAxis(call, x, axis, indices);
  return gatherChecked(call, x, along,
                       checkIndices(call, indices, x.shape()[along],
                                    {"gather", caller, along, false}));
}

Tensor latten::scatterIf(llvm::ArrayRef<Tensor> fits, const Tensor &x, int axis,
                         const Tensor &places, const Tensor &values) {
  Tensor allFit = all(fits.front());
  for (const Tensor &more : fits.drop_front())
    allFit = allFit & all(more);
  // If an index is bad, each element is given the value that it had.
  return record(
      OpKind::Scatter,
      {x, places, where(allFit, values, gatherKnown(x, axis, places))},
      PackedAttrs(axis, /*accumulate=*/false));
}

static Tensor scatterInto(const Tensor &x, const Tensor &indices,
                          const Operand &values, CheckSite site,
                          bool accumulate) {
  Call call(site.function, {x, indices, values});
  site.axis = getIndexedAxis(call, x, site.axis, indices);
  int64_t size = x.shape()[site.axis];
  Shape shape = x.shape();
  shape[site.axis] = indices.shape()[site.axis];
  if (accumulate && x.dtype() == DType::Bool)
    call.reject<Error::Kind::Type>("bool elements cannot be added");
  Tensor written = wrap(call.coerce(values, {x.dtype(), shape}));
  if (broadcastShapes(indices.shape(), shape) != shape)
    call.reject("the indices do not broadcast to ", shape);
  Tensor checked = checkIndices(call, indices, size, site);
  Tensor places = expandTo(checked, shape);
  if (site.guardsWrite)
    return scatterIf(isInRange(checked, size), x, static_cast<int>(site.axis),
                     places, written);
  return record(OpKind::Scatter, {x, places, written},
                PackedAttrs(site.axis, accumulate));
}

Tensor latten::scatter(const Tensor &x, int64_t axis, const Tensor &indices,
                       const Operand &values, std::source_location caller) {
  return scatterInto(x, indices, values, {"scatter", caller, axis, false},
                     /*accumulate=*/false);
}

Tensor latten::scatterAdd(const Tensor &x, int64_t axis, const Tensor &indices,
                          const Operand &values, std::source_location caller) {
  return scatterInto(x, indices, values, {"scatterAdd", caller, axis, false},
                     /*accumulate=*/true);
}

void latten::scatterInPlace(const Tensor &x, int64_t axis,
                            const Tensor &indices, const Operand &values,
                            std::source_location caller) {
  checkWritable(x);
  x.assign(scatterInto(x, indices, values,
                       {"scatterInPlace", caller, axis, true},
                       /*accumulate=*/false));
  int64_t written =
      x.numElements() / std::max<int64_t>(x.size(axis), 1) * indices.size(axis);
  noteWrite(x.desc(), written);
  if (Recorder *recorder = Recorder::get())
    recorder->noteSmallWrite(x.desc(), written);
}
