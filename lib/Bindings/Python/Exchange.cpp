//===- Exchange.cpp - Numbers, lists, NumPy and DLPack --------------------===//

#include "Number.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <cstring>

using namespace latten;
using namespace latten::python;

static nb::dlpack::dtype toDLPack(DType type) {
  using enum nb::dlpack::dtype_code;
  auto code = type == DType::Bool       ? Bool
              : type == DType::BFloat16 ? Bfloat
              : isFloat(type)           ? Float
              : isSignedInteger(type)   ? Int
                                        : UInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * sizeOf(type)),
          1};
}

//===----------------------------------------------------------------------===//
// Import
//===----------------------------------------------------------------------===//

static std::optional<Scalar> toInteger(nb::handle object) {
  if (int64_t value = 0; nb::try_cast(object, value, /*convert=*/false))
    return value;
  if (uint64_t value = 0; nb::try_cast(object, value, /*convert=*/false))
    return value;
  return std::nullopt;
}

std::optional<Number> python::toNumber(nb::handle object) noexcept {
  if (const Number *number = asNumber(object))
    return *number;
  return toScalar(object);
}

nb::object python::fromNumber(const Number &number) {
  return number.isVariable() ? nb::cast(number, nb::rv_policy::copy)
                             : nb::cast(number.peek());
}

std::optional<Scalar> python::toScalar(nb::handle object) noexcept {
  if (PyFloat_Check(object.ptr()))
    return PyFloat_AS_DOUBLE(object.ptr());
  if (PyBool_Check(object.ptr()))
    return object.ptr() == Py_True;
  if (PyLong_Check(object.ptr())) {
    // A subclass, such as an IntEnum, is not taken as it is.
    return toInteger(nb::steal(PyNumber_Index(object.ptr())));
  }
  if (const Number *number = asNumber(object))
    return number->read();
  if (!isNumPyScalar(object))
    return std::nullopt;
  nb::object number =
      nb::steal(PyObject_CallMethod(object.ptr(), "item", nullptr));
  PyErr_Clear();
  return number && !isNumPyScalar(number) ? toScalar(number) : std::nullopt;
}

static Tensor importArray(nb::handle object, bool shares) {
  using Array = nb::ndarray<nb::ro, nb::device::cpu>;
  auto array = std::make_shared<Array>();
  bool isImported = nb::try_cast(object, *array, /*convert=*/false);
  const auto *type = std::ranges::find(AllDTypes, array->dtype(), toDLPack);
  if (!isImported || type == AllDTypes.end())
    throw nb::type_error(
        nb::str("cannot make a tensor of this {}: it must be a number of up to "
                "64 bits, a list of them, or a real array in host memory and "
                "native byte order")
            .format(nb::inst_name(object))
            .c_str());
  Shape shape = std::span(array->shape_ptr(), array->ndim());
  Dims strides = std::span(array->stride_ptr(), array->ndim());
  HostArray host{array->data(), {*type, shape}, strides, array};
  return shares ? Tensor::borrow(host) : fromHost(host);
}

static bool isList(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
         PyRange_Check(object.ptr());
}

/// Fails unless `object` is nested lists of numbers, with the given shape.
static bool flatten(nb::handle object, std::span<const int64_t> shape,
                    std::vector<Scalar> &numbers) {
  if (shape.empty()) {
    std::optional<Scalar> number = toScalar(object);
    if (number)
      numbers.push_back(*number);
    return number.has_value();
  }
  if (!isList(object) || std::cmp_not_equal(nb::len(object), shape[0]))
    return false;
  for (nb::handle item : object)
    if (!flatten(item, shape.subspan(1), numbers))
      return false;
  return true;
}

static Tensor importList(nb::handle list, std::optional<DType> dtype,
                         int depth = 0) {
  Shape shape;
  for (nb::object first = nb::borrow(list); isList(first);) {
    shape.append(static_cast<int64_t>(nb::len(first)));
    first = shape.back() ? nb::object(first[0]) : nb::none();
  }
  std::vector<Scalar> numbers;
  if (!flatten(list, shape, numbers)) {
    if (depth == MaxRank)
      throw nb::value_error("the lists are nested too deeply");
    // It holds arrays, or is ragged, which `stack` then reports.
    Tensors items;
    for (nb::handle item : list)
      items.push_back(isList(item) ? importList(item, dtype, depth + 1)
                                   : toTensor(item, dtype));
    return stack(items);
  }

  DType type = numbers.empty() ? DType::Float32 : DType::Bool;
  for (Scalar number : numbers)
    type = std::max(type, number.defaultType());
  type = dtype.value_or(type);
  int64_t size = sizeOf(type);
  std::vector<std::byte> bytes(numbers.size() * size);
  std::byte *next = bytes.data();
  for (Scalar number : numbers) {
    if (!number.fits(type))
      throw nb::value_error(
          nb::str("{} does not fit {}").format(number, type).c_str());
    uint64_t bits = number.toBits(type);
    std::memcpy(std::exchange(next, next + size), &bits, size);
  }
  return fromBytes(bytes, shape, type);
}

Tensor python::toTensor(nb::handle object, std::optional<DType> dtype,
                        std::optional<bool> copy, OptionalDevice device) {
  DeviceScope scope(device);
  auto checkMayCopy = [&] {
    if (copy == false)
      throw nb::value_error("copy=False, but the elements must be copied");
  };
  Tensor result;
  if (nb::isinstance<Tensor>(object)) {
    result = nb::cast<Tensor>(object);
    if (copy == true)
      result = clone(result);
  } else if (const Number *number = asNumber(object)) {
    if (findNumPyScalar(object))
      return toTensor(readValue(object), dtype, copy, device);
    checkMayCopy();
    return full({}, *number, dtype);
  } else if (isList(object) || (toScalar(object) && !isNumPyScalar(object))) {
    checkMayCopy();
    return importList(object, dtype);
  } else {
    result = importArray(object, /*shares=*/copy == false);
  }
  if (device && result.device() != device) {
    checkMayCopy();
    result = result.to(*device);
  }
  if (!dtype || result.dtype() == dtype)
    return result;
  checkMayCopy();
  return astype(result, *dtype);
}

//===----------------------------------------------------------------------===//
// Export
//===----------------------------------------------------------------------===//

/// An object with the buffer protocol and DLPack's methods.
template <typename... Flags>
static nb::object exportArray(const HostArray &array) {
  const auto &[dtype, shape] = array.desc;
  std::vector<size_t> sizes(shape.begin(), shape.end());
  nb::capsule owner(new HostArray(array), [](void *held) noexcept {
    delete static_cast<HostArray *>(held);
  });
  return nb::cast(nb::ndarray<nb::array_api, nb::device::cpu, Flags...>(
      const_cast<void *>(array.data), sizes.size(), sizes.data(), owner,
      array.strides ? array.strides->data() : nullptr, toDLPack(dtype)));
}

namespace {
/// NumPy's `PyArrayInterface`, the quickest way to an array without linking to
/// NumPy. The array keeps the object that offers it.
struct NumPyInterface {
  explicit NumPyInterface(HostArray host)
      : array(std::move(host)), byteStrides(*array.strides) {
    DType type = array.desc.dtype;
    for (int64_t &stride : byteStrides)
      stride *= sizeOf(type);
    char kind = type == DType::Bool     ? 'b'
                : isFloat(type)         ? 'f'
                : isSignedInteger(type) ? 'i'
                                        : 'u';
    // Without the flag for writing. NumPy works out the order by itself.
    constexpr int alignedAndNotSwapped = 0x300;
    fields = {/*two=*/2,
              array.desc.rank(),
              kind,
              static_cast<int>(sizeOf(type)),
              alignedAndNotSwapped,
              array.desc.shape.data(),
              byteStrides.data(),
              array.data};
  }
  NumPyInterface(const NumPyInterface &) = delete;

  struct {
    int two, rank;
    char kind;
    int itemBytes, flags;
    const int64_t *shape, *strides;
    const void *data;
    PyObject *description = nullptr;
  } fields;
  HostArray array;
  Dims byteStrides;
};
} // namespace

static nb::object toNumPy(const Tensor &x, nb::handle dtype,
                          std::optional<bool> copy) {
  if (copy == false && !x.device().isCPU())
    throw nb::value_error("a tensor on a GPU is exported by a copy");
  if (x.dtype() == DType::BFloat16)
    throw nb::type_error("NumPy has no bfloat16; cast the tensor first");
  nb::object source = nb::inst_alloc(nb::type<NumPyInterface>());
  new (nb::inst_ptr<NumPyInterface>(source)) NumPyInterface(toHost(x));
  nb::inst_mark_ready(source);

  // The interpreter's lock guards this. A static's guard could deadlock with
  // it.
  static constinit PyObject *asarray = nullptr;
  if (!asarray)
    asarray =
        nb::getattr(nb::module_::import_("numpy"), "asarray").release().ptr();
  if (dtype.is_none() && copy != true)
    return nb::handle(asarray)(source);
  return nb::module_::import_("numpy").attr("array")(source, "dtype"_a = dtype,
                                                     "copy"_a = copy);
}

/// A copy in memory that the consumer may write.
static HostArray copyToHost(const Tensor &x) {
  // What JAX needs in order not to copy it again.
  constexpr std::align_val_t alignment{64};
  std::shared_ptr<void> memory(operator new(x.desc().numBytes(), alignment),
                               [](void *block) {
                                 operator delete(block, alignment);
                               });
  x.copyTo(memory.get());
  return {memory.get(), x.desc(), std::nullopt, memory};
}

/// For `pickle` and `copy`. The copy is a leaf, with storage of its own.
static void bindPickling(TensorClass &tensor) {
  using State =
      std::tuple<nb::bytes, std::vector<int64_t>, DType, std::string, bool>;
  tensor.def("__getstate__", [](const Tensor &x) {
    return State(nb::bytes(copyToHost(x).data, x.desc().numBytes()),
                 {x.shape().begin(), x.shape().end()}, x.dtype(),
                 nb::str(nb::cast(x.device())).c_str(), x.requiresGrad());
  });
  tensor.def("__setstate__", [](Tensor &x, const State &state) {
    const auto &[bytes, shape, dtype, device, requiresGrad] = state;
    const auto *first = static_cast<const std::byte *>(bytes.data());
    new (&x) Tensor(
        fromBytes({first, bytes.size()}, shape, dtype, Device::parse(device))
            .requireGrad(requiresGrad));
  });
}

using IntPair = std::pair<int, int>;
static constexpr IntPair HostDevice = {nb::device::cpu::value, 0};

void python::bindExchange(nb::module_ &module, TensorClass &tensor) {
  module.def(
      "asarray",
      [](nb::handle object, std::optional<DType> dtype, OptionalDevice device,
         std::optional<bool> copy) {
        Tensor result = toTensor(object, dtype, copy, device);
        bool isSame = nb::isinstance<Tensor>(object) &&
                      result.aliases(nb::cast<const Tensor &>(object));
        return TensorObject(isSame ? nb::borrow(object) : nb::cast(result));
      },
      "obj"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
      "copy"_a = nb::none(),
      "A tensor of a number, nested lists, a buffer or a DLPack array.\n\n"
      "Foreign memory is copied. `copy=False` shares it instead, and promises "
      "that it does not change while work on it is pending.");
  module.def(
      "from_dlpack",
      [](nb::handle object, OptionalDevice device, std::optional<bool> copy) {
        if (!isArray(object))
          throw nb::attribute_error("the object has no __dlpack__ method");
        return toTensor(object, {}, copy, device);
      },
      "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
      "A tensor of another library's array. `copy` is as in `asarray`.");

  bindPickling(tensor);

  // Makes NumPy leave `array + tensor` to the tensor.
  tensor.attr("__array_priority__") = 100;
  nb::class_<NumPyInterface>(module, "_NumPyInterface", nb::pooled(),
                             "Keeps the memory of a NumPy view.")
      .def_prop_ro("__array_struct__", [](NumPyInterface &self) {
        return nb::steal(PyCapsule_New(&self.fields, nullptr, nullptr));
      });
  tensor.def(
      "__array__", toNumPy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
      "A read-only NumPy view, which later writes to the tensor leave alone.");
  tensor.def(
      "__dlpack__",
      [](const Tensor &x, nb::handle stream, std::optional<IntPair> maxVersion,
         std::optional<IntPair> device, std::optional<bool> copy) {
        if (copy == false && !x.device().isCPU())
          throw nb::buffer_error("a tensor on a GPU is exported by a copy");
        nb::object array = copy == false ? exportArray<nb::ro>(toHost(x))
                                         : exportArray(copyToHost(x));
        return array.attr("__dlpack__")("stream"_a = stream,
                                        "max_version"_a = maxVersion,
                                        "dl_device"_a = device);
      },
      nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
      "dl_device"_a = nb::none(), "copy"_a = nb::none(),
      "A capsule of a copy, or with `copy=False` of read-only shared memory.");
  tensor.def("__dlpack_device__", [](const Tensor &) { return HostDevice; });
}
