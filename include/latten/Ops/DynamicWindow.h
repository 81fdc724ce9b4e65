//===- DynamicWindow.h - A window that can move -----------------*- C++ -*-===//

#ifndef LATTEN_OPS_DYNAMICWINDOW_H
#define LATTEN_OPS_DYNAMICWINDOW_H

#include "latten/Ops/Layout.h"

namespace latten {

/// The elements that `lazy.dynamic_window` and `lazy.dynamic_write` reach.
struct DynamicWindow {
  /// There is a stride for each axis of `shape`.
  DynamicWindow(const Shape &shape, const Dims &strides);

  /// Where the window lies at the offset 0.
  Layout layout;
  /// From its lowest element to its highest; more than `MaxElements` if that is
  /// too far to count.
  int64_t span = 1;
};

} // namespace latten

#endif // LATTEN_OPS_DYNAMICWINDOW_H
