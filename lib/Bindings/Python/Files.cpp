//===- Files.cpp - Loading and saving tensors -----------------------------===//

#include "Bindings.h"

#include "latten/API/Files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

using namespace latten;
using namespace latten::python;

void python::bindFiles(nb::module_ &module) {
  using Texts = std::map<std::string, std::string>;
  nb::call_guard<WithoutGIL> withoutGIL;
  module.def("save", save, "path"_a, "tensors"_a, "metadata"_a = Texts(),
             "Writes a dict of tensors as a safetensors file, atomically.");
  module.def("load", load, "path"_a, withoutGIL,
             "The tensors of a safetensors file, or of a sharded checkpoint.");
  module.def("load_metadata", loadMetadata, "path"_a, withoutGIL,
             "The metadata of what `load` would read.");
  module.def("save_npy", saveNpy, "path"_a, "x"_a,
             "Writes one tensor in NumPy's format, atomically.");
  module.def("load_npy", loadNpy, "path"_a, withoutGIL,
             "The tensor of a file in NumPy's format.");
}
