//===- latten-bench.cpp - Times the reference workloads -------------------===//
//
// A call records a workload anew and waits for its results. On the CPU, its
// inputs are new tensors, copied in outside the timing. `--large` grows the
// fusion and contraction workloads to sizes that fill a GPU. `--compiled` calls
// each through `compile`. `--compilation` runs the long benchmarks of the
// compiler instead.
//
//===----------------------------------------------------------------------===//

#include "Compilation.h"
#include "Workloads.h"

#include <benchmark/benchmark.h>

using namespace latten;
using namespace latten::bench;

static double median(std::vector<double> values) {
  auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

static Tensors copyThroughHost(const Tensors &tensors) {
  Tensors copies;
  for (const Tensor &x : tensors)
    copies.push_back(fromBytes({static_cast<const std::byte *>(x.data()),
                                static_cast<size_t>(x.desc().numBytes())},
                               x.shape(), x.dtype()));
  return copies;
}

static double countBytes(const Tensors &tensors) {
  int64_t bytes = 0;
  for (const Tensor &x : tensors)
    bytes += x.desc().numBytes();
  return static_cast<double>(bytes);
}

static void timeWorkload(benchmark::State &state, const Workload &workload,
                         int64_t size, bool isCompiled) {
  CompiledFunction compiled = compile(workload.run);
  Tensors originals = workload.makeInputs(size);
  materialize(originals);
  Stats before, after;
  double resultBytes = 0;
  bool isOnCPU = getDefaultDevice().isCPU();
  auto call = [&] {
    Tensors inputs = isOnCPU ? copyThroughHost(originals) : originals;
    Tensors results;
    resetPeakBytes();
    before = stats();
    double seconds = secondsFor([&] {
      results = isCompiled ? compiled(inputs) : workload.run(inputs);
      materialize(results);
    });
    after = stats();
    resultBytes = countBytes(results);
    return seconds;
  };
  emptyCaches();
  startCompiler();
  state.counters["first_ms"] = call() * 1e3;

  std::vector<double> times;
  for ([[maybe_unused]] auto iteration : state)
    state.SetIterationTime(times.emplace_back(call()));
  state.counters["median_ms"] = median(times) * 1e3;
  state.counters["kernels"] =
      static_cast<double>(after.kernels_launched - before.kernels_launched);
  state.counters["peak_MB"] =
      static_cast<double>(after.peak_bytes_in_use - before.bytes_in_use) / 1e6;
  state.counters["size"] = static_cast<double>(size);
  state.counters["traffic_MB"] = (countBytes(originals) + resultBytes) / 1e6;
  if (!workload.flops)
    return;
  double flops = workload.flops(static_cast<double>(size));
  state.counters["GFLOP"] = flops / 1e9;
  if (!isOnCPU)
    return;
  static const double peak = measureFmaPeak(numThreads());
  state.counters["peak_GFLOPS"] = peak / 1e9;
  state.counters["share_of_peak"] = flops / median(times) / peak;
}

static void registerUsual(bool isLarge, bool isCompiled) {
  for (const Workload &workload : getWorkloads())
    if (int64_t size = isLarge ? workload.largeSize : workload.size)
      benchmark::RegisterBenchmark(workload.name, timeWorkload, workload, size,
                                   isCompiled)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
  registerCompilation();
}

int main(int argc, char **argv) {
  if (runAsChild({argv, argv + argc}))
    return 0;
  benchmark::Initialize(&argc, argv);
  std::string_view flag = argc == 2 ? argv[1] : "";
  emptyCaches();
  if (flag == "--compilation")
    registerLongCompilation();
  else if (flag == "--large" || flag == "--compiled" ||
           !benchmark::ReportUnrecognizedArguments(argc, argv))
    registerUsual(/*isLarge=*/flag == "--large",
                  /*isCompiled=*/flag == "--compiled");
  else
    return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
