//===- NN.h - Arguments that layers and functions share ---------*- C++ -*-===//

#ifndef LATTEN_LIB_BINDINGS_PYTHON_NN_H
#define LATTEN_LIB_BINDINGS_PYTHON_NN_H

#include "Bindings.h"

#include <nanobind/stl/array.h>

namespace latten::python {

using OptionalTensor = std::optional<Tensor>;

inline Tensor orUndefined(const OptionalTensor &x) {
  return x.value_or(Tensor());
}

using PerAxis = std::variant<int64_t, std::array<int64_t, 2>>;

inline nn::Pair toPair(const PerAxis &numbers) {
  if (const auto *both = std::get_if<int64_t>(&numbers))
    return *both;
  auto [height, width] = std::get<1>(numbers);
  return {height, width};
}

} // namespace latten::python

#endif // LATTEN_LIB_BINDINGS_PYTHON_NN_H
