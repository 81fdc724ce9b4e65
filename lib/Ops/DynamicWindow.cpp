//===- DynamicWindow.cpp - A window that can move -------------------------===//

#include "latten/Ops/DynamicWindow.h"

using namespace latten;

DynamicWindow::DynamicWindow(const Shape &shape, const Dims &strides)
    : layout{shape, strides} {
  constexpr __int128 tooFar = MaxElements + 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    auto reach = static_cast<int64_t>(std::clamp(
        __int128(strides[axis]) * std::max<int64_t>(shape[axis] - 1, 0),
        -tooFar, tooFar));
    layout.offset += std::max<int64_t>(-reach, 0);
    span += std::abs(reach);
  }
}
