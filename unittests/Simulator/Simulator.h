//===- Simulator.h - What tests ask of the simulator ------------*- C++ -*-===//
//
// The library stands in for the CUDA driver and for cuBLASLt. docs/gpu.md says
// what it checks, and which environment variables it reads.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_SIMULATOR_H
#define LATTEN_UNITTESTS_SIMULATOR_SIMULATOR_H

#include "latten/Runtime/CUDADriver.h"

#include <functional>
#include <string>

namespace latten::cuda {
extern "C" {
#define LATTEN_DECLARE(symbol, parameters) Result symbol parameters;
LATTEN_CUDA_DRIVER_FUNCTIONS(LATTEN_DECLARE)
#undef LATTEN_DECLARE
}
} // namespace latten::cuda

namespace latten::sim {

/// Calls since the process started. A captured call counts once.
struct Counts {
  int64_t launches = 0;
  int64_t graphLaunches = 0;
  int64_t libraryProducts = 0;
};

Counts &counts();

/// `edit` sees each PTX text before it is loaded, and may change it.
void setModuleEditor(std::function<void(std::string &)> edit);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_SIMULATOR_H
