//===- Creation.cpp - Making tensors --------------------------------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

static Tensor filled(std::string_view name, const TensorDesc &desc, int value,
                     std::optional<Device> device) {
  DeviceScope scope(device);
  Call(name, {}).checkShape(desc.shape);
  return constant(desc, value, getDefaultDevice());
}

Tensor latten::zeros(const Shape &shape, DType dtype,
                     std::optional<Device> device) {
  return filled("zeros", {dtype, shape}, 0, device);
}

Tensor latten::ones(const Shape &shape, DType dtype,
                    std::optional<Device> device) {
  return filled("ones", {dtype, shape}, 1, device);
}

Tensor latten::full(const Shape &shape, const Number &value,
                    std::optional<DType> dtype, std::optional<Device> device) {
  DeviceScope scope(device);
  Call call("full", {value});
  call.checkShape(shape);
  return wrap(
      call.coerce(value, {dtype.value_or(value.peek().defaultType()), shape}));
}

Tensor latten::zerosLike(const Tensor &x) {
  return zeros(x.shape(), x.dtype(), x.device());
}
Tensor latten::onesLike(const Tensor &x) {
  return ones(x.shape(), x.dtype(), x.device());
}
Tensor latten::fullLike(const Tensor &x, const Number &value) {
  return full(x.shape(), value, x.dtype(), x.device());
}

Tensor latten::arange(Scalar start, Scalar stop, Scalar step,
                      std::optional<DType> dtype,
                      std::optional<Device> device) {
  DeviceScope scope(device);
  Call call("arange", {start, stop, step});
  bool isReal = isFloat(call.promote());
  if (step.as<double>() == 0)
    call.reject("the step cannot be 0");
  for (Scalar number : {start, stop, step})
    if (isReal ? !std::isfinite(number.as<double>())
               : !number.fits(DType::Int64))
      call.reject(number, isReal ? " is not finite" : " does not fit int64");

  double count =
      std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (!isReal) {
    using Wide = __int128;
    Wide stride = step.as<int64_t>();
    Wide distance = Wide(stop.as<int64_t>()) - start.as<int64_t>();
    Wide steps = (distance + stride - (stride > 0 ? 1 : -1)) / stride;
    count = static_cast<double>(steps);
  }
  if (count > static_cast<double>(MaxElements))
    call.reject("the result would have more than 2^48 elements");
  auto size = static_cast<int64_t>(std::max(count, 0.0));

  Tensor values = castTo(iota(size, call.getDevice()),
                         isReal ? DType::Float64 : DType::Int64);
  // Even for a step of 1 or a start of 0, so that no value compiles anew.
  values = values * step + start;
  return castTo(values, dtype.value_or(isReal ? DType::Float32 : DType::Int64));
}

Tensor latten::linspace(double start, double stop, int64_t count, DType dtype,
                        bool endpoint, std::optional<Device> device) {
  DeviceScope scope(device);
  Call call("linspace", {start, stop, count});
  call.checkShape({count});
  if (!isFloat(dtype))
    call.reject<Error::Kind::Type>("the type must be a float, not ", dtype);
  int64_t steps = std::max<int64_t>(endpoint ? count - 1 : count, 1);
  Tensor numbers = positions(count, call.getDevice());
  Tensor values = castTo(numbers, DType::Float64) *
                      ((stop - start) / static_cast<double>(steps)) +
                  start;
  return castTo(where(numbers == steps, stop, values), dtype);
}

Tensor latten::eye(int64_t rows, std::optional<int64_t> columns,
                   int64_t diagonal, DType dtype,
                   std::optional<Device> device) {
  DeviceScope scope(device);
  Shape shape = {rows, columns.value_or(rows)};
  Call("eye", {}).checkShape(shape);
  Tensor distance = positions(shape[1], getDefaultDevice()) -
                    expandDims(positions(rows, getDefaultDevice()), 1);
  return castTo(distance == diagonal, dtype);
}

Tensor latten::fromBytes(std::span<const std::byte> bytes, const Shape &shape,
                         DType dtype, std::optional<Device> device) {
  DeviceScope scope(device);
  Call call("fromBytes", {});
  call.checkShape(shape);
  TensorDesc desc{dtype, shape};
  if (std::cmp_not_equal(bytes.size(), desc.numBytes()))
    call.reject(desc, " takes ", desc.numElements(), " elements in ",
                desc.numBytes(), " bytes, but ", bytes.size(),
                " bytes were given");
  Memory memory = Memory::allocate(desc.numBytes());
  if (dtype == DType::Bool)
    llvm::transform(bytes, memory.data, [](std::byte value) {
      return std::byte(value != std::byte());
    });
  else
    llvm::copy(bytes, memory.data);
  if (call.getDevice().isCUDA())
    memory = memory.copyTo(call.getDevice(), desc.numBytes());
  return wrapStored(desc, std::move(memory));
}
