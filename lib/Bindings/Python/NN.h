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

/// `step` of an optimizer, with a list or with each parameter's `grad`.
template <typename Optimizer>
void stepWith(Optimizer &self,
              const std::optional<std::vector<OptionalTensor>> &given) {
  if (!given)
    return self.step();
  Tensors gradients;
  for (const OptionalTensor &gradient : *given)
    gradients.push_back(orUndefined(gradient));
  self.step(gradients);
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
