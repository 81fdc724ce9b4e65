//===- Casters.h - Python objects as arguments of the API -------*- C++ -*-===//

#ifndef LATTEN_LIB_BINDINGS_PYTHON_CASTERS_H
#define LATTEN_LIB_BINDINGS_PYTHON_CASTERS_H

#include "latten/Latten.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

namespace latten::python {

namespace nb = nanobind;

/// A Python or NumPy number, if `object` is one and 64 bits hold it.
std::optional<Scalar> toScalar(nb::handle object) noexcept;
/// The standard's `asarray`.
Tensor toTensor(nb::handle object, std::optional<DType> dtype = {},
                std::optional<bool> copy = {},
                std::optional<Device> device = {});

inline bool isArray(nb::handle object) {
  return nb::hasattr(object, "__dlpack__");
}

} // namespace latten::python

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names.
namespace nanobind::detail {

/// For types that have no default constructor.
template <typename T>
struct optional_storage {
  using Value = T;
  template <typename>
  using Cast = T;
  template <typename>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator T() { return *value; }
  std::optional<T> value;
};

template <>
struct type_caster<latten::Scalar> : optional_storage<latten::Scalar> {
  static constexpr auto Name = const_name("bool | int | float");

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    value = latten::python::toScalar(source);
    return value.has_value();
  }
  static handle from_cpp(latten::Scalar number, rv_policy,
                         cleanup_list *) noexcept {
    if (number.isFloat())
      return PyFloat_FromDouble(number.as<double>());
    if (number.isBool())
      return PyBool_FromLong(number.as<bool>());
    return number.fits(latten::DType::Int64)
               ? PyLong_FromLongLong(number.as<int64_t>())
               : PyLong_FromUnsignedLongLong(number.as<uint64_t>());
  }
};

/// Also takes a copy of another library's array: if it refused one, Python
/// would answer `tensor == array` with False.
template <>
struct type_caster<latten::Operand> : optional_storage<latten::Operand> {
  static constexpr auto Name =
      const_name<latten::Tensor>() + const_name(" | bool | int | float");

  bool from_python(handle source, uint32_t, cleanup_list *cleanup) noexcept {
    using namespace latten;
    bool isNumber =
        PyFloat_CheckExact(source.ptr()) || PyLong_CheckExact(source.ptr());
    if (const Tensor *tensor = nullptr;
        !isNumber && try_cast(source, tensor, /*convert=*/false) && tensor) {
      value = *tensor;
    } else if (std::optional<Scalar> number = python::toScalar(source)) {
      value = *number;
    } else if (cleanup && python::isArray(source)) {
      try {
        handle copy = cast(python::toTensor(source)).release();
        cleanup->append(copy.ptr());
        value = *inst_ptr<Tensor>(copy);
      } catch (const std::exception &) {
        return false;
      }
    }
    return value.has_value();
  }
};

/// One integer or several. Too many throw only in the call, where they can.
template <>
struct type_caster<latten::Dims> {
  using Value = latten::Dims;
  using List = make_caster<std::vector<int64_t>>;
  static constexpr auto Name = const_name("int | ") + List::Name;
  template <typename>
  using Cast = latten::Dims;

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    if (!PyIndex_Check(source.ptr()) || PyObject_Length(source.ptr()) >= 0)
      return list.from_python(source, flags, cleanup);
    PyErr_Clear();
    return try_cast(source, list.value.emplace_back());
  }
  explicit operator latten::Dims() { return list.value; }
  List list;
};

/// None is every axis.
template <>
struct type_caster<latten::Axes> {
  using Value = latten::Axes;
  static constexpr auto Name = make_caster<latten::Dims>::Name;
  template <typename>
  using Cast = latten::Axes;

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    isAll = source.is_none();
    return isAll || dims.from_python(source, flags, cleanup);
  }
  explicit operator latten::Axes() {
    return isAll ? latten::Axes::all() : latten::Axes(dims.list.value);
  }
  make_caster<latten::Dims> dims;
  bool isAll = false;
};

} // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)

#endif // LATTEN_LIB_BINDINGS_PYTHON_CASTERS_H
