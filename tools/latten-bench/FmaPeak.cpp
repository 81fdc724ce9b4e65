//===- FmaPeak.cpp - The host's arithmetic limit --------------------------===//
//
// This file alone is built for the host's own instruction set.
//
//===----------------------------------------------------------------------===//

#include "Workloads.h"

#include <benchmark/benchmark.h>
#include <chrono>
#include <thread>

#if defined(__AVX512F__)
static constexpr int Lanes = 16;
#elif defined(__AVX__)
static constexpr int Lanes = 8;
#else
static constexpr int Lanes = 4;
#endif
/// Enough to cover the latency of every multiplier, and few enough for
/// registers.
static constexpr int Chains = 12;
static constexpr int Steps = 4'000'000;

static void multiplyAndAdd() {
  using Vector [[gnu::vector_size(Lanes * sizeof(float))]] = float;
  std::array<Vector, Chains> sums = {};
  Vector factor = sums[0] + 0.5F;
  benchmark::DoNotOptimize(sums);
  benchmark::DoNotOptimize(factor);
  std::array<Vector, Chains> held = sums;
  const Vector constant = factor;
  for (int step = 0; step < Steps; ++step)
#pragma GCC unroll 12
    for (Vector &sum : held)
      sum = sum * constant + constant;
  sums = held;
  benchmark::DoNotOptimize(sums);
}

double latten::bench::measureFmaPeak(int numThreads) {
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> threads(numThreads);
    for (std::jthread &thread : threads)
      thread = std::jthread(multiplyAndAdd);
    threads.clear();
    std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    best = std::max(best,
                    2.0 * Lanes * Chains * Steps * numThreads / time.count());
  }
  return best;
}
