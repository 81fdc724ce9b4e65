//===- Overhead.cpp - Times what laziness itself costs --------------------===//
//
// The tensors hold 8 floats, so nearly all of the time goes to recording,
// finding the plan and freeing the nodes.
//
//===----------------------------------------------------------------------===//

#include "latten/Latten.h"

#include <benchmark/benchmark.h>

using namespace latten;
using Tensors = std::vector<Tensor>;

static Tensor makeInput(const Shape &shape = {8}) {
  Tensor x = random::normal(shape);
  materialize(x);
  return x;
}

/// Calls `step` until all that it needs is compiled, and then times it.
template <typename Function>
static void timeWarm(benchmark::State &state, int numOps, Function step) {
  for (int call = 0; call < 3; ++call)
    step();
  for ([[maybe_unused]] auto iteration : state)
    step();
  state.counters["per_op"] =
      benchmark::Counter(numOps, benchmark::Counter::kIsIterationInvariantRate |
                                     benchmark::Counter::kInvert);
}

static Tensor addRepeatedly(const Tensor &x, int count) {
  Tensor y = x;
  for (int i = 0; i < count; ++i)
    y = y + x;
  return y;
}

static void timeChain(benchmark::State &state) {
  Tensor x = makeInput();
  timeWarm(state, 100, [&] { materialize(addRepeatedly(x, 100)); });
}
BENCHMARK(timeChain)->Name("record_chain")->Unit(benchmark::kMicrosecond);

/// Each round has a number, a function, a view and a broadcast.
static void timeMixed(benchmark::State &state) {
  Tensor x = makeInput({2, 4});
  timeWarm(state, 100, [&] {
    Tensor y = x;
    for (int round = 0; round < 20; ++round)
      y = abs(y * 0.5) + transpose(transpose(x))[0];
    materialize(y);
  });
}
BENCHMARK(timeMixed)->Name("record_mixed")->Unit(benchmark::kMicrosecond);

/// The ops are those that the user calls, not those of the backward pass.
static void timeGradient(benchmark::State &state) {
  Tensor x = makeInput();
  Tensor w = makeInput().requireGrad();
  timeWarm(state, 100, [&] {
    Tensor y = w;
    for (int round = 0; round < 50; ++round)
      y = y * x + w;
    materialize(grad(sum(y), {w}));
  });
}
BENCHMARK(timeGradient)->Name("record_gradient")->Unit(benchmark::kMicrosecond);

static void timeOneOp(benchmark::State &state) {
  Tensor x = makeInput();
  float values[8];
  timeWarm(state, 1, [&] { (x + x).copyTo(values); });
}
BENCHMARK(timeOneOp)->Name("record_one_op");

/// A whole call and its read, so the overhead is less than this.
static void timeCompiledCall(benchmark::State &state) {
  auto numOps = static_cast<int>(state.range(0));
  CompiledFunction function =
      compile([&](const Tensors &in, const std::vector<Number> &numbers) {
        return Tensors{addRepeatedly(in[0] * numbers[0], numOps - 1)};
      });
  Tensors arguments = {makeInput()};
  double rate = 0;
  timeWarm(state, numOps, [&] { materialize(function(arguments, {++rate})); });
}
BENCHMARK(timeCompiledCall)->Name("compiled_call")->Arg(1)->Arg(100);
