//===- Modules.cpp - Modules and their state ------------------------------===//

#include "NN.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

using namespace latten;
using namespace latten::python;
using nn::Module;

namespace {
/// A tensor that a module registers when it is assigned to an attribute.
struct Parameter : Tensor {
  Parameter(const Tensor &data, bool requiresGrad)
      : Tensor(data.detach().requireGrad(requiresGrad)) {}
};
} // namespace

using NameLists = std::pair<std::vector<std::string>, std::vector<std::string>>;

/// Binds `load`, which takes a `Source`, with PyTorch's `strict`.
template <typename Source>
static void bindLoad(nb::class_<Stateful> &stateful, const char *name,
                     UnmatchedNames (Stateful::*load)(const Source &,
                                                      const LoadOptions &),
                     const char *sourceName, const char *doc) {
  stateful.def(
      name,
      [load](Stateful &self, const Source &source, bool strict,
             const std::string &prefix, bool allowUnexpected) {
        auto [missing, unexpected] =
            (self.*load)(source, {prefix, !strict, !strict || allowUnexpected});
        return NameLists(missing, unexpected);
      },
      nb::arg(sourceName), "strict"_a = true, nb::kw_only(), "prefix"_a = "",
      "allow_unexpected"_a = false, doc);
}

static void bindState(nb::module_ &module) {
  nb::class_<Stateful> stateful(module, "Stateful",
                                "What modules and optimizers have in common.");
  stateful
      .def("state_dict", &Stateful::stateDict, nb::kw_only(), "prefix"_a = "",
           "Detached aliases of the state, by name.")
      .def("save", &Stateful::save, "path"_a,
           "Writes the state as a safetensors file.");
  bindLoad(
      stateful, "load_state_dict", &Stateful::loadStateDict, "state_dict",
      "Writes the state in place. Returns the missing and unexpected names.");
  bindLoad(stateful, "load", &Stateful::load, "path",
           "`load_state_dict` from a safetensors file, or a folder with one.");
}

static void addParameter(Module &self, const std::string &name,
                         const Tensor &value) {
  bool isFrozen = !value.requiresGrad();
  self.addParameter(name, value);
  if (isFrozen)
    value.requireGrad(false);
}

static nb::object getMember(nb::handle self, const std::string &name) {
  if (nb::inst_ready(self)) {
    Module &module = nb::cast<Module &>(self);
    if (const Tensor *tensor = module.findTensor(name))
      return tensor->defined() ? fromTensor(*tensor) : nb::none();
    if (std::shared_ptr<Module> child = module.findModule(name))
      return nb::cast(child);
  }
  throw nb::attribute_error(nb::str("'{}' object has no attribute '{}'")
                                .format(self.type().attr("__name__"), name)
                                .c_str());
}

static void setMember(nb::handle self, const nb::str &key, nb::handle value) {
  bool isModule = nb::isinstance<Module>(value);
  bool isParameter = nb::isinstance<Parameter>(value);
  auto refuse = [&](const char *reason) {
    throw nb::type_error(
        nb::str("cannot assign '{}': {}").format(key, reason).c_str());
  };
  if (!nb::inst_ready(self)) {
    if (isModule || isParameter)
      refuse("call super().__init__() first");
  } else {
    Module &module = nb::cast<Module &>(self);
    std::string name = key.c_str();
    if (Tensor *slot = module.findTensor(name)) {
      if (!value.is_none() && !asTensor(value))
        refuse("it takes a tensor or None");
      *slot = value.is_none() ? Tensor() : *asTensor(value);
      return;
    }
    if (module.findModule(name)) {
      if (!isModule)
        refuse("it takes a module");
      return module.replaceModule(name,
                                  nb::cast<std::shared_ptr<Module>>(value));
    }
    if (isModule || isParameter) {
      if (isModule)
        module.addModule(name, nb::cast<std::shared_ptr<Module>>(value));
      else
        addParameter(module, name, *asTensor(value));
      // An earlier plain attribute, such as None, would hide it.
      if (nb::hasattr(self, "__dict__"))
        self.attr("__dict__").attr("pop")(key, nb::none());
      return;
    }
  }
  if (PyObject_GenericSetAttr(self.ptr(), key.ptr(), value.ptr()))
    nb::raise_python_error();
}

/// Binds a method that changes the module, and returns it as PyTorch's do.
template <typename... Arguments>
static auto returningSelf(void (Module::*method)(Arguments...)) {
  return [method](nb::handle_t<Module> self, Arguments... arguments) {
    (nb::cast<Module &>(self).*method)(arguments...);
    return nb::borrow(self);
  };
}

void python::bindModules(nb::module_ &module) {
  bindState(module);
  nb::class_<Parameter, Tensor>(module, "Parameter",
                                "A leaf that aliases `data`. A module "
                                "registers one that is assigned to it.")
      .def(nb::init<const Tensor &, bool>(), "data"_a,
           "requires_grad"_a = true);
  nb::class_<Module, Stateful>(
      module, "Module",
      "Owns the modules and parameters that are assigned to its attributes.\n\n"
      "A subclass calls `super().__init__()` first, and defines `forward`.")
      .def(nb::init<>())
      .def("__getattr__", getMember,
           nb::sig("def __getattr__(self, name: str, /) -> typing.Any"))
      .def("__setattr__", setMember, "name"_a, "value"_a.none())
      .def(
          "__call__",
          [](nb::handle self, const nb::args &arguments,
             const nb::kwargs &keywords) {
            return self.attr("forward")(*arguments, **keywords);
          },
          nb::sig("def __call__(self, *args: typing.Any, **kwargs: typing.Any) "
                  "-> typing.Any"))
      .def(
          "register_parameter",
          [](Module &self, const std::string &name,
             const OptionalTensor &value) {
            self.addParameter(name, orUndefined(value));
          },
          "name"_a, "param"_a.none(),
          "Makes a leaf a parameter that needs a gradient.")
      .def(
          "register_buffer",
          [](Module &self, const std::string &name,
             const OptionalTensor &value) {
            self.addBuffer(name, orUndefined(value));
          },
          "name"_a, "tensor"_a.none(),
          "Adds state that is saved but not trained.")
      .def("add_module", &Module::addModule, "name"_a, "module"_a,
           "Adds a module, under a name that may have dots.")
      .def("parameters", &Module::parameters, "Each parameter, once.")
      .def("named_parameters", &Module::namedParameters,
           "Pairs of a name and a parameter.")
      .def("named_buffers", &Module::namedBuffers,
           "Pairs of a name and a buffer.")
      .def("zero_grad", &Module::zeroGrad, "Clears each parameter's `grad`.")
      .def_prop_ro("training", &Module::isTraining)
      .def("train", returningSelf(&Module::train), "mode"_a = true,
           nb::sig("def train(self, mode: bool = True) -> typing.Self"),
           "Switches dropout and batch norm throughout.")
      .def("eval", returningSelf(&Module::eval),
           nb::sig("def eval(self) -> typing.Self"), "`train(False)`.")
      .def("to", returningSelf<DType>(&Module::to),
           nb::sig(
               "def to(self, dtype: latten._latten.DType, /) -> typing.Self"),
           "Replaces the float tensors with ones of this type.")
      .def("to", returningSelf<Device>(&Module::to),
           nb::sig("def to(self, device: latten._latten.Device | str, /) -> "
                   "typing.Self"),
           "Replaces the tensors with ones on this device.");
}
