//===- Initialization.h - The first values of layers ------------*- C++ -*-===//

#ifndef LATTEN_LIB_API_INITIALIZATION_H
#define LATTEN_LIB_API_INITIALIZATION_H

#include "Recording.h"

#include <cmath>

namespace latten {

/// `shape`, after checking that the sizes that `layer` was given are positive.
inline Shape checkSizes(std::string_view layer, const Shape &shape) {
  if (!isValidShape(shape) || shape.contains(0))
    fail(layer, ": the sizes ", shape,
         " must be positive, and make at most 2^48 elements");
  return shape;
}

/// Evenly spread within `1 / sqrt(fanIn)` of 0.
inline Tensor drawWeights(const Shape &shape, double fanIn) {
  double bound = 1 / std::sqrt(fanIn);
  return random::uniform(shape) * (2 * bound) - bound;
}

} // namespace latten

#endif // LATTEN_LIB_API_INITIALIZATION_H
