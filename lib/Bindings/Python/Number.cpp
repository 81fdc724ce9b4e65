//===- Number.cpp - A number argument inside a compiled function ----------===//
//
// Python itself does the arithmetic, in this call and in each replay. Whatever
// needs a plain number gets the value, and so ties the recording to it.
//
//===----------------------------------------------------------------------===//

#include "Number.h"

using namespace latten;
using namespace latten::python;

namespace {
/// Stands for a NumPy scalar. As an operand of a tensor, that is like any other
/// number. All else is left to the scalar, whose type has rules of its own.
struct NumPyNumber : Number {
  nb::object scalar;
};
} // namespace

const Number *python::asNumber(nb::handle object) {
  return nb::isinstance<Number>(object) && nb::inst_ready(object)
             ? nb::inst_ptr<Number>(object)
             : nullptr;
}

/// NumPy's scalars, unlike its arrays, have a buffer but no `__dlpack__`.
bool python::isNumPyScalar(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) && PyNumber_Check(object.ptr()) &&
         !isArray(object);
}

nb::handle python::findNumPyScalar(nb::handle object) {
  if (nb::isinstance<NumPyNumber>(object) && nb::inst_ready(object))
    return nb::inst_ptr<NumPyNumber>(object)->scalar;
  return isNumPyScalar(object) ? object : nb::handle();
}

nb::object python::wrapNumber(const Number &number, nb::handle given) {
  nb::object scalar = nb::borrow(findNumPyScalar(given));
  if (!scalar)
    return fromNumber(number);
  return number.isVariable() ? nb::cast(NumPyNumber{number, scalar}) : scalar;
}

/// What `readValue` gives, though nothing may depend on more than its type.
static nb::object peekValue(nb::handle number) {
  nb::handle scalar = findNumPyScalar(number);
  return scalar ? nb::borrow(scalar)
                : nb::cast(nb::cast<const Number &>(number).peek());
}

nb::object python::readValue(nb::handle object) {
  const Number *number = asNumber(object);
  if (!number)
    return nb::borrow(object);
  number->read();
  return peekValue(object);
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

/// A number of one of Python's own types, or what stands for one.
static std::optional<Number> toOperand(nb::handle object) {
  bool isPlain = PyFloat_CheckExact(object.ptr()) ||
                 PyLong_CheckExact(object.ptr()) || PyBool_Check(object.ptr());
  return isPlain || (asNumber(object) && !findNumPyScalar(object))
             ? toNumber(object)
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
      return result->peek().isBool() ? nb::cast(result->read())
                                     : fromNumber(*result);
  // The operator raises, or involves something other than a 64-bit number.
  return checkResult(Operator(readValue(lhs).ptr(), readValue(rhs).ptr()));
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

/// A slot, since Python looks for no method of a later operand in `pow(2, n,
/// 7)`.
static PyObject *powerInSlot(PyObject *base, PyObject *exponent,
                             PyObject *modulus) {
  try {
    if (modulus == Py_None)
      return applyOperator<power>(base, exponent).release().ptr();
    return PyNumber_Power(readValue(base).ptr(), readValue(exponent).ptr(),
                          readValue(modulus).ptr());
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void python::bindNumber(nb::module_ &module) {
  const PyType_Slot slots[] = {
      {Py_nb_power, reinterpret_cast<void *>(powerInSlot)}, {0, nullptr}};
  nb::class_<Number> number(
      module, "Number", nb::type_slots(slots),
      "An int or float argument inside a function that `compile` records.");
  defineBinary<PyNumber_Add>(number, "add");
  defineBinary<PyNumber_Subtract>(number, "sub");
  defineBinary<PyNumber_Multiply>(number, "mul");
  defineBinary<PyNumber_TrueDivide>(number, "truediv");
  defineBinary<PyNumber_FloorDivide>(number, "floordiv");
  defineBinary<PyNumber_Remainder>(number, "mod");
  defineBinary<PyNumber_Divmod>(number, "divmod");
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
        return self.read();
      });

  for (const char *name :
       {"__float__", "__int__", "__hash__", "__round__", "__floor__",
        "__ceil__", "__trunc__", "__format__", "__str__", "__repr__"})
    number.def(name, [name](nb::handle self, const nb::args &arguments) {
      return readValue(self).attr(name)(*arguments);
    });
  number.def("__getattr__", [](nb::handle self, const nb::str &name) {
    // Asking for an attribute that no number has says nothing of its value.
    nb::getattr(peekValue(self), name);
    return nb::getattr(readValue(self), name);
  });
  // A number never changes, so it is its own copy.
  for (const char *name : {"__copy__", "__deepcopy__"})
    number.def(name, [](nb::handle self, const nb::args &) {
      return nb::borrow(self);
    });
  number.def("__reduce__", [](nb::handle self) {
    nb::object value = readValue(self);
    return nb::make_tuple(value.type(), nb::make_tuple(value));
  });
  number.def("__array__", [](nb::handle self, const nb::args &arguments,
                             const nb::kwargs &) {
    return nb::module_::import_("numpy").attr("array")(readValue(self),
                                                       *arguments);
  });
  // Makes NumPy leave `scalar * number` to the number.
  number.attr("__array_priority__") = 50;

  nb::class_<NumPyNumber, Number>(module, "_NumPyNumber",
                                  "The same for a NumPy scalar.");
}
