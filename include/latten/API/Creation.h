//===- Creation.h - Making tensors ------------------------------*- C++ -*-===//

#ifndef LATTEN_API_CREATION_H
#define LATTEN_API_CREATION_H

#include "latten/API/Tensor.h"

namespace latten {

Tensor zeros(const Shape &shape, DType dtype = DType::Float32);
Tensor ones(const Shape &shape, DType dtype = DType::Float32);
/// The default type is bool, int64 or float32, following `value`.
Tensor full(const Shape &shape, Scalar value, std::optional<DType> dtype = {});

Tensor zerosLike(const Tensor &x);
Tensor onesLike(const Tensor &x);
Tensor fullLike(const Tensor &x, Scalar value);

/// `start`, `start + step`, ... up to but not including `stop`. The default
/// type is float32 if any of them is a float, and int64 otherwise.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1,
              std::optional<DType> dtype = {});
inline Tensor arange(Scalar stop, std::optional<DType> dtype = {}) {
  return arange(0, stop, 1, dtype);
}

/// `count` evenly spaced floats.
Tensor linspace(double start, double stop, int64_t count,
                DType dtype = DType::Float32, bool endpoint = true);

/// Ones on the `diagonal`th diagonal above the main one.
Tensor eye(int64_t rows, std::optional<int64_t> columns = {},
           int64_t diagonal = 0, DType dtype = DType::Float32);

/// Copies row-major elements, which must fill `shape` exactly.
Tensor fromBytes(std::span<const std::byte> bytes, const Shape &shape,
                 DType dtype);

/// Copies `values`, as a vector unless `shape` says otherwise.
template <typename T>
Tensor fromVector(const std::vector<T> &values,
                  const std::optional<Shape> &shape = {}) {
  Shape actual = shape.value_or(Shape{static_cast<int64_t>(values.size())});
  if constexpr (std::is_same_v<T, bool>) {
    std::vector<uint8_t> bytes(values.begin(), values.end());
    return fromBytes(std::as_bytes(std::span(bytes)), actual, DType::Bool);
  } else {
    return fromBytes(std::as_bytes(std::span(values)), actual, dtypeOf<T>());
  }
}

} // namespace latten

#endif // LATTEN_API_CREATION_H
