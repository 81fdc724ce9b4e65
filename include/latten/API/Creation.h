//===- Creation.h - Making tensors ------------------------------*- C++ -*-===//

#ifndef LATTEN_API_CREATION_H
#define LATTEN_API_CREATION_H

#include "latten/API/Tensor.h"

namespace latten {

/// Where tensors are made unless a call says otherwise: on the device of the
/// thread's innermost `DeviceScope`, or else on `Options::device`.
Device getDefaultDevice();

class DeviceScope {
public:
  /// Without a device, it keeps the default. Throws if a GPU cannot be used.
  explicit DeviceScope(std::optional<Device> device);
  ~DeviceScope();
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;

private:
  std::optional<Device> outer;
};

Tensor zeros(const Shape &shape, DType dtype = DType::Float32,
             std::optional<Device> device = {});
Tensor ones(const Shape &shape, DType dtype = DType::Float32,
            std::optional<Device> device = {});
/// The default type is bool, int64 or float32, following `value`.
Tensor full(const Shape &shape, const Number &value,
            std::optional<DType> dtype = {}, std::optional<Device> device = {});

Tensor zerosLike(const Tensor &x);
Tensor onesLike(const Tensor &x);
Tensor fullLike(const Tensor &x, const Number &value);

/// `start`, `start + step`, ... up to but not including `stop`. The default
/// type is float32 if any of them is a float, and int64 otherwise.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1,
              std::optional<DType> dtype = {},
              std::optional<Device> device = {});
inline Tensor arange(Scalar stop, std::optional<DType> dtype = {},
                     std::optional<Device> device = {}) {
  return arange(0, stop, 1, dtype, device);
}

/// `count` evenly spaced floats.
Tensor linspace(double start, double stop, int64_t count,
                DType dtype = DType::Float32, bool endpoint = true,
                std::optional<Device> device = {});

/// Ones on the `diagonal`th diagonal above the main one.
Tensor eye(int64_t rows, std::optional<int64_t> columns = {},
           int64_t diagonal = 0, DType dtype = DType::Float32,
           std::optional<Device> device = {});

/// Copies row-major elements, which must fill `shape` exactly.
Tensor fromBytes(std::span<const std::byte> bytes, const Shape &shape,
                 DType dtype, std::optional<Device> device = {});

/// Copies `values`, as a vector unless `shape` says otherwise.
template <typename T>
Tensor fromVector(const std::vector<T> &values,
                  const std::optional<Shape> &shape = {},
                  std::optional<Device> device = {}) {
  Shape actual = shape.value_or(Shape{static_cast<int64_t>(values.size())});
  if constexpr (std::is_same_v<T, bool>) {
    std::vector<uint8_t> bytes(values.begin(), values.end());
    return fromBytes(std::as_bytes(std::span(bytes)), actual, DType::Bool,
                     device);
  } else {
    return fromBytes(std::as_bytes(std::span(values)), actual, dtypeOf<T>(),
                     device);
  }
}

} // namespace latten

#endif // LATTEN_API_CREATION_H
