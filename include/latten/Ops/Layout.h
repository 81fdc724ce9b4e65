//===- Layout.h - Where a view's elements lie in its base -------*- C++ -*-===//

#ifndef LATTEN_OPS_LAYOUT_H
#define LATTEN_OPS_LAYOUT_H

#include "latten/Ops/Attributes.h"

namespace latten {

/// A strided window on the row-major elements of a base tensor.
struct Layout {
  Shape shape;
  Dims strides;
  int64_t offset = 0;

  static Layout dense(const Shape &shape) {
    return {shape, rowMajorStrides(shape), 0};
  }

  /// Whether the elements are consecutive and in row-major order.
  bool isContiguous() const;
  /// Whether an axis repeats one element.
  bool isBroadcast() const;
  /// Whether the strides nest, so that no element is reached twice. Axes that
  /// broadcast are not considered.
  bool isNested() const;
  /// Whether every element lies among the first `size` of the base.
  bool isWithin(int64_t size) const;

  /// The layout of result `result` of the view op `kind` on this one. There is
  /// none if no strides describe it, as for most reshapes of a transpose.
  std::optional<Layout> apply(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                              unsigned result = 0) const;

private:
  std::optional<Layout> reshape(const Shape &target) const;
};

/// Whether each (stride, count) pair steps past all that the shorter strides
/// reach together. Sorts `steps`.
bool stepsNest(llvm::MutableArrayRef<std::pair<int64_t, int64_t>> steps);

} // namespace latten

#endif // LATTEN_OPS_LAYOUT_H
