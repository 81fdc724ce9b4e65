//===- Driver.h - Loading and calling the CUDA driver -----------*- C++ -*-===//

#ifndef LATTEN_LIB_RUNTIME_DRIVER_H
#define LATTEN_LIB_RUNTIME_DRIVER_H

#include "latten/Runtime/CUDADriver.h"

#include <string>

namespace latten {

/// A library from `dlopen`, which stays loaded.
class SharedLibrary {
public:
  explicit SharedLibrary(const std::string &name);

  template <typename Function>
  void bind(Function *&function, const char *symbol) {
    function = reinterpret_cast<Function *>(find(symbol));
  }
  /// Empty if it was opened and had every symbol.
  const std::string &getProblem() const { return problem; }

private:
  void *find(const char *symbol);

  void *handle;
  std::string problem;
};

namespace cuda {

struct LoadedDriver : Driver {
  /// Why no GPU can be used. Only if it is empty may the functions be called.
  std::string problem;
  int version = 0;
  int numDevices = 0;
};

/// Loads and starts the driver at the first call.
const LoadedDriver &getDriver();

/// Whether this is the child of a process that had started the driver. CUDA
/// does not survive a fork.
bool isForked();

/// Throws unless `result` is a success.
void check(Result result, std::string_view call, std::string_view details = {});

inline Address toAddress(const void *pointer) {
  return reinterpret_cast<Address>(pointer);
}

} // namespace cuda
} // namespace latten

/// Calls the driver, and throws if it fails.
#define LATTEN_CUDA_CALL(function, ...)                                        \
  cuda::check(cuda::getDriver().function(__VA_ARGS__), #function)

#endif // LATTEN_LIB_RUNTIME_DRIVER_H
