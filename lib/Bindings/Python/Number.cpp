//===- Number.cpp - A number argument inside a compiled function ----------===//
//
// Python itself does the arithmetic, in this call and in each replay. Whatever
// needs a plain number gets the value, and so ties the recording to it.
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

static nb::object readValue(const Number &number) {
  return nb::cast(number.read());
}

static nb::object checkResult(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

template <binaryfunc Operator>
static std::optional<Scalar> computeInPython(Scalar lhs, Scalar rhs) {
  nb::object result =
      nb::steal(Operator(nb::cast(lhs).ptr(), nb::cast(rhs).ptr()));
  PyErr_Clear();
  return result ? toScalar(result) : std::nullopt;
}

/// A `Number`, or a number of one of Python's own types.
static std::optional<Number> toOperand(nb::handle object) {
  bool isPlain = PyFloat_CheckExact(object.ptr()) ||
                 PyLong_CheckExact(object.ptr()) || PyBool_Check(object.ptr());
  return isPlain || nb::isinstance<Number>(object) ? toNumber(object)
                                                   : std::nullopt;
}

template <binaryfunc Operator>
static nb::object applyOperator(nb::handle lhs, nb::handle rhs) {
  if (nb::isinstance<Tensor>(lhs) || nb::isinstance<Tensor>(rhs))
    return nb::not_implemented();
  std::optional<Number> left = toOperand(lhs);
  std::optional<Number> right = toOperand(rhs);
  if (left && right)
    if (auto result = Number::apply(computeInPython<Operator>, *left, *right))
      // A bool is for a branch, so it may as well be a real one.
      return result->peek().isBool() ? readValue(*result) : fromNumber(*result);
  // The operator raises, or involves something other than a 64-bit number.
  return checkResult(
      Operator((left ? readValue(*left) : nb::borrow(lhs)).ptr(),
               (right ? readValue(*right) : nb::borrow(rhs)).ptr()));
}

template <binaryfunc Operator>
static void defineBinary(nb::class_<Number> &number, const std::string &name) {
  number.def(("__" + name + "__").c_str(), applyOperator<Operator>,
             "other"_a.none());
  number.def(("__r" + name + "__").c_str(),
             [](nb::handle self, nb::handle other) {
               return applyOperator<Operator>(other, self);
             },
             "other"_a.none());
}

template <int Comparison>
static PyObject *compare(PyObject *lhs, PyObject *rhs) {
  return PyObject_RichCompare(lhs, rhs, Comparison);
}

template <unaryfunc Operator>
static PyObject *applyToFirst(PyObject *operand, PyObject *) {
  return Operator(operand);
}

template <unaryfunc Operator>
static nb::object applyUnary(nb::handle operand) {
  return applyOperator<applyToFirst<Operator>>(operand, nb::int_(0));
}

static PyObject *power(PyObject *base, PyObject *exponent) {
  return PyNumber_Power(base, exponent, Py_None);
}

void python::bindNumber(nb::module_ &module) {
  nb::class_<Number> number(
      module, "Number",
      "An int or float argument inside a function that `compile` records.");
  defineBinary<PyNumber_Add>(number, "add");
  defineBinary<PyNumber_Subtract>(number, "sub");
  defineBinary<PyNumber_Multiply>(number, "mul");
  defineBinary<PyNumber_TrueDivide>(number, "truediv");
  defineBinary<PyNumber_FloorDivide>(number, "floordiv");
  defineBinary<PyNumber_Remainder>(number, "mod");
  defineBinary<PyNumber_Divmod>(number, "divmod");
  defineBinary<power>(number, "pow");
  defineBinary<PyNumber_And>(number, "and");
  defineBinary<PyNumber_Or>(number, "or");
  defineBinary<PyNumber_Xor>(number, "xor");
  defineBinary<PyNumber_Lshift>(number, "lshift");
  defineBinary<PyNumber_Rshift>(number, "rshift");
  number.def("__eq__", applyOperator<compare<Py_EQ>>, "other"_a.none())
      .def("__ne__", applyOperator<compare<Py_NE>>, "other"_a.none())
      .def("__lt__", applyOperator<compare<Py_LT>>, "other"_a.none())
      .def("__le__", applyOperator<compare<Py_LE>>, "other"_a.none())
      .def("__gt__", applyOperator<compare<Py_GT>>, "other"_a.none())
      .def("__ge__", applyOperator<compare<Py_GE>>, "other"_a.none())
      .def("__neg__", applyUnary<PyNumber_Negative>)
      .def("__pos__", applyUnary<PyNumber_Positive>)
      .def("__abs__", applyUnary<PyNumber_Absolute>)
      .def("__invert__", applyUnary<PyNumber_Invert>)
      .def("__bool__", [](const Number &self) { return self != 0; })
      .def("__index__", [](const Number &self) {
        if (self.peek().isFloat())
          throw nb::type_error("a float cannot be interpreted as an integer");
        return readValue(self);
      });

  for (const char *name :
       {"__float__", "__int__", "__hash__", "__round__", "__floor__",
        "__ceil__", "__trunc__", "__format__", "__str__", "__repr__"})
    number.def(name, [name](const Number &self, const nb::args &arguments) {
      return readValue(self).attr(name)(*arguments);
    });
  number.def("__getattr__", [](const Number &self, const nb::str &name) {
    // Asking for an attribute that no number has says nothing of its value.
    nb::getattr(nb::cast(self.peek()), name);
    return nb::getattr(readValue(self), name);
  });
  number.def("__array__", [](const Number &self, const nb::args &arguments,
                             const nb::kwargs &) {
    return nb::module_::import_("numpy").attr("array")(readValue(self),
                                                       *arguments);
  });
  // Makes NumPy leave `scalar * number` to the number.
  number.attr("__array_priority__") = 50;
}
