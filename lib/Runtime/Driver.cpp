//===- Driver.cpp - Loading and calling the CUDA driver -------------------===//

#include "Driver.h"

#include "latten/Runtime/Fork.h"
#include "latten/Support/Device.h"
#include "latten/Support/Format.h"

#include <atomic>
#include <cstdlib>
#include <dlfcn.h>

using namespace latten;
using namespace latten::cuda;

SharedLibrary::SharedLibrary(const std::string &name)
    : handle(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)),
      problem(handle ? "" : dlerror()) {}

void *SharedLibrary::find(const char *symbol) {
  void *address = handle ? dlsym(handle, symbol) : nullptr;
  if (!address && problem.empty())
    problem = toText("it has no function ", symbol);
  return address;
}

static constinit std::atomic<bool> hasStarted = false, hasForked = false;
bool cuda::isForked() { return hasForked; }

[[gnu::constructor]] static void prepareForForks() {
  setForkHandlers(ForkStage::Driver,
                  {.inChild = [] { hasForked = hasStarted.load(); }});
}

static std::string describe(const Driver &driver, Result result) {
  const char *text = nullptr;
  if (driver.cuGetErrorString(result, &text) != Result::Success || !text)
    text = "unknown error";
  return toText(text, " (CUDA error ", static_cast<int>(result), ")");
}

/// Returns the problem, if there is one.
static std::string start(LoadedDriver &driver) {
  constexpr std::string_view needed = "; CUDA 12.0 or later is needed";
  const char *path = std::getenv("LATTEN_CUDA_DRIVER");
  SharedLibrary library(path && *path ? path : "libcuda.so.1");
#define LATTEN_BIND(symbol, parameters) library.bind(driver.symbol, #symbol);
  LATTEN_CUDA_DRIVER_FUNCTIONS(LATTEN_BIND)
#undef LATTEN_BIND
  if (!library.getProblem().empty())
    return toText("no NVIDIA driver can be loaded (", library.getProblem(), ")",
                  needed);

  Result result = driver.cuInit(/*flags=*/0);
  if (result == Result::Success)
    result = driver.cuDriverGetVersion(&driver.version);
  if (result == Result::Success)
    result = driver.cuDeviceGetCount(&driver.numDevices);
  if (result != Result::Success && result != Result::NoDevice)
    return "the NVIDIA driver does not start: " + describe(driver, result);
  if (driver.numDevices == 0)
    return "the NVIDIA driver finds no GPU";
  if (driver.version < MinDriverVersion)
    return toText("the NVIDIA driver is for CUDA ", driver.version / 1000, ".",
                  driver.version % 1000 / 10, needed);
  hasStarted = true;
  return "";
}

const LoadedDriver &cuda::getDriver() {
  static const LoadedDriver *driver = [] {
    auto *loaded = new LoadedDriver{};
    loaded->problem = start(*loaded);
    return loaded;
  }();
  return *driver;
}

void cuda::check(Result result, std::string_view call,
                 std::string_view details) {
  if (result == Result::Success)
    return;
  throw Error(result == Result::OutOfMemory ? Error::Kind::Memory
                                            : Error::Kind::Internal,
              toText(call, " failed: ", describe(getDriver(), result),
                     details.empty() ? "" : "\n", details));
}

int Device::countCUDA() {
  return !isForked() && getDriver().problem.empty() ? getDriver().numDevices
                                                    : 0;
}
