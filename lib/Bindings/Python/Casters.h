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
/// The same, but a variable of a compiled function stays one.
std::optional<Number> toNumber(nb::handle object) noexcept;
/// A plain Python number, unless it is such a variable.
nb::object fromNumber(const Number &number);
/// An argument that takes what `toNumber` does.
struct AnyNumber : Number {};

// These skip nanobind's lookup of the type.
inline PyTypeObject *tensorType = nullptr;
/// Null if `object` is no tensor.
inline const Tensor *asTensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensorType) && nb::inst_ready(object)
             ? nb::inst_ptr<Tensor>(object)
             : nullptr;
}
inline nb::object fromTensor(Tensor tensor) {
  nb::object object = nb::inst_alloc(tensorType);
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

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

template <>
struct type_caster<latten::python::AnyNumber>
    : optional_storage<latten::python::AnyNumber> {
  static constexpr auto Name = make_caster<latten::Scalar>::Name;

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    if (std::optional<latten::Number> number = latten::python::toNumber(source))
      value = {*number};
    return value.has_value();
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
    if (const Tensor *tensor = python::asTensor(source)) {
      value = *tensor;
    } else if (isinstance<Number>(source) && inst_ready(source)) {
      value = *inst_ptr<Number>(source);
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
