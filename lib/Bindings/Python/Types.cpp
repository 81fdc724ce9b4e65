//===- Types.cpp - Element types and devices ------------------------------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

using TypeOrTensor = std::variant<DType, Tensor>;

static DType getType(const TypeOrTensor &given) {
  const auto *tensor = std::get_if<Tensor>(&given);
  return tensor ? tensor->dtype() : std::get<DType>(given);
}

/// Asks `where`, which promotes any two operands.
static DType resultType(const nb::args &arguments) {
  std::optional<DType> type;
  std::vector<Scalar> numbers;
  auto promote = [&](const Operand &other) {
    type = where(zeros({0}, DType::Bool), zeros({0}, *type), other).dtype();
  };
  for (nb::handle argument : arguments) {
    TypeOrTensor given;
    if (std::optional<Scalar> number = toScalar(argument))
      numbers.push_back(*number);
    else if (!nb::try_cast(argument, given, /*convert=*/false))
      throw nb::type_error("result_type takes tensors, types and numbers");
    else if (!type)
      type = getType(given);
    else
      promote(zeros({0}, getType(given)));
  }
  if (!type)
    throw nb::value_error("result_type needs a tensor or a type");
  for (Scalar number : numbers)
    promote(number);
  return *type;
}

static void bindDevice(nb::module_ &module) {
  auto getName = [](Device device) {
    return device.isCPU() ? "cpu" : "cuda:" + std::to_string(device.ordinal());
  };
  nb::class_<Device>(module, "Device", "Where a tensor is stored and computed.")
      .def(
          "__init__",
          [](Device *self, const std::string &name) {
            std::optional<Device> device = Device::parse(name);
            if (!device)
              throw nb::value_error("a device is 'cpu', 'cuda' or 'cuda:N'");
            new (self) Device(*device);
          },
          "name"_a)
      .def("__eq__", &Device::operator==, nb::is_operator())
      .def("__hash__", &Device::ordinal)
      .def("__str__", getName)
      .def("__repr__", [getName](Device device) {
        return "Device('" + getName(device) + "')";
      });
  nb::implicitly_convertible<nb::str, Device>();
  module.def("get_default_device", getDefaultDevice, "Where new tensors go.");
  module.def("cuda_device_count", Device::countCUDA,
             "How many NVIDIA GPUs can be used.");
  bindScope<DeviceScope, Device>(
      module, "default_device",
      "A scope in which this thread makes new tensors on `device`.",
      "device"_a);
}

void python::bindTypes(nb::module_ &module) {
  nb::enum_<DType> types(module, "DType", "The type of a tensor's elements.");
  for (DType type : AllDTypes)
    types.value(std::string(nameOf(type)).c_str(), type);
  types.def("__repr__",
            [](DType type) { return "latten." + std::string(nameOf(type)); });
  types.def("__str__", [](DType type) { return std::string(nameOf(type)); });
  types.def_prop_ro("itemsize", sizeOf, "The bytes of one element.");
  bindDevice(module);

  module.def("result_type", resultType,
             "The type of an operation on these tensors, types and numbers.");
  module.def(
      "can_cast",
      [](const TypeOrTensor &from, DType to) {
        return promoteTypes(getType(from), to) == to;
      },
      "Whether promotion leads from the first type to the second.");
  module.def(
      "astype",
      [](nb::pointer_and_handle<Tensor> x, DType dtype, bool copy,
         OptionalDevice device) {
        Device target = device.value_or(x.p->device());
        if (!copy && x.p->dtype() == dtype && x.p->device() == target)
          return TensorObject(nb::borrow(x.h));
        return TensorObject(nb::cast(astype(*x.p, dtype).to(target)));
      },
      "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      "A cast. Floats saturate, and NaN gives 0.");
}
