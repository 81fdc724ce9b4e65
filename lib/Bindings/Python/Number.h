//===- Number.h - A number argument inside a compiled function --*- C++ -*-===//

#ifndef LATTEN_LIB_BINDINGS_PYTHON_NUMBER_H
#define LATTEN_LIB_BINDINGS_PYTHON_NUMBER_H

#include "Bindings.h"

namespace latten::python {

/// Null unless `object` stands for a number in a compiled function.
const Number *asNumber(nb::handle object);
/// What such an object stands for, which ties the recording to that value. Any
/// other object is returned as it is.
nb::object readValue(nb::handle object);

bool isNumPyScalar(nb::handle object);
/// The NumPy scalar that `object` is or stands for, or else null.
nb::handle findNumPyScalar(nb::handle object);
/// What a compiled function gets for its argument `given`, which is `number`.
nb::object wrapNumber(const Number &number, nb::handle given);

} // namespace latten::python

#endif // LATTEN_LIB_BINDINGS_PYTHON_NUMBER_H
