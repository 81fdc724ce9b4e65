//===- Compilation.cpp - Benchmarks of the compiler and its caches --------===//

#include "Compilation.h"

#include "Harness/Process.h"
#include "latten/Trace/Cuts.h"

#include "llvm/Support/SaveAndRestore.h"

#include <benchmark/benchmark.h>
#include <cmath>
#include <deque>
#include <fstream>

using namespace latten;
using namespace latten::bench;
using test::ScratchFolder;

static void useCacheDirectory(const std::string &path) {
  Options options = getOptions();
  options.cacheDirectory = path;
  setOptions(options);
}

void bench::emptyCaches() { useCacheDirectory("off"); }

void bench::startCompiler() { materialize(sqrt(ones({3}))); }

/// Values that took no compiler to make.
static Tensor makeInput(const Shape &shape) {
  std::vector<float> values(shape.product(), 0.5F);
  return fromBytes(std::as_bytes(std::span(values)), shape, DType::Float32);
}

//===----------------------------------------------------------------------===//
// In this process
//===----------------------------------------------------------------------===//

/// From the recording of one fused pointwise kernel to its result, with no
/// cache.
static void timePointwise(benchmark::State &state) {
  Tensor x = makeInput({1000});
  for ([[maybe_unused]] auto iteration : state) {
    emptyCaches();
    startCompiler();
    state.SetIterationTime(secondsFor([&] {
      materialize(tanh(x * 0.5 + 1) * x + exp(-abs(x)) / (x * x + 1) -
                  where(x > 0, x, x * 0.1));
    }));
  }
}

/// A different shape of 5,040 elements for each number below 625.
static Shape makeShape(int64_t number) {
  Shape shape = Shape::filled(5, 1);
  for (int64_t factor : {16, 9, 5, 7}) {
    shape[number % 5] *= factor;
    number /= 5;
  }
  return shape;
}

/// A program of 10 ops that is new, though its kernel is not.
static void timePlanning(benchmark::State &state) {
  emptyCaches();
  auto run = [](const Shape &shape) {
    Tensor x = makeInput(shape);
    return secondsFor([&] {
      materialize(sqrt(abs(x * x - x) + x) / maximum(-x, x) * x - x);
    });
  };
  run({5040});
  Stats before = stats();
  int64_t number = 0;
  for ([[maybe_unused]] auto iteration : state)
    state.SetIterationTime(run(makeShape(number++)));
  state.counters["programs"] =
      static_cast<double>(stats().programs_compiled - before.programs_compiled);
  state.counters["kernels"] =
      static_cast<double>(stats().kernels_compiled - before.kernels_compiled);
}

namespace {
struct GraphForm {
  const char *name;
  /// The results of a graph of about `nodes` nodes.
  Tensors (*record)(int64_t nodes);
};
} // namespace

static Tensors repeatOp(int64_t count,
                        const std::function<Tensor(int64_t)> &op) {
  Tensors results;
  for (int64_t number = 0; number < count; ++number)
    results.push_back(op(number));
  return results;
}

static Tensor addAll(Tensors terms) {
  Tensor total = terms.back();
  for (terms.pop_back(); !terms.empty(); terms.pop_back())
    total = total + terms.back();
  return total;
}

static constexpr GraphForm GraphForms[] = {
    {"chain",
     [](int64_t nodes) -> Tensors {
       Tensor x = makeInput({16}), y = x;
       for (int64_t step = 0; step < nodes / 2; ++step)
         y = abs(y - x);
       return {y};
     }},
    {"fan_out",
     [](int64_t nodes) {
       Tensor shared = sum(makeInput({16, 16}), 0);
       return repeatOp(nodes / 2,
                       [&](int64_t) { return shared + makeInput({16}); });
     }},
    {"fan_in",
     [](int64_t nodes) -> Tensors {
       return {concat(
           repeatOp(nodes / 2, [](int64_t) { return -makeInput({16}); }))};
     }},
    {"inputs",
     [](int64_t nodes) -> Tensors {
       return {addAll(
           repeatOp(nodes / 2, [](int64_t) { return makeInput({16}); }))};
     }},
    {"results",
     [](int64_t nodes) {
       return repeatOp(nodes / 2, [](int64_t) { return -makeInput({16}); });
     }},
    {"slices",
     [](int64_t nodes) -> Tensors {
       Tensor x = makeInput({nodes / 2, 16});
       return {
           addAll(repeatOp(nodes / 2, [&](int64_t row) { return x[row]; }))};
     }},
    {"writes",
     [](int64_t nodes) -> Tensors {
       Tensor x = makeInput({nodes / 3, 16});
       for (int64_t row = 1; row < nodes / 3; ++row)
         x[row] = -x[row - 1];
       return {x};
     }},
    {"kernels",
     [](int64_t nodes) -> Tensors {
       Tensor weights = makeInput({16, 16}), x = weights;
       for (int64_t layer = 0; layer < nodes / 2; ++layer)
         x = abs(matmul(x, weights));
       return {x};
     }},
    {"temporaries",
     [](int64_t nodes) -> Tensors {
       // Many sizes that are alive together, in overlapping spans.
       Tensor total = makeInput({1});
       std::deque<Tensor> waiting;
       for (int64_t step = 0; step < nodes / 6; ++step) {
         waiting.push_back(
             cumulativeSum(broadcastTo(total, {16 + step % 7 * 16})));
         total = max(waiting.back(), 0, /*keepDims=*/true);
         if (step % 2 == 0) {
           total = max(waiting.front() - total, 0, /*keepDims=*/true);
           waiting.pop_front();
         }
       }
       for (const Tensor &x : std::exchange(waiting, {}))
         total = max(x - total, 0, /*keepDims=*/true);
       return {total};
     }},
    {"views",
     [](int64_t nodes) -> Tensors {
       Tensor x = makeInput({4, 6});
       for (int64_t step = 0; step < nodes / 3; ++step)
         x = reshape(transpose(-x), {4, 6});
       return {x};
     }},
    {"gradient",
     [](int64_t nodes) {
       Tensor weights = makeInput({16, 16}).requireGrad(), x = weights;
       for (int64_t layer = 0; layer < nodes / 10; ++layer)
         x = tanh(matmul(x, weights));
       return grad(sum(x), {weights});
     }},
};

/// The compilation of one graph, with no automatic cut.
static void timeGraph(benchmark::State &state, const GraphForm &form) {
  llvm::SaveAndRestore wholeGraph(cutsEnabled(), false);
  for ([[maybe_unused]] auto iteration : state) {
    emptyCaches();
    startCompiler();
    Tensors results = form.record(state.range());
    Stats before = stats();
    materialize(results);
    auto nanoseconds = static_cast<double>(stats().compile_nanoseconds -
                                           before.compile_nanoseconds);
    state.SetIterationTime(nanoseconds / 1e9);
    state.counters["us_per_node"] =
        nanoseconds / 1e3 / static_cast<double>(state.range());
    state.counters["kernels"] =
        static_cast<double>(stats().kernels_compiled - before.kernels_compiled);
  }
}

namespace {
struct SizedFunction {
  const char *name;
  /// It takes a matrix, whose rows have the length that changes.
  Tensor (*run)(const Tensor &x);
};
} // namespace

static constexpr SizedFunction SizedFunctions[] = {
    {"pointwise", [](const Tensor &x) { return tanh(x * x + x[0]); }},
    {"sum", [](const Tensor &x) { return sum(x, 1); }},
    {"softmax", [](const Tensor &x) { return nn::softmax(x); }},
    {"layer_norm", [](const Tensor &x) { return nn::layerNorm(x); }},
    {"matmul",
     [](const Tensor &x) { return matmul(x, transpose(x[Slice{0, 64}])); }},
    {"cumulative_sum", [](const Tensor &x) { return cumulativeSum(x, 1); }},
    {"cumulative_prod", [](const Tensor &x) { return cumulativeProd(x, 1); }},
    {"sort", [](const Tensor &x) { return sort(x); }},
    {"searchsorted", [](const Tensor &x) { return searchsorted(x[0], x); }},
};

/// The kernels that one length compiles, and those of 200 lengths.
static void countKernelsOfLengths(benchmark::State &state,
                                  const SizedFunction &function) {
  constexpr int64_t first = 8, count = 200;
  for ([[maybe_unused]] auto iteration : state) {
    emptyCaches();
    int64_t before = stats().kernels_compiled;
    state.SetIterationTime(secondsFor([&] {
      for (int64_t length = first; length < first + count; ++length) {
        materialize(function.run(makeInput({100, length})));
        state.counters[length == first ? "kernels_one" : "kernels_all"] =
            static_cast<double>(stats().kernels_compiled - before);
      }
    }));
  }
}

/// Code for any length beside code for just one, on a large input.
static void timeGeneralCode(benchmark::State &state,
                            const SizedFunction &function) {
  constexpr int64_t rows = 1000, length = 1000;
  Tensor x = makeInput({rows, length});
  // Too few runs for the length to get code of its own again.
  auto timeBest = [&] {
    double best = INFINITY;
    for (int run = 0; run < 30; ++run)
      best = std::min(best, secondsFor([&] { materialize(function.run(x)); }));
    return best;
  };
  double special = INFINITY, general = INFINITY;
  for ([[maybe_unused]] auto iteration : state) {
    emptyCaches();
    special = std::min(special, timeBest());
    emptyCaches();
    materialize(function.run(makeInput({rows, length - 100})));
    general = std::min(general, timeBest());
    state.SetIterationTime(general);
  }
  state.counters["special_ms"] = special * 1e3;
  state.counters["general_ms"] = general * 1e3;
  state.counters["ratio"] = general / special;
}

/// What the process holds after a tenth of many programs, and after all.
static void runDistinctPrograms(benchmark::State &state) {
  ScratchFolder cache;
  useCacheDirectory(cache.path);
  Tensor x = makeInput({8});
  auto measure = [&](const std::string &when) {
    test::Footprint now = test::measureFootprint();
    state.counters[when + "_MB"] =
        static_cast<double>(test::residentBytes()) / 1e6;
    state.counters[when + "_code_MB"] =
        static_cast<double>(now.codeBytes) / 1e6;
    state.counters[when + "_mappings"] = static_cast<double>(now.numMappings);
    state.counters[when + "_threads"] = static_cast<double>(now.numThreads);
  };
  int64_t number = 0;
  for ([[maybe_unused]] auto iteration : state) {
    materialize(recordDistinctProgram(x, number++));
    if (number == state.max_iterations / 10)
      measure("early");
  }
  measure("last");
  emptyCaches();
}

//===----------------------------------------------------------------------===//
// In new processes
//===----------------------------------------------------------------------===//

static constexpr char FirstCallFlag[] = "--child-first-call";
static constexpr char FirstResultFlag[] = "--child-first-result";

static void callOnce(std::string_view name, const std::string &folder) {
  std::map<std::string, Tensor> saved = load(folder + "/inputs.safetensors");
  Tensors inputs;
  while (inputs.size() < saved.size())
    inputs.push_back(saved.at(std::to_string(inputs.size())));
  const Workload &workload =
      *std::ranges::find(getWorkloads(), name, &Workload::name);
  double seconds = secondsFor([&] { materialize(workload.run(inputs)); });
  std::ofstream(folder + "/report")
      << seconds << ' ' << stats().kernels_compiled << ' '
      << stats().compile_nanoseconds;
}

bool bench::runAsChild(std::span<char *const> arguments) {
  if (arguments.size() < 3)
    return false;
  std::string_view flag = arguments[1];
  if (flag != FirstCallFlag && flag != FirstResultFlag)
    return false;
  std::string folder = arguments[2];
  useCacheDirectory(folder + "/cache");
  if (flag == FirstCallFlag)
    callOnce(arguments.back(), folder);
  else
    sum(exp(makeInput({1000}) * 2)).item<float>();
  return true;
}

/// The first call in a process that has not started the compiler, with an empty
/// disk cache and then with the one that this leaves.
static void timeFirstCalls(benchmark::State &state, const Workload &workload) {
  ScratchFolder folder;
  std::map<std::string, Tensor> inputs;
  for (const Tensor &input : workload.makeInputs(workload.size))
    inputs.emplace(std::to_string(inputs.size()), input);
  save(folder / "inputs.safetensors", inputs);
  std::map<std::string, double> best;
  for ([[maybe_unused]] auto iteration : state) {
    std::filesystem::remove_all(folder / "cache");
    for (std::string cache : {"cold", "warm"}) {
      double seconds = 0, kernels = 0, nanoseconds = 0;
      if (test::runTool(
              {"/proc/self/exe", FirstCallFlag, folder.path, workload.name}) ||
          !(std::ifstream(folder / "report") >> seconds >> kernels >>
            nanoseconds))
        return state.SkipWithError("the new process failed");
      if (cache == "cold")
        state.SetIterationTime(seconds);
      if (best.contains(cache) && best[cache] < seconds)
        continue;
      best[cache] = seconds;
      state.counters[cache + "_ms"] = seconds * 1e3;
      state.counters[cache + "_compile_ms"] = nanoseconds / 1e6;
      state.counters[cache + "_kernels"] = kernels;
    }
  }
  state.counters["size"] = static_cast<double>(workload.size);
}

/// A whole process that computes one number, with an empty disk cache.
static void timeStartUp(benchmark::State &state) {
  for ([[maybe_unused]] auto iteration : state) {
    ScratchFolder folder;
    int status = 0;
    state.SetIterationTime(secondsFor([&] {
      status = test::runTool({"/proc/self/exe", FirstResultFlag, folder.path});
    }));
    if (status)
      return state.SkipWithError("the new process failed");
  }
}

//===----------------------------------------------------------------------===//
// Registration
//===----------------------------------------------------------------------===//

template <typename... Arguments>
static auto *addTimed(const std::string &name, Arguments... arguments) {
  return benchmark::RegisterBenchmark(name.c_str(), arguments...)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void bench::registerCompilation() {
  addTimed("compile_pointwise", timePointwise);
  addTimed("plan_small", timePlanning)
      ->Iterations(600)
      ->Unit(benchmark::kMicrosecond);
}

void bench::registerLongCompilation() {
  addTimed("start_up", timeStartUp)->Iterations(10);
  for (const Workload &workload : getWorkloads())
    addTimed(std::string("first_call/") + workload.name, timeFirstCalls,
             workload)
        ->Iterations(3);
  for (const GraphForm &form : GraphForms)
    addTimed(std::string("graph/") + form.name, timeGraph, form)
        ->RangeMultiplier(10)
        ->Range(1000, 100'000)
        ->Iterations(1);
  for (const SizedFunction &function : SizedFunctions) {
    addTimed(std::string("sizes/lengths/") + function.name,
             countKernelsOfLengths, function)
        ->Iterations(1);
    addTimed(std::string("sizes/general/") + function.name, timeGeneralCode,
             function)
        ->Iterations(3);
  }
  benchmark::RegisterBenchmark("distinct_programs", runDistinctPrograms)
      ->Iterations(50'000)
      ->Unit(benchmark::kMillisecond);
}
