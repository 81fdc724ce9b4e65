//===- Bindings.h - What the parts of the module share ----------*- C++ -*-===//

#ifndef LATTEN_LIB_BINDINGS_PYTHON_BINDINGS_H
#define LATTEN_LIB_BINDINGS_PYTHON_BINDINGS_H

#include "Casters.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace latten::python {

using namespace nb::literals;
using TensorClass = nb::class_<Tensor>;
using Tensors = std::vector<Tensor>;
/// For a function that may return the very object that it was given.
using TensorObject = nb::typed<nb::object, Tensor>;
using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;

void bindTypes(nb::module_ &module);
void bindTensor(TensorClass &tensor);
void bindExchange(nb::module_ &module, TensorClass &tensor);
void bindCreation(nb::module_ &module);
void bindPointwise(nb::module_ &module, TensorClass &tensor);
void bindIndexing(nb::module_ &module, TensorClass &tensor);
void bindManipulation(nb::module_ &module);
void bindReductions(nb::module_ &module);
void bindNN(nb::module_ &module);
void bindModules(nb::module_ &module);
void bindLayers(nb::module_ &module);
void bindOptim(nb::module_ &module);
void bindDistributed(nb::module_ &module);
void bindExecution(nb::module_ &module);
void bindFiles(nb::module_ &module);
void bindNumber(nb::module_ &module);
void bindCompile(nb::module_ &module);

/// Sets Python's error for a `latten::Error`, and rethrows anything else.
void translateError(const std::exception_ptr &thrown, void * = nullptr);

/// Lets other Python threads run. Unlike nanobind's, it is safe in a daemon.
class WithoutGIL {
public:
  WithoutGIL() = default;
  WithoutGIL(const WithoutGIL &) = delete;
  ~WithoutGIL();

private:
  PyThreadState *state = PyEval_SaveThread();
};

/// The Python line that is running, for errors that are found later.
std::source_location getCaller();

inline TensorTuple toTuple(const Tensors &tensors) {
  return TensorTuple(nb::tuple(nb::cast(tensors)));
}

/// Arguments that must all be tensors.
inline Tensors toTensors(const nb::args &arguments) {
  Tensors tensors;
  tensors.reserve(arguments.size());
  for (nb::handle argument : arguments) {
    const Tensor *tensor = asTensor(argument);
    if (!tensor)
      throw nb::type_error("every argument must be a tensor");
    tensors.push_back(*tensor);
  }
  return tensors;
}

using OptionalDevice = std::optional<Device>;

/// What `create` returns when it runs on `device`.
template <typename Function>
Tensor createOn(OptionalDevice device, Function create) {
  DeviceScope scope(device);
  return create();
}

/// Binds a C++ scope as a context manager. `Arguments` go to its constructor.
template <typename Scope, typename... Arguments, typename... Extra>
void bindScope(nb::module_ &module, const char *name, const char *doc,
               const Extra &...extra) {
  struct Manager {
    explicit Manager(Arguments... values) : arguments(values...) {}
    std::tuple<Arguments...> arguments;
    std::vector<std::unique_ptr<Scope>> entered;
    Manager(const Manager &) = delete;
  };
  nb::class_<Manager>(module, name, doc)
      .def(nb::init<Arguments...>(), extra...)
      .def("__enter__",
           [](Manager &self) {
             self.entered.push_back(std::apply(
                 [](auto &...values) {
                   return std::make_unique<Scope>(values...);
                 },
                 self.arguments));
           })
      .def("__exit__", [](Manager &self, const nb::args &) {
        if (self.entered.empty())
          return;
        std::unique_ptr<Scope> scope = std::move(self.entered.back());
        self.entered.pop_back();
        // Unlike a destructor, this can throw.
        if constexpr (requires { scope->finish(); })
          scope->finish();
      });
}

} // namespace latten::python

#endif // LATTEN_LIB_BINDINGS_PYTHON_BINDINGS_H
