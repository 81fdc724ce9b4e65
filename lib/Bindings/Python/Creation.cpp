//===- Creation.cpp - Making tensors, and random numbers ------------------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

using OptionalType = std::optional<DType>;

static DType orFloat(OptionalType dtype) {
  return dtype.value_or(DType::Float32);
}

/// Binds `create`, whose last parameter is the type, and adds `device`.
template <typename... Parameters, typename Function, typename... Names>
static void define(nb::module_ &module, const char *name, const char *doc,
                   Function create, const Names &...names) {
  module.def(
      name,
      [create](Parameters... values, OptionalType dtype,
               OptionalDevice device) {
        return createOn(device, [&] { return create(values..., dtype); });
      },
      names..., "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

/// Binds a function of a shape and a type that is float32 by default.
template <typename Function>
static void defineShaped(nb::module_ &module, const char *name, const char *doc,
                         Function create) {
  define<Shape>(
      module, name, doc,
      [create](const Shape &shape, OptionalType dtype) {
        return create(shape, orFloat(dtype), {});
      },
      "shape"_a);
}

/// Binds `name` and `name_like`.
template <typename Function>
static void defineFilled(nb::module_ &module, const std::string &name,
                         const char *doc, Function create) {
  defineShaped(module, name.c_str(), doc, create);
  module.def(
      (name + "_like").c_str(),
      [create](const Tensor &x, OptionalType dtype, OptionalDevice device) {
        return createOn(device.value_or(x.device()), [&] {
          return create(x.shape(), dtype.value_or(x.dtype()), {});
        });
      },
      "x"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

static void bindRandom(nb::module_ module) {
  module.def(
      "seed", [](const AnyNumber &value) { random::seed(value); }, "value"_a,
      "Restarts the stream.");
  defineShaped(module, "uniform", "Floats in [0, 1).", random::uniform);
  defineShaped(module, "normal", "Floats with mean 0 and variance 1.",
               random::normal);
  define<int64_t, int64_t, Shape>(
      module, "integers", "Integers in [low, high).",
      [](int64_t low, int64_t high, const Shape &shape, OptionalType dtype) {
        return random::integers(low, high, shape, dtype.value_or(DType::Int64));
      },
      "low"_a, "high"_a, "shape"_a);
}

void python::bindCreation(nb::module_ &module) {
  defineFilled(module, "zeros", "A tensor of zeros.", zeros);
  defineFilled(module, "ones", "A tensor of ones.", ones);
  defineFilled(module, "empty", "Zeros, which take no memory until needed.",
               zeros);
  define<Shape, AnyNumber>(
      module, "full", "A tensor of one repeated number.",
      [](const Shape &shape, const AnyNumber &value, OptionalType dtype) {
        return full(shape, value, dtype);
      },
      "shape"_a, "fill_value"_a);
  module.def(
      "full_like",
      [](const Tensor &x, const AnyNumber &value, OptionalType dtype,
         OptionalDevice device) {
        return createOn(device.value_or(x.device()), [&] {
          return full(x.shape(), value, dtype.value_or(x.dtype()));
        });
      },
      "x"_a, "fill_value"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
      "One repeated number, in the shape and type of `x`.");
  define<Scalar, std::optional<Scalar>, Scalar>(
      module, "arange", "From `start` up to but not including `stop`.",
      [](Scalar start, std::optional<Scalar> stop, Scalar step,
         OptionalType dtype) {
        return arange(stop ? start : 0, stop.value_or(start), step, dtype);
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1);
  define<double, double, int64_t, bool>(
      module, "linspace", "`num` evenly spaced floats.",
      [](double start, double stop, int64_t count, bool endpoint,
         OptionalType dtype) {
        return linspace(start, stop, count, orFloat(dtype), endpoint);
      },
      "start"_a, "stop"_a, "num"_a, "endpoint"_a = true);
  define<int64_t, std::optional<int64_t>, int64_t>(
      module, "eye", "Ones on the `k`th diagonal above the main one.",
      [](int64_t rows, std::optional<int64_t> columns, int64_t diagonal,
         OptionalType dtype) {
        return eye(rows, columns, diagonal, orFloat(dtype));
      },
      "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0);
  bindRandom(module.def_submodule("_random"));
}
