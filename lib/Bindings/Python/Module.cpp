//===- Module.cpp - The extension, and its ties to the interpreter --------===//

#include "Bindings.h"

#include "latten/Support/FileError.h"

#include <set>
#include <unistd.h>

using namespace latten;
using namespace latten::python;

void python::translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const FileError &error) {
    // The number picks the subclass, such as FileNotFoundError.
    nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    PyErr_SetObject(PyExc_OSError,
                    nb::make_tuple(error.code().value(), message).ptr());
  } catch (const Error &error) {
    using enum Error::Kind;
    Error::Kind kind = error.kind();
    PyErr_SetString(kind == Value    ? PyExc_ValueError
                    : kind == Type   ? PyExc_TypeError
                    : kind == Index  ? PyExc_IndexError
                    : kind == Memory ? PyExc_MemoryError
                                     : PyExc_RuntimeError,
                    error.what());
  }
}

WithoutGIL::~WithoutGIL() {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // An interpreter that is exiting unwinds a daemon thread here, which would
    // abort the process.
    while (true)
      pause();
  }
}

static void runWithoutGIL(const std::function<void()> &run) {
  // C++ code in the same process may use the library too.
  if (!Py_IsInitialized() || !PyGILState_Check())
    return run();
  WithoutGIL released;
  run();
}

std::source_location python::getCaller() {
  // What `source_location` points to; GCC and Clang prescribe these members.
  struct Location {
    const char *file, *function;
    unsigned line, column;
    auto operator<=>(const Location &) const = default;
  };
  // Recorded work points into these for as long as it likes.
  static auto *files = new std::set<std::string, std::less<>>;
  static auto *locations = new std::set<Location>;

  PyFrameObject *frame = PyEval_GetFrame();
  if (!frame)
    return std::source_location::current();
  nb::object name =
      nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetCode(frame)))
          .attr("co_filename");
  std::string file = "?";
  nb::try_cast(name, file);
  Location location{files->insert(file).first->c_str(), "",
                    static_cast<unsigned>(PyFrame_GetLineNumber(frame)), 0};
  return std::bit_cast<std::source_location>(
      &*locations->insert(location).first);
}

NB_MODULE(_latten, module) {
  // Tensors in globals and daemon threads outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  setRunHook(runWithoutGIL);

  TensorClass tensor(module, "Tensor", nb::pooled(),
                     "An array whose operations are recorded, and run only "
                     "when a value is needed. `asarray` makes one.");
  tensorType = reinterpret_cast<PyTypeObject *>(tensor.ptr());
  bindTypes(module);
  bindNumber(module);
  bindTensor(tensor);
  bindExchange(module, tensor);
  bindCreation(module);
  bindPointwise(module, tensor);
  bindIndexing(module, tensor);
  bindManipulation(module);
  bindReductions(module);
  bindNN(module);
  bindOptim(module);
  bindDistributed(module);
  bindExecution(module);
  bindFiles(module);
  bindCompile(module);
}
