//===- Execution.cpp - Running work, watching it, and gradients -----------===//

#include "Bindings.h"

#include <nanobind/stl/filesystem.h>

using namespace latten;
using namespace latten::python;

static void bindStats(nb::module_ &module) {
  nb::class_<Stats>(module, "Stats", "Totals since the process started.")
      .def_ro("programs_run", &Stats::programs_run)
      .def_ro("programs_compiled", &Stats::programs_compiled)
      .def_ro("kernels_launched", &Stats::kernels_launched)
      .def_ro("kernels_compiled", &Stats::kernels_compiled)
      .def_ro("compile_nanoseconds", &Stats::compile_nanoseconds)
      .def_ro("bytes_copied", &Stats::bytes_copied)
      .def_ro("bytes_in_use", &Stats::bytes_in_use)
      .def_ro("peak_bytes_in_use", &Stats::peak_bytes_in_use);
  module.def("stats", stats, "The counters of work and memory.");
  module.def("reset_peak_bytes", resetPeakBytes,
             "Restarts `peak_bytes_in_use` from what is in use now.");
  module.def("num_threads", numThreads, "How many threads run a large kernel.");
}

void python::bindExecution(nb::module_ &module) {
  module.def(
      "materialize",
      [](const nb::args &tensors) { materialize(toTensors(tensors)); },
      "Computes the tensors as one program, and waits for them.");
  module.def("barrier", barrier, "Computes every live tensor, as one program.");
  module.def("synchronize", synchronize, nb::call_guard<WithoutGIL>(),
             "Waits for the work that is queued on GPUs.");
  module.def(
      "to_mlir",
      [](const nb::args &tensors) { return toMLIR(toTensors(tensors)); },
      "The program that would compute the tensors, as text for the tools.");
  module.def(
      "explain",
      [](const nb::args &tensors) { return explain(toTensors(tensors)); },
      "The kernels that would run, what each fuses, and the bytes it moves.");
  module.def(
      "to_graphviz",
      [](const nb::args &tensors) { return toGraphviz(toTensors(tensors)); },
      "The program that would run, in Graphviz's language.");
  bindScope<ProfilerScope, std::filesystem::path>(
      module, "profile",
      "A scope whose compilations and kernels go to a trace for Perfetto.",
      "path"_a);
  bindStats(module);

  module.def(
      "grad",
      [](const Tensor &loss, const std::variant<Tensor, Tensors> &params,
         bool retainGraph, bool createGraph) {
        const auto *one = std::get_if<Tensor>(&params);
        return grad(loss, one ? Tensors{*one} : std::get<Tensors>(params),
                    {retainGraph, createGraph});
      },
      "loss"_a, "params"_a, nb::kw_only(), "retain_graph"_a = false,
      "create_graph"_a = false,
      "A list with the gradient of the one-element `loss` for each parameter.");
  module.def("is_grad_enabled", isGradEnabled,
             "Whether this thread records history.");
  bindScope<NoGradScope>(module, "_NoGradScope", "See `no_grad`.");
}
