//===- Workloads.h - The reference workloads --------------------*- C++ -*-===//

#ifndef LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H
#define LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H

#include <latten/Latten.h>

namespace latten::bench {

using Tensors = std::vector<Tensor>;

struct Workload {
  const char *name;
  Tensors (*makeInputs)();
  Tensors (*run)(const Tensors &inputs);
  /// The work of its matrix products, if they are what it measures.
  double flops = 0;
};

std::span<const Workload> getWorkloads();

/// Floating-point operations per second of `numThreads` threads that do nothing
/// but independent float32 multiply-adds at the host's full vector width.
double measureFmaPeak(int numThreads);

} // namespace latten::bench

#endif // LATTEN_TOOLS_LATTEN_BENCH_WORKLOADS_H
