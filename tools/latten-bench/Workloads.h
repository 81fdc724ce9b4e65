//===- Workloads.h - The reference workloads --------------------*- C++ -*-===//

#ifndef LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H
#define LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H

#include <latten/Latten.h>

namespace latten::bench {

using Tensors = std::vector<Tensor>;

struct Workload {
  const char *name;
  /// The length that the inputs grow with, such as a batch size.
  int64_t size;
  /// A size with at least 512 MB of traffic or 100 GFLOP, or 0 for a workload
  /// whose point is to be small.
  int64_t largeSize;
  Tensors (*makeInputs)(int64_t size);
  Tensors (*run)(const Tensors &inputs);
  /// The work of its matrix products, if they are what it measures.
  double (*flops)(double size) = nullptr;
};

std::span<const Workload> getWorkloads();

/// A few ops on `x`, which differ for each `number`, and so does their kernel.
Tensor recordDistinctProgram(const Tensor &x, int64_t number);

/// Floating-point operations per second of `numThreads` threads that do nothing
/// but independent float32 multiply-adds at the host's full vector width.
double measureFmaPeak(int numThreads);

} // namespace latten::bench

#endif // LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H
