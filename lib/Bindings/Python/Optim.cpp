//===- Optim.cpp - Optimizers and gradient clipping -----------------------===//

#include "NN.h"

#include <nanobind/stl/pair.h>

using namespace latten;
using namespace latten::optim;
using namespace latten::python;

using Parameters = nb::typed<nb::iterable, Tensor>;

static Tensors collect(const Parameters &parameters) {
  // Iterating over a tensor would give its rows.
  if (const Tensor *only = asTensor(parameters))
    return {*only};
  Tensors tensors;
  if (!nb::try_cast(nb::list(parameters), tensors))
    throw nb::type_error(
        "the parameters must be tensors; for groups with other "
        "options, make an optimizer for each");
  return tensors;
}

static void bindClipping(nb::module_ &module, nb::module_ &utils) {
  module.def(
      "clip_norm_",
      [](const Parameters &gradients, AnyNumber limit, double order) {
        return clipNorm(collect(gradients), limit, order);
      },
      "gradients"_a, "max_norm"_a, "norm_type"_a = 2.0,
      "Limits the joint norm of tensors in place, and returns what it was.");
  utils.def(
      "clip_grad_norm_",
      [](const Parameters &parameters, AnyNumber limit, double order) {
        return clipNorm(gradientsOf(collect(parameters)), limit, order);
      },
      "parameters"_a, "max_norm"_a, "norm_type"_a = 2.0,
      "Limits the joint norm of each `grad`, and returns what it was.");
  utils.def(
      "clip_grad_value_",
      [](const Parameters &parameters, AnyNumber limit) {
        clipValue(gradientsOf(collect(parameters)), limit);
      },
      "parameters"_a, "clip_value"_a,
      "Limits the size of the elements of each `grad`.");
}

void python::bindOptim(nb::module_ &parent) {
  nb::module_ module = parent.def_submodule("_optim");
  nb::module_ utils = parent.def_submodule("_nn").def_submodule("utils");
  bindClipping(module, utils);
  nb::class_<Optimizer, Stateful>(module, "Optimizer",
                                  "Updates parameters in place. Its state is "
                                  "tensors, so `compile` sees it change.")
      .def("step", stepWith<Optimizer>, "gradients"_a = nb::none(),
           "Applies `gradients`, or else each parameter's `grad`.")
      .def("zero_grad", &Optimizer::zeroGrad, "Clears each parameter's `grad`.")
      .def(
          "parameters",
          [](const Optimizer &self) { return Tensors(self.parameters()); },
          "The tensors that it updates.")
      .def_prop_rw("lr", &Optimizer::getLearningRate,
                   &Optimizer::setLearningRate,
                   "The learning rate, which may be set at any time.");
  nb::class_<SGD, Optimizer>(module, "SGD",
                             "Gradient descent, with momentum if it is not 0.")
      .def(
          "__init__",
          [](SGD *self, const Parameters &parameters, double rate,
             double momentum, double dampening, double decay, bool nesterov,
             bool maximize) {
            new (self) SGD(collect(parameters), {rate, momentum, dampening,
                                                 decay, nesterov, maximize});
          },
          "params"_a, "lr"_a = 1e-3, "momentum"_a = 0.0, "dampening"_a = 0.0,
          "weight_decay"_a = 0.0, "nesterov"_a = false, nb::kw_only(),
          "maximize"_a = false);
  nb::class_<AdamW, Optimizer>(module, "AdamW",
                               "Adam with decoupled weight decay.")
      .def(
          "__init__",
          [](AdamW *self, const Parameters &parameters, double rate,
             std::pair<double, double> betas, double epsilon, double decay,
             bool amsgrad, bool maximize) {
            new (self)
                AdamW(collect(parameters), {rate, betas.first, betas.second,
                                            epsilon, decay, amsgrad, maximize});
          },
          "params"_a, "lr"_a = 1e-3, "betas"_a = std::pair(0.9, 0.999),
          "eps"_a = 1e-8, "weight_decay"_a = 1e-2, "amsgrad"_a = false,
          nb::kw_only(), "maximize"_a = false);
}
