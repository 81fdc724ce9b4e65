//===- Tensor.cpp - Attributes of a tensor, and reading it ----------------===//

#include "Bindings.h"

#include <sstream>

using namespace latten;
using namespace latten::python;

static nb::object toList(const HostArray &array, int64_t offset = 0,
                         int axis = 0) {
  const auto &[dtype, shape] = array.desc;
  if (axis == shape.size())
    return nb::cast(
        Scalar::load(dtype, static_cast<const std::byte *>(array.data) +
                                offset * sizeOf(dtype)));
  nb::list items;
  for (int64_t item = 0; item < shape[axis]; ++item)
    items.append(
        toList(array, offset + item * (*array.strides)[axis], axis + 1));
  return items;
}

static std::string printTensor(const Tensor &x) {
  std::ostringstream text;
  text << x;
  return text.str();
}

static std::string describe(const Tensor &x) {
  std::ostringstream text;
  text << "Tensor(";
  for (char letter : printTensor(x))
    text << letter << (letter == '\n' ? "       " : "");
  text << ", dtype=" << x.dtype();
  if (!x.device().isCPU())
    text << ", device=" << x.device();
  text << (x.requiresGrad() ? ", requires_grad=True)" : ")");
  return text.str();
}

static void bindAttributes(TensorClass &tensor) {
  tensor.def_prop_ro("dtype", &Tensor::dtype, "The type of the elements.")
      .def_prop_ro(
          "shape",
          [](const Tensor &x) {
            std::vector<int64_t> sizes(x.shape().begin(), x.shape().end());
            return nb::typed<nb::tuple, int, nb::ellipsis>(
                nb::tuple(nb::cast(sizes)));
          },
          "The size of each axis.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro("size", &Tensor::numElements, "The number of elements.")
      .def_prop_ro("is_materialized", &Tensor::isMaterialized,
                   "Whether the elements have been computed.")
      .def_prop_ro(
          "T",
          [](const Tensor &x) {
            if (x.rank() != 2)
              throw nb::value_error("T needs a matrix; see mT, permute_dims");
            return transpose(x);
          },
          "The transposed view of a matrix.")
      .def_prop_ro(
          "mT", [](const Tensor &x) { return transpose(x); },
          "A view with the last two axes swapped.")
      .def_prop_ro("device", &Tensor::device,
                   "Where it is stored and computed.")
      .def(
          "to_device",
          [](const Tensor &x, Device device, nb::none) { return x.to(device); },
          "device"_a, nb::kw_only(), "stream"_a = nb::none(),
          "This tensor on `device`.")
      .def("__hash__",
           [](nb::handle_t<Tensor> self) {
             const Tensor &x = nb::cast<const Tensor &>(self);
             if (x.getHandle() != &x.getImpl())
               throw nb::type_error(
                   "an argument of a compiled function cannot be a key: it "
                   "stands for another tensor in each call");
             return PyBaseObject_Type.tp_hash(self.ptr());
           })
      .def("__len__",
           [](const Tensor &x) {
             if (x.rank() == 0)
               throw nb::type_error("a tensor of rank 0 has no length");
             return x.shape()[0];
           })
      .def("__iter__",
           [](const Tensor &x) {
             if (x.rank() == 0)
               throw nb::type_error("a tensor of rank 0 has no items");
             return nb::typed<nb::iterator, Tensor>(
                 nb::iter(nb::cast(unstack(x))));
           })
      .def(
          "__array_namespace__",
          [](const Tensor &, const std::optional<std::string> &version) {
            if (version && *version != "2021.12" && *version != "2022.12" &&
                *version != "2023.12" && *version != "2024.12")
              throw nb::value_error("the array API version is not supported");
            return nb::module_::import_("latten");
          },
          nb::kw_only(), "api_version"_a = nb::none(), "The module `latten`.");
}

static void bindReading(TensorClass &tensor) {
  tensor.def("item", &Tensor::scalar, "The one element, as a Python number.")
      .def(
          "tolist", [](const Tensor &x) { return toList(toHost(x)); },
          "The elements, as nested lists of Python numbers.")
      .def("__bool__", &Tensor::item<bool>)
      .def("__float__", &Tensor::item<double>)
      .def("__int__",
           [](const Tensor &x) { return nb::int_(nb::cast(x.scalar())); })
      .def("__index__",
           [](const Tensor &x) {
             if (!isInteger(x.dtype()) || x.rank() != 0)
               throw nb::type_error("only an integer of rank 0 is an index");
             return nb::int_(nb::cast(x.scalar()));
           })
      .def("__format__",
           [](const Tensor &x, const nb::str &format) {
             nb::object value = nb::len(format) ? nb::cast(x.scalar())
                                                : nb::cast(printTensor(x));
             return nb::str(value.attr("__format__")(format));
           })
      .def("__str__", printTensor)
      .def("__repr__", describe);
}

static void bindGradients(TensorClass &tensor) {
  tensor
      .def("detach", &Tensor::detach,
           "An alias with no history, which needs no gradient.")
      .def(
          "requires_grad_",
          [](const Tensor &x, bool required) -> const Tensor & {
            x.requireGrad(required);
            return x;
          },
          "requires_grad"_a = true, nb::rv_policy::none,
          "Makes this leaf collect gradients, and returns it.")
      .def_prop_rw(
          "requires_grad", &Tensor::requiresGrad,
          [](const Tensor &x, bool required) { x.requireGrad(required); },
          "Whether this is such a leaf, or was computed from one.")
      .def("backward", &Tensor::backward, nb::kw_only(),
           "retain_graph"_a = false, "create_graph"_a = false,
           "Adds the gradient of this one element to the `grad` of each leaf.")
      .def_prop_rw(
          "grad",
          [](const Tensor &x) {
            Tensor gradient = x.grad();
            return gradient.defined() ? std::optional(gradient) : std::nullopt;
          },
          [](const Tensor &x, nb::none) { x.clearGrad(); },
          nb::for_setter(nb::arg("value").none()),
          "What `backward` has accumulated. Assigning None clears it.");
}

void python::bindTensor(TensorClass &tensor) {
  bindAttributes(tensor);
  bindReading(tensor);
  bindGradients(tensor);
}
