//===- HostMemory.h - Exchanging elements with other code -------*- C++ -*-===//
//
// Latten never writes to or reuses memory that it has borrowed or exported. A
// write moves the tensor and all its aliases to new memory.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_HOSTMEMORY_H
#define LATTEN_API_HOSTMEMORY_H

#include "latten/API/Tensor.h"

#include <memory>

namespace latten {

/// Strided elements in host memory.
struct HostArray {
  /// The address of the first element.
  const void *data = nullptr;
  TensorDesc desc;
  /// In elements; they may be negative or 0. None means row-major.
  std::optional<Dims> strides = std::nullopt;
  /// Keeps the elements in place. It may be dropped on any thread.
  std::shared_ptr<const void> owner = nullptr;
};

/// Copies `array` to the default device, whatever its strides and alignment.
Tensor fromHost(const HostArray &array);

/// Computes `tensor` and shares its elements, with their strides. They keep
/// their values for as long as the owner is held. From a GPU they are copied.
HostArray toHost(const Tensor &tensor);

} // namespace latten

#endif // LATTEN_API_HOSTMEMORY_H
