//===- CUDADriver.h - What Latten uses of the CUDA driver -------*- C++ -*-===//
//
// The driver is loaded when a GPU is first used, so neither building nor
// running needs a toolkit. A test compares these declarations with cuda.h.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_RUNTIME_CUDADRIVER_H
#define LATTEN_RUNTIME_CUDADRIVER_H

#include <cstddef>
#include <cstdint>

namespace latten::cuda {

using Address = uint64_t;
using Context = struct OpaqueContext *;
using Event = struct OpaqueEvent *;
using Function = struct OpaqueFunction *;
using Graph = struct OpaqueGraph *;
using GraphExec = struct OpaqueGraphExec *;
using MemoryPool = struct OpaqueMemoryPool *;
using Module = struct OpaqueModule *;
using Stream = struct OpaqueStream *;

// NOLINTBEGIN(performance-enum-size): the sizes are the driver's.
enum class Result : int {
  Success = 0,
  OutOfMemory = 2,
  Deinitialized = 4,
  NoDevice = 100
};
enum class DeviceAttribute : int {
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
  MemoryPoolsSupported = 115
};
/// The value of `ReleaseThreshold` is a `uint64_t`.
enum class PoolAttribute : int { ReleaseThreshold = 4 };
enum class JITOption : int { ErrorLogBuffer = 5, ErrorLogBufferSize = 6 };
enum class CaptureMode : int { Relaxed = 2 };
// NOLINTEND(performance-enum-size)

inline constexpr unsigned StreamNonBlocking = 1;
inline constexpr unsigned EventDisableTiming = 2;

/// CUDA 12.0, as `cuDriverGetVersion` counts. It is the first with PTX 8.0.
inline constexpr int MinDriverVersion = 12000;

/// Calls `X(symbol, parameters)` for each entry point. All return a `Result`.
#define LATTEN_CUDA_DRIVER_FUNCTIONS(X)                                        \
  X(cuInit, (unsigned flags))                                                  \
  X(cuDriverGetVersion, (int *version))                                        \
  X(cuGetErrorString, (Result result, const char **text))                      \
  X(cuDeviceGetCount, (int *count))                                            \
  X(cuDeviceGet, (int *device, int ordinal))                                   \
  X(cuDeviceGetAttribute, (int *value, DeviceAttribute attribute, int device)) \
  X(cuDevicePrimaryCtxRetain, (Context * context, int device))                 \
  X(cuCtxPushCurrent_v2, (Context context))                                    \
  X(cuCtxPopCurrent_v2, (Context * context))                                   \
  X(cuStreamCreate, (Stream * stream, unsigned flags))                         \
  X(cuStreamSynchronize, (Stream stream))                                      \
  X(cuEventCreate, (Event * event, unsigned flags))                            \
  X(cuEventRecord, (Event event, Stream stream))                               \
  X(cuEventSynchronize, (Event event))                                         \
  X(cuDeviceGetDefaultMemPool, (MemoryPool * pool, int device))                \
  X(cuMemPoolSetAttribute,                                                     \
    (MemoryPool pool, PoolAttribute attribute, void *value))                   \
  X(cuMemPoolTrimTo, (MemoryPool pool, size_t bytesToKeep))                    \
  X(cuMemAllocAsync, (Address * address, size_t bytes, Stream stream))         \
  X(cuMemFreeAsync, (Address address, Stream stream))                          \
  X(cuMemHostAlloc, (void **pointer, size_t bytes, unsigned flags))            \
  X(cuMemcpyHtoDAsync_v2,                                                      \
    (Address to, const void *from, size_t bytes, Stream stream))               \
  X(cuMemcpyDtoHAsync_v2,                                                      \
    (void *to, Address from, size_t bytes, Stream stream))                     \
  X(cuMemcpyDtoDAsync_v2,                                                      \
    (Address to, Address from, size_t bytes, Stream stream))                   \
  X(cuModuleLoadDataEx,                                                        \
    (Module * module, const void *image, unsigned numOptions,                  \
     JITOption *options, void **values))                                       \
  X(cuModuleGetFunction,                                                       \
    (Function * function, Module module, const char *name))                    \
  X(cuModuleUnload, (Module module))                                           \
  X(cuLaunchKernel,                                                            \
    (Function function, unsigned gridX, unsigned gridY, unsigned gridZ,        \
     unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,  \
     Stream stream, void **parameters, void **extra))                          \
  X(cuStreamBeginCapture_v2, (Stream stream, CaptureMode mode))                \
  X(cuStreamEndCapture, (Stream stream, Graph * graph))                        \
  X(cuGraphInstantiateWithFlags,                                               \
    (GraphExec * executable, Graph graph, unsigned long long flags))           \
  X(cuGraphDestroy, (Graph graph))                                             \
  X(cuGraphLaunch, (GraphExec executable, Stream stream))                      \
  X(cuGraphExecDestroy, (GraphExec executable))

struct Driver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LATTEN_DECLARE(symbol, parameters) Result(*symbol) parameters;
  LATTEN_CUDA_DRIVER_FUNCTIONS(LATTEN_DECLARE)
#undef LATTEN_DECLARE
};

} // namespace latten::cuda

#endif // LATTEN_RUNTIME_CUDADRIVER_H
