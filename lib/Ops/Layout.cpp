//===- Layout.cpp - Where a view's elements lie in its base ---------------===//

#include "latten/Ops/Layout.h"

#include "llvm/Support/ErrorHandling.h"

using namespace latten;

bool Layout::isContiguous() const {
  int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected)
      return shape.product() == 0;
    expected *= shape[axis];
  }
  return true;
}

bool Layout::isBroadcast() const {
  for (int axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1 && strides[axis] == 0)
      return shape.product() != 0;
  return false;
}

bool Layout::isNested() const {
  if (shape.product() == 0)
    return true;
  llvm::SmallVector<std::pair<int64_t, int64_t>, MaxRank> axes;
  for (int axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1 && strides[axis] != 0)
      axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  return stepsNest(axes);
}

bool latten::stepsNest(
    llvm::MutableArrayRef<std::pair<int64_t, int64_t>> steps) {
  llvm::sort(steps);
  int64_t span = 0;
  for (auto [stride, count] : steps) {
    if (stride <= span)
      return false;
    span += stride * (count - 1);
  }
  return true;
}

bool Layout::isWithin(int64_t size) const {
  if (shape.product() == 0)
    return true;
  if (offset < 0 || offset >= size)
    return false;
  int64_t first = offset;
  int64_t last = offset;
  for (int axis = 0; axis < shape.size(); ++axis) {
    int64_t span = 0;
    if (__builtin_mul_overflow(strides[axis], shape[axis] - 1, &span) ||
        span <= -size || span >= size)
      return false;
    (span < 0 ? first : last) += span;
  }
  return first >= 0 && last < size;
}

/// Walks both shapes from the innermost axis. Each run of old axes that steps
/// evenly through memory can be divided anew, but no new axis can span two.
std::optional<Layout> Layout::reshape(const Shape &target) const {
  Layout result{target, rowMajorStrides(target), offset};
  if (isContiguous())
    return result;
  int next = shape.size() - 1;
  int64_t runSize = 1;
  int64_t runStride = 0;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    for (; runSize % target[axis] != 0; --next) {
      if (shape[next] == 1)
        continue;
      if (runSize == 1)
        runStride = strides[next];
      else if (strides[next] != runStride * runSize)
        return std::nullopt;
      runSize *= shape[next];
    }
    result.strides[axis] = runStride;
    runStride *= target[axis];
    runSize /= target[axis];
  }
  return result;
}

std::optional<Layout> Layout::apply(OpKind kind,
                                    llvm::ArrayRef<int64_t> attributes,
                                    unsigned result) const {
  Attributes attrs(kind, attributes);
  Layout view = *this;
  switch (kind) {
  case OpKind::Detach:
    return view;
  case OpKind::Reshape:
    return reshape(attrs.getDims("shape"));
  case OpKind::Permute:
    for (auto [axis, source] : llvm::enumerate(attrs.getInts("order"))) {
      view.shape[axis] = shape[source];
      view.strides[axis] = strides[source];
    }
    return view;
  case OpKind::Broadcast: {
    view.shape = attrs.getDims("shape");
    view.strides = Dims::filled(view.shape.size(), 0);
    int added = view.shape.size() - shape.size();
    for (int axis = 0; axis < shape.size(); ++axis)
      if (shape[axis] != 1)
        view.strides[added + axis] = strides[axis];
    return view;
  }
  case OpKind::Slice: {
    view.shape = attrs.getDims("sizes");
    if (view.shape.product() == 0)
      return view;
    llvm::ArrayRef<int64_t> starts = attrs.getInts("starts");
    llvm::ArrayRef<int64_t> steps = attrs.getInts("steps");
    for (int axis = 0; axis < shape.size(); ++axis) {
      view.offset += starts[axis] * strides[axis];
      if (view.shape[axis] > 1)
        view.strides[axis] *= steps[axis];
    }
    return view;
  }
  case OpKind::SplitByRef: {
    int64_t axis = attrs.getInt("axis");
    llvm::ArrayRef<int64_t> sections = attrs.getInts("sections");
    view.shape[axis] = sections[result];
    view.offset += llvm::sum_of(sections.take_front(result)) * strides[axis];
    return view;
  }
  case OpKind::Window:
    if (!isContiguous())
      return std::nullopt;
    return Layout{attrs.getDims("shape"), attrs.getDims("strides"),
                  offset + attrs.getInt("offset")};
  default:
    llvm_unreachable("not a view");
  }
}
