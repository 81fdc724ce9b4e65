//===- Outlining.h - Asking the engine what it would do ---------*- C++ -*-===//

#ifndef LATTEN_LIB_API_OUTLINING_H
#define LATTEN_LIB_API_OUTLINING_H

#include "latten/API/Tensor.h"
#include "latten/JIT/Outline.h"

namespace latten {

/// The program that `materialize(tensors)` would run. It changes no node.
Outline outlinePending(std::span<const Tensor> tensors);

} // namespace latten

#endif // LATTEN_LIB_API_OUTLINING_H
