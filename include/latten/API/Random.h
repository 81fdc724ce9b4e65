//===- Random.h - Random numbers --------------------------------*- C++ -*-===//

#ifndef LATTEN_API_RANDOM_H
#define LATTEN_API_RANDOM_H

#include "latten/API/Tensor.h"

namespace latten::random {

// All draws share one counter-based stream. A draw takes its place in the
// stream when it is recorded, so its values do not depend on when it runs.

/// Restarts the stream from an integer. A process starts with the seed 0.
void seed(const Number &value);

/// Floats in [0, 1).
Tensor uniform(const Shape &shape, DType dtype = DType::Float32,
               std::optional<Device> device = {});

/// Floats with mean 0 and variance 1.
Tensor normal(const Shape &shape, DType dtype = DType::Float32,
              std::optional<Device> device = {});

/// Integers in [low, high).
Tensor integers(int64_t low, int64_t high, const Shape &shape,
                DType dtype = DType::Int64, std::optional<Device> device = {});

} // namespace latten::random

#endif // LATTEN_API_RANDOM_H
