//===- Pointwise.cpp - Functions of single elements, and operators --------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

template <typename... Parameters>
static auto returnQuickly(Tensor (*function)(Parameters...)) {
  return [function](Parameters... arguments) {
    return TensorObject(fromTensor(function(arguments...)));
  };
}

// Arguments without names take nanobind's fastest path.
template <typename Function>
static void define(nb::module_ &module, std::string_view camelCase,
                   Function *function) {
  std::string name;
  for (char letter : camelCase) {
    name += std::isupper(letter) ? "_" : "";
    name += static_cast<char>(std::tolower(letter));
  }
  module.def(name.c_str(), returnQuickly(function),
             ("Applies " + name + " to each element.").c_str());
}

static void bindFunctions(nb::module_ &module) {
#define LATTEN_UNARY_FUNCTION(name, ...)                                       \
  define<UnaryFunction>(module, #name, latten::name);
#define LATTEN_BINARY_FUNCTION(name, ...)                                      \
  define<BinaryFunction>(module, #name, latten::name);
  LATTEN_BINARY_FUNCTION(pow)
  LATTEN_BINARY_FUNCTION(logaddexp)
  LATTEN_BINARY_FUNCTION(greater)
  LATTEN_BINARY_FUNCTION(greaterEqual)
  LATTEN_BINARY_FUNCTION(logicalAnd)
  LATTEN_BINARY_FUNCTION(logicalOr)
  LATTEN_BINARY_FUNCTION(logicalXor)
  LATTEN_UNARY_FUNCTION(logicalNot)
  LATTEN_UNARY_FUNCTION(positive)
  LATTEN_UNARY_FUNCTION(square)
  LATTEN_UNARY_FUNCTION(reciprocal)
  LATTEN_UNARY_FUNCTION(sign)
  LATTEN_UNARY_FUNCTION(signbit)
  LATTEN_UNARY_FUNCTION(isnan)
  LATTEN_UNARY_FUNCTION(isinf)
  LATTEN_UNARY_FUNCTION(isfinite)
#include "latten/Ops/Ops.inc"

  for (const char *name : {"real", "conj"})
    module.def(name, positive, "A copy, since every type is real.");
  module.def("imag", zerosLike, "Zeros, since every type is real.");
  module.def("clone", latten::clone, "A dense copy that aliases nothing.");
  module.def("where", where,
             "The second argument where the first is true, else the third.");
  module.def("clip", clip, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
             "Limits `x` to the given bounds.");
}

static void defineOperator(TensorClass &tensor, const std::string &name,
                           BinaryFunction *function) {
  tensor.def(("__" + name + "__").c_str(),
             [function](const Tensor &x, Operand y) { return function(x, y); },
             nb::is_operator());
}

/// Also the reflected and the in-place form.
static void defineArithmetic(TensorClass &tensor, const std::string &name,
                             BinaryFunction *function) {
  defineOperator(tensor, name, function);
  tensor.def(("__r" + name + "__").c_str(),
             [function](const Tensor &x, Operand y) { return function(y, x); },
             nb::is_operator());
  tensor.def(("__i" + name + "__").c_str(),
             [function](const Tensor &x, Operand y) -> const Tensor & {
               return updateInPlace(x, function(x, y));
             },
             nb::is_operator(), nb::rv_policy::none);
}

static Tensor multiplyMatrices(const Operand &lhs, const Operand &rhs) {
  if (lhs.isScalar() || rhs.isScalar())
    throw nb::type_error("both operands of @ must be tensors");
  return matmul(lhs.tensor(), rhs.tensor());
}

/// An operator's slot in the type. It calls `Function` at once on tensors and
/// numbers, which saves Python the search for a method, and nanobind that for
/// an overload.
template <BinaryFunction *Function, const char *Name>
static PyObject *applyInSlot(PyObject *lhs, PyObject *rhs) {
  auto toOperand = [](PyObject *object) -> std::optional<Operand> {
    if (PyFloat_CheckExact(object))
      return PyFloat_AS_DOUBLE(object);
    if (PyLong_CheckExact(object))
      return toScalar(object);
    const Tensor *tensor =
        Py_IS_TYPE(object, tensorType) ? asTensor(object) : nullptr;
    return tensor ? std::optional<Operand>(*tensor) : std::nullopt;
  };
  std::optional<Operand> left = toOperand(lhs);
  std::optional<Operand> right = toOperand(rhs);
  if (!left || !right) {
    bool isReflected = !Py_IS_TYPE(lhs, tensorType);
    std::string method =
        (isReflected ? "__r" : "__") + std::string(Name) + "__";
    return PyObject_CallMethod(isReflected ? rhs : lhs, method.c_str(), "(O)",
                               isReflected ? lhs : rhs);
  }
  try {
    return fromTensor(Function(*left, *right)).release().ptr();
  } catch (const Error &) {
    translateError(std::current_exception());
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// Comes after the methods, since defining one resets its slot.
static void fillSlots() {
  static constexpr char addName[] = "add", subName[] = "sub", mulName[] = "mul",
                        divName[] = "truediv";
  PyNumberMethods &slots = *tensorType->tp_as_number;
  slots.nb_add = applyInSlot<add, addName>;
  slots.nb_subtract = applyInSlot<subtract, subName>;
  slots.nb_multiply = applyInSlot<multiply, mulName>;
  slots.nb_true_divide = applyInSlot<divide, divName>;
}

void python::bindPointwise(nb::module_ &module, TensorClass &tensor) {
  bindFunctions(module);
  using Operators =
      std::initializer_list<std::pair<const char *, BinaryFunction *>>;
  for (auto [name, function] : Operators{{"add", add},
                                         {"sub", subtract},
                                         {"mul", multiply},
                                         {"truediv", divide},
                                         {"floordiv", floorDivide},
                                         {"mod", latten::remainder},
                                         {"pow", latten::pow},
                                         {"matmul", multiplyMatrices},
                                         {"and", bitwiseAnd},
                                         {"or", bitwiseOr},
                                         {"xor", bitwiseXor},
                                         {"lshift", bitwiseLeftShift},
                                         {"rshift", bitwiseRightShift}})
    defineArithmetic(tensor, name, function);
  for (auto [name, function] : Operators{{"eq", equal},
                                         {"ne", notEqual},
                                         {"lt", less},
                                         {"le", lessEqual},
                                         {"gt", greater},
                                         {"ge", greaterEqual}})
    defineOperator(tensor, name, function);
  tensor.def("__pos__", positive)
      .def("__neg__", negative)
      .def("__invert__", bitwiseInvert)
      .def("__abs__", static_cast<UnaryFunction *>(latten::abs));
  fillSlots();
}
