//===- Context.h - The state behind every entry point -----------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_CONTEXT_H
#define LATTEN_UNITTESTS_SIMULATOR_CONTEXT_H

#include "Stream.h"

#include "latten/Runtime/CUDADriver.h"

struct latten::cuda::OpaqueContext {
  /// Once work has failed, every later call does.
  std::optional<sim::Fault> fault;
};

struct latten::cuda::OpaqueStream : sim::Stream {
  Context context = nullptr;
};

namespace latten::sim {

/// The value of the environment variable `name`, as a number.
int64_t getSetting(const char *name, int64_t fallback);
inline bool skipsKernels() { return getSetting("LATTEN_SIM_SKIP_KERNELS", 0); }

/// Runs an entry point under the one lock, and returns its status as a number.
int enter(const char *name, const std::function<void()> &body);
/// The message of the last call that gave `status`.
const char *explain(Status status);

void pushContext(cuda::Context context);
cuda::Context popContext();
/// These throw unless a context is current and sound, and owns the object.
cuda::Context currentContext();
void requireCurrent(cuda::Context owner);
Stream &use(cuda::Stream stream);

/// Runs `stream` up to `position`. A fault sticks to its context.
void synchronize(cuda::Stream stream, uint64_t position);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_CONTEXT_H
