//===- Random.cpp - Random numbers ----------------------------------------===//

#include "Recording.h"

#include <cmath>
#include <numbers>

using namespace latten;

static constinit std::atomic<uint64_t> streamKey = 0;
static constinit std::atomic<uint64_t> streamPosition = 0;

void random::seed(const Number &value) {
  if (value.peek().isFloat())
    Call("seed", {value}).reject<Error::Kind::Type>("needs an integer");
  streamKey = value.peek().as<uint64_t>();
  streamPosition = 0;
  if (Recorder *recorder = Recorder::get())
    recorder->noteSeed(value);
}

Draw latten::takeDraw(int64_t count) {
  Draw draw{streamKey.load(), streamPosition.fetch_add(count)};
  if (Recorder *recorder = Recorder::get())
    recorder->noteDraw(count, draw);
  return draw;
}

/// 64 random bits for each element.
static Tensor drawBits(const Shape &shape) {
  int64_t count = shape.product();
  Tensor offsets = castTo(iota(count, getDefaultDevice()), DType::UInt64);
  auto spread = [&](const Number &number) {
    return fillWith(number, offsets.desc(), offsets.device());
  };
  Draw draw = takeDraw(count);
  Traced counters =
      applyOp(OpKind::Add, {readValue(offsets), spread(draw.position)});
  return reshape(wrap(applyOp(OpKind::RandomBits,
                              {std::move(counters), spread(draw.key)})),
                 shape);
}

/// `width` of the `bits`, from bit `first` up, as a fraction in [0, 1).
static Tensor toFraction(const Tensor &bits, int first, int width, DType type) {
  Tensor field = (bits >> constantLike(bits, first)) &
                 constantLike(bits, (uint64_t(1) << width) - 1);
  // Signed integers convert in one instruction.
  Tensor number =
      castTo(castTo(field, width < 32 ? DType::Int32 : DType::Int64), type);
  return number * constantLike(number, std::ldexp(1.0, -width));
}

static void checkFloats(std::string_view name, const Shape &shape,
                        DType dtype) {
  Call call(name, {});
  call.checkShape(shape);
  if (!isFloat(dtype))
    call.reject<Error::Kind::Type>("the type must be a float, not ", dtype);
}

Tensor random::uniform(const Shape &shape, DType dtype,
                       std::optional<Device> device) {
  DeviceScope scope(device);
  checkFloats("uniform", shape, dtype);
  // No more bits than the type holds, so that nothing rounds up to 1.
  int width = dtype == DType::Float64   ? 53
              : dtype == DType::Float32 ? 24
              : dtype == DType::Float16 ? 11
                                        : 8;
  return castTo(
      toFraction(drawBits(shape), 64 - width, width, computeType(dtype)),
      dtype);
}

Tensor random::normal(const Shape &shape, DType dtype,
                      std::optional<Device> device) {
  DeviceScope scope(device);
  checkFloats("normal", shape, dtype);
  // The Box-Muller transform. For float32, one draw holds both fractions.
  DType type = computeType(dtype);
  int width = type == DType::Float64 ? 53 : 31;
  Tensor bits = drawBits(shape);
  Tensor turn = toFraction(type == DType::Float64 ? drawBits(shape) : bits, 0,
                           width, type);
  Tensor area = toFraction(bits, 64 - width, width, type) +
                constantLike(turn, std::ldexp(1.0, -width - 1));
  Tensor radius = sqrt(log(area) * constantLike(turn, -2));
  return castTo(radius * cos(turn * constantLike(turn, 2 * std::numbers::pi)),
                dtype);
}

Tensor random::integers(int64_t low, int64_t high, const Shape &shape,
                        DType dtype, std::optional<Device> device) {
  DeviceScope scope(device);
  Call call("integers", {low, high});
  call.checkShape(shape);
  if (!isInteger(dtype))
    call.reject<Error::Kind::Type>("the type must be an integer, not ", dtype);
  if (low >= high)
    call.reject("the range is empty");
  if (!Scalar(low).fits(dtype) || !Scalar(high - 1).fits(dtype))
    call.reject("the range does not fit ", dtype);
  auto first = static_cast<uint64_t>(low);
  return castTo(drawBits(shape) % (static_cast<uint64_t>(high) - first) + first,
                dtype);
}
