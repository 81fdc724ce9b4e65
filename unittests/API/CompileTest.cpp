//===- CompileTest.cpp - Functions that are recorded once -----------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <thread>

namespace latten::test {
namespace {

using Tensors = std::vector<Tensor>;
using Numbers = std::vector<Number>;

/// The first call records, and the later ones must do without.
constexpr int NumCalls = 4;

class CompileTest : public Fixture {
protected:
  /// Compiles `function`, and counts how often its code runs.
  template <typename Function>
  CompiledFunction counted(Function function) {
    return compile([=, this](const Tensors &in, const Numbers &numbers) {
      ++numRuns;
      if constexpr (std::is_invocable_v<Function, Tensors>)
        return function(in);
      else
        return function(in, numbers);
    });
  }
  std::atomic<int> numRuns = 0;
};

Tensor floats(const std::vector<Real> &values) {
  return upload(Float32, values).tensor;
}

int64_t countCompilations() {
  return stats().programs_compiled + stats().kernels_compiled;
}

TEST_F(CompileTest, RecordsOnceForEachSignature) {
  auto doubled = counted([](const Tensors &in) { return Tensors{in[0] * 2}; });
  for (Real call = 0; call < NumCalls; ++call) {
    EXPECT_TRUE(holds(doubled({floats({call, 1})})[0], {2 * call, 2}));
    EXPECT_TRUE(holds(doubled({floats({call})})[0], {2 * call}));
    EXPECT_TRUE(holds(doubled({upload(Int8, {call}).tensor})[0], "int8[1]",
                      {2 * call}));
    Tensor leaf = floats({call}).requireGrad();
    EXPECT_TRUE(doubled({leaf})[0].requiresGrad());
    NoGradScope noHistory;
    EXPECT_FALSE(doubled({leaf})[0].requiresGrad());
  }
  EXPECT_EQ(numRuns, 5);
  EXPECT_EQ(doubled.numRecordings(), 5U);
}

TEST_F(CompileTest, KeepsABoundedNumberOfRecordings) {
  auto same = counted([](const Tensors &in) { return in; });
  for (int64_t size = 0; size < 100; ++size)
    EXPECT_EQ(same({zeros({size})})[0].size(0), size);
  EXPECT_EQ(same.numRecordings(), Recordings::MaxCount);
}

TEST_F(CompileTest, ALaterCallRunsOneProgramAtOnce) {
  auto function = counted(
      [](const Tensors &in) { return Tensors{exp(in[0]) + 1, sum(in[0])}; });
  Tensor x = floats({0, 0});
  materialize(function({x}));
  int64_t compilations = countCompilations();
  Tensors results;
  EXPECT_EQ(growthOf(&Stats::programs_run, [&] { results = function({x}); }),
            1);
  EXPECT_TRUE(results[0].isMaterialized() && results[1].isMaterialized());
  EXPECT_EQ(countCompilations(), compilations);
}

TEST_F(CompileTest, AnArgumentIsNotTheSameTensorCaptured) {
  Tensor captured = floats({1, 2});
  auto function = counted(
      [&](const Tensors &in) { return Tensors{in[0] * 10 + captured}; });
  EXPECT_TRUE(holds(function({captured})[0], {11, 22}));
  EXPECT_TRUE(holds(function({floats({3, 4})})[0], {31, 42}));
  captured += 1;
  EXPECT_TRUE(holds(function({captured})[0], {22, 33}));
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, WritesReachArgumentsCapturesAndTheirAliases) {
  Tensor total = floats({0, 0});
  Tensor last = total[1];
  auto function = counted([&](const Tensors &in) {
    total += in[0];
    in[0][0] += 1;
    return Tensors{};
  });
  Tensor x = floats({0, 5});
  for (Real call = 1; call <= NumCalls; ++call) {
    Tensor before = x * 1;
    function({x});
    EXPECT_TRUE(holds(x, {call, 5}));
    EXPECT_TRUE(holds(before, {call - 1, 5}));
    EXPECT_TRUE(holds(last, {5 * call}));
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, ASmallWriteHappensInPlaceButSparesAnExport) {
  Tensor cache = sample(Float32, {512, 1024}).tensor;
  auto store = counted([&](const Tensors &in) {
    cache[3, Slice{0, 2}] = in[0];
    return Tensors{};
  });
  store({floats({1, 2})});
  const void *address = cache.data();
  store({floats({3, 4})});
  EXPECT_EQ(cache.data(), address);
  HostArray exported = toHost(cache);
  store({floats({5, 6})});
  EXPECT_TRUE(holds(cache[3, Slice{0, 2}], {5, 6}));
  EXPECT_EQ(static_cast<const float *>(exported.data)[3 * 1024], 3);
}

TEST_F(CompileTest, ResultsAliasAsTheyDidInside) {
  auto function = counted([](const Tensors &in) {
    Tensor fresh = in[0] + 1;
    return Tensors{in[0], in[0][1], fresh, flip(fresh), clone(in[0]), Tensor()};
  });
  for (int call = 0; call < NumCalls; ++call) {
    Tensor x = floats({1, 2});
    Tensors out = function({x});
    out[1].assign(7);
    out[3][0] = 9;
    EXPECT_TRUE(holds(x, {1, 7}));
    EXPECT_TRUE(holds(out[0], {1, 7}));
    EXPECT_TRUE(holds(out[2], {2, 9}));
    EXPECT_TRUE(holds(out[4], {1, 2}));
    EXPECT_FALSE(out[5].defined());
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, SlicesAtAnyOffsetShareARecording) {
  Tensor data = reshape(arange(0.0, 20), {10, 2});
  auto total = counted([](const Tensors &in) { return Tensors{sum(in[0])}; });
  for (int row = 0; row < 10; ++row)
    EXPECT_TRUE(holds(total({data[row]})[0], {4.0 * row + 1}));
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, AQuestionAboutAliasingIsAskedAgain) {
  Tensor captured = floats({1});
  auto function = counted([&](const Tensors &in) {
    return Tensors{in[0] + (in[0].aliases(captured) ? 10 : 20)};
  });
  for (int call = 0; call < NumCalls; ++call) {
    EXPECT_TRUE(holds(function({captured})[0], {11}));
    EXPECT_TRUE(holds(function({floats({1})})[0], {21}));
  }
  EXPECT_EQ(numRuns, 2);
}

TEST_F(CompileTest, HostDataThatItMakesIsFreshInEachCall) {
  auto function = counted([](const Tensors &in) {
    Tensor start = fromVector<float>({1, 2});
    start += in[0];
    return Tensors{start};
  });
  for (int call = 0; call < NumCalls; ++call)
    EXPECT_TRUE(holds(function({floats({1, 1})})[0], {2, 3}));
  EXPECT_EQ(numRuns, 1);
}

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

TEST_F(CompileTest, GradientsPassThroughACallToAnyOrder) {
  auto cube =
      counted([](const Tensors &in) { return Tensors{in[0] * in[0] * in[0]}; });
  for (Real value = 1; value <= NumCalls; ++value) {
    Tensor x = floats({value}).requireGrad();
    Tensor first = grad(cube({x * 2})[0], {x}, {.createGraph = true})[0];
    EXPECT_TRUE(holds(first, {24 * value * value}));
    EXPECT_TRUE(holds(grad(first, {x})[0], {48 * value}));
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, AnAliasOfAnArgumentIsNotThatArgument) {
  auto gradients = [](const Tensors &in) {
    return grad(sum(in[0] * in[0] * in[1]), in);
  };
  Tensor x = floats({2, 3}).requireGrad();
  Tensor y = floats({2, 3}).requireGrad();
  Tensors pool = {x, x.detach().requireGrad(), x[Slice{}],
                  x.detach().requireGrad(), y};
  CompiledFunction function = compile(gradients);
  for (const Tensor &a : pool)
    for (const Tensor &b : pool)
      for (int number : {0, 1})
        EXPECT_EQ(bytesOf(function({a, b})[number]),
                  bytesOf(gradients({a, b})[number]));
}

TEST_F(CompileTest, BackwardAccumulatesInCapturedLeaves) {
  Tensor w = floats({1, 2}).requireGrad();
  auto function = counted([&](const Tensors &in) {
    sum(w * in[0]).backward();
    return Tensors{};
  });
  for (Real call = 1; call <= NumCalls; ++call) {
    function({floats({1, call})});
    EXPECT_TRUE(holds(w.grad(), {call, call * (call + 1) / 2}));
  }
  w.clearGrad();
  function({floats({5, 6})});
  EXPECT_TRUE(holds(w.grad(), {5, 6}));
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, BackwardFollowsTheHistoryOfAnArgument) {
  auto function = counted([](const Tensors &in) {
    sum(in[0]).backward();
    return Tensors{};
  });
  for (Real factor = 1; factor <= NumCalls; ++factor) {
    Tensor w = floats({1}).requireGrad();
    Tensor scaled = w * factor;
    function({factor == 2 ? w : scaled});
    EXPECT_TRUE(holds(w.grad(), {factor == 2 ? 1 : factor}));
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, AnArgumentCanBeMadeALeaf) {
  auto function = counted([](const Tensors &in) {
    sum(square(in[0].requireGrad())).backward();
    return Tensors{in[0].grad()};
  });
  for (Real value = 1; value <= NumCalls; ++value) {
    Tensor x = floats({value});
    Tensor gradient = function({x})[0];
    EXPECT_TRUE(holds(gradient, {2 * value}));
    EXPECT_TRUE(x.requiresGrad() && x.grad().aliases(gradient));
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, ALookAtAGradientIsNeverFrozen) {
  Tensor w = floats({1}).requireGrad();
  auto function = compile([&](const Tensors &in) {
    w.clearGrad();
    sum(in[0]).backward();
    return Tensors{w.grad().defined() ? w.grad() : floats({-1})};
  });
  for (int call = 0; call < NumCalls; ++call) {
    Tensor other = floats({1}).requireGrad();
    EXPECT_TRUE(holds(function({w})[0], {1}));
    EXPECT_TRUE(holds(function({other})[0], {-1}));
    EXPECT_TRUE(holds(function({w * 3})[0], {3}));
    EXPECT_TRUE(holds(function({other * 3})[0], {-1}));
  }
}

TEST_F(CompileTest, ATrainingStepIsOneProgramAndCompilesNoMore) {
  Tensor w = floats({0}).requireGrad();
  auto step = counted([&](const Tensors &in, const Numbers &numbers) {
    w.clearGrad();
    Tensor loss = sum(square(w - in[0]));
    loss.backward();
    NoGradScope noHistory;
    w -= numbers[0] * w.grad();
    return Tensors{loss.detach()};
  });
  Tensor target = floats({64});
  Real expected = 0;
  int64_t compilations = 0;
  for (int call = 0; call < 8; ++call) {
    double rate = call % 2 ? 0.25 : 0.125;
    int64_t runs = stats().programs_run;
    Tensor loss = step({target}, {rate})[0];
    materialize({loss, w});
    EXPECT_EQ(stats().programs_run - runs, 1);
    EXPECT_NEAR(loss.item<double>(), std::pow(expected - 64, 2), 1e-3);
    expected -= rate * 2 * (expected - 64);
    EXPECT_TRUE(holds(w, {expected}));
    if (call > 1)
      EXPECT_EQ(countCompilations(), compilations);
    compilations = countCompilations();
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, TheLibrarysOwnGradientsAreKept) {
  auto gradients = [](const Tensors &in) {
    return grad(sum(square(nn::conv2d(in[0], in[1]))), in);
  };
  CompiledFunction function = counted(gradients);
  for (int call = 0; call < NumCalls; ++call) {
    Tensors in = {sample(Float32, {1, 2, 4, 4}).tensor.requireGrad(),
                  sample(Float32, {3, 2, 2, 2}).tensor.requireGrad()};
    Tensors ours = function(in), plain = gradients(in);
    for (int number : {0, 1})
      EXPECT_EQ(ours[number].toVector<float>(),
                plain[number].toVector<float>());
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, ACustomGradientSeesTheValuesOfEachCall) {
  auto saved = [](const Tensors &in) {
    return Tensors{withGradient(
        in, [](const Tensors &x) { return x[0] + 1; },
        [](const Tensors &x, const Tensor &, const Tensor &g) {
          return Tensors{g * x[0]};
        })};
  };
  auto closed = [](const Tensors &in) {
    return Tensors{withGradient(
        in, [](const Tensors &x) { return x[0] + 1; },
        [factor = in[0].detach()](const Tensors &, const Tensor &,
                                  const Tensor &g) {
          return Tensors{g * factor};
        })};
  };
  for (const CompiledFunction &function : {counted(saved), counted(closed)}) {
    for (Real value = 1; value <= NumCalls; ++value) {
      Tensor x = floats({value}).requireGrad();
      EXPECT_TRUE(holds(grad(function({x})[0], {x})[0], {value}));
    }
  }
  EXPECT_EQ(numRuns, 1 + NumCalls);
}

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

TEST_F(CompileTest, NumbersChangeWithoutRecordingOrCompiling) {
  auto function = counted([](const Tensors &in, const Numbers &numbers) {
    const Number &step = numbers[0];
    return Tensors{in[0] * (1 - pow(0.5, step)) + step / 2, pow(in[0], step),
                   full({1}, -step * 3, Int8), clip(in[0], step)};
  });
  Tensor x = floats({2});
  int64_t compilations = 0;
  for (int step = -2; step < 6; ++step) {
    Tensors out = function({x}, {step});
    materialize(out);
    if (step > -1)
      EXPECT_EQ(countCompilations(), compilations);
    EXPECT_TRUE(holds(out[0], "float32[1]",
                      {2 * (1 - std::pow(0.5, step)) + step / 2.0}));
    EXPECT_FLOAT_EQ(out[1].item<float>(), std::ldexp(1.0F, step));
    EXPECT_TRUE(holds(out[2], {-3.0 * step}));
    EXPECT_TRUE(holds(out[3], {std::max<Real>(2, step)}));
    compilations = countCompilations();
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, NumbersPromoteAndMustFitLikeAnyOthers) {
  auto add = counted([](const Tensors &in, const Numbers &numbers) {
    return Tensors{in[0] + numbers[0]};
  });
  Tensor x = upload(Int8, {1}).tensor;
  for (int call = 0; call < NumCalls; ++call) {
    EXPECT_TRUE(holds(add({x}, {call})[0], "int8[1]", {call + 1.0}));
    EXPECT_TRUE(holds(add({x}, {0.5})[0], "float32[1]", {1.5}));
  }
  EXPECT_EQ(numRuns, 2);
  EXPECT_TRUE(fails([&] { add({x}, {300}); }, Error::Kind::Value, {"300"}));
}

TEST_F(CompileTest, ABranchOnANumberIsNeverFrozen) {
  auto branch = counted([](const Tensors &in, const Numbers &numbers) {
    return Tensors{numbers[0] < 3 ? in[0] + numbers[0] : -in[0]};
  });
  auto pick = counted([](const Tensors &in, const Numbers &numbers) {
    return Tensors{in[0][numbers[0].as<int64_t>()]};
  });
  for (int step = 0; step < 6; ++step) {
    EXPECT_TRUE(
        holds(branch({floats({1})}, {step})[0], {step < 3 ? step + 1.0 : -1}));
    EXPECT_TRUE(
        holds(pick({floats({7, 8, 9})}, {step % 3})[0], {7.0 + step % 3}));
  }
  EXPECT_EQ(branch.numRecordings(), 2U);
  EXPECT_EQ(pick.numRecordings(), 3U);
}

TEST_F(CompileTest, DrawsWhatPlainModeDraws) {
  auto draw = [](const Tensors &) {
    random::uniform({3});
    return Tensors{random::normal({5}), random::integers(0, 1000, {2})};
  };
  auto reseed = [&](const Tensors &in, const Numbers &numbers) {
    random::seed(numbers[0]);
    return draw(in);
  };
  auto collect = [](const auto &draw, const auto &reseed) {
    std::vector<std::vector<std::byte>> all;
    random::seed(5);
    for (int call = 0; call < NumCalls; ++call)
      for (const Tensors &drawn :
           {draw(Tensors()), Tensors{random::uniform({2})},
            reseed(Tensors(), Numbers{call})})
        std::ranges::transform(drawn, std::back_inserter(all), bytesOf);
    return all;
  };
  EXPECT_EQ(collect(counted(draw), counted(reseed)), collect(draw, reseed));
  EXPECT_EQ(numRuns, 2);
}

TEST_F(CompileTest, PlainModeCompilesNothingForANewNumberOrSeed) {
  Tensor x = floats({1, 2});
  auto run = [&](int step) {
    random::seed(step);
    materialize(x * step + x / (step * 0.5) + pow(0.9, x + step) +
                arange(step, step + 2) + arange(0, 2 * step + 20, step + 10) +
                full({2}, step) + clip(x, step) + random::uniform({2}));
  };
  run(-9);
  int64_t compilations = countCompilations();
  for (int step = -8; step < 5; ++step)
    run(step);
  EXPECT_EQ(countCompilations(), compilations);
}

//===----------------------------------------------------------------------===//
// Errors, and the world around a call
//===----------------------------------------------------------------------===//

TEST_F(CompileTest, ReadingAValueWhileRecordingThrows) {
  Tensor x = floats({1});
  for (const auto &read : std::vector<std::function<void(const Tensor &)>>{
           [](const Tensor &y) { y.item<float>(); },
           [](const Tensor &y) { materialize(y + 1); },
           [](const Tensor &y) { nonzero(y); },
           [](const Tensor &) { barrier(); }}) {
    auto function = compile([&](const Tensors &in) {
      read(in[0]);
      return in;
    });
    EXPECT_TRUE(fails([&] { function({x}); }, Error::Kind::Value,
                      {"inside a compiled function"}));
    EXPECT_EQ(function.numRecordings(), 0U);
  }
  EXPECT_TRUE(holds(x + 1, {2}));
}

/// 1 if `attempt` throws, and else 0.
Tensors reportError(const std::function<void()> &attempt) {
  try {
    attempt();
  } catch (const Error &) {
    return {floats({1})};
  }
  return {floats({0})};
}

TEST_F(CompileTest, ACaughtErrorIsNeverFrozen) {
  for (const auto &attempt : std::vector<std::function<void(const Tensor &)>>{
           [](const Tensor &x) { x += 1; },
           [](const Tensor &x) { x[0].assign(1); },
           [](const Tensor &x) { scatterInPlace(x, 0, zeros({1}, Int64), 1); },
           [](const Tensor &x) { assignWith(x, {zeros({1}, Int64)}, 1); },
           [](const Tensor &x) { x.requireGrad(false); }}) {
    auto plain = [&](const Tensors &in) {
      return reportError([&] { attempt(in[0]); });
    };
    for (int first : {0, 1}) {
      CompiledFunction function = compile(plain);
      for (int call = first; call < first + NumCalls; ++call) {
        auto make = [&] {
          Tensor leaf = floats({1, 2}).requireGrad();
          return Tensors{call % 2 ? leaf : leaf * 2};
        };
        EXPECT_EQ(bytesOf(function(make())[0]), bytesOf(plain(make())[0]));
      }
      EXPECT_EQ(function.numRecordings(), 2U);
    }
  }
}

TEST_F(CompileTest, ACaughtErrorOfAGradientIsNotKept) {
  auto function = compile(
      [](const Tensors &in) { return reportError([&] { in[0].backward(); }); });
  Tensor w = floats({3}).requireGrad();
  Tensor swept = sum(w * w);
  swept.backward();
  EXPECT_TRUE(holds(function({swept})[0], {1}));
  EXPECT_TRUE(holds(function({sum(w * w)})[0], {0}));
  EXPECT_TRUE(holds(w.grad(), {12}));
}

TEST_F(CompileTest, CatchingTheErrorOfAReadDoesNotHideIt) {
  auto function = compile([](const Tensors &in) {
    return reportError([&] { in[0].item<float>(); });
  });
  EXPECT_TRUE(fails([&] { function({floats({1})}); }, Error::Kind::Value,
                    {"inside a compiled function"}));
}

TEST_F(CompileTest, WhetherATensorIsMaterializedIsNeverFrozen) {
  auto function = compile([](const Tensors &in) {
    return Tensors{in[0] + (in[0].isMaterialized() ? 10 : 20)};
  });
  for (int call = 0; call < NumCalls; ++call) {
    EXPECT_TRUE(holds(function({floats({1})})[0], {11}));
    EXPECT_TRUE(holds(function({-floats({1})})[0], {19}));
  }
}

TEST_F(CompileTest, TheLogSaysWhyItRecordsAndWhatItDrops) {
  setOption(&Options::logCompiles, true);
  Tensor kept;
  auto function = compile([&](const Tensors &in, const Numbers &numbers) {
    if (numbers[0] < 0)
      kept = -in[0];
    return Tensors{};
  });
  auto logOf = [&](const Tensors &in, const Number &number) {
    testing::internal::CaptureStderr();
    function(in, {number});
    return testing::internal::GetCapturedStderr();
  };
  auto recorded = [](std::string_view reason) {
    return toText("latten: recorded a function: ", reason, '\n');
  };
  Tensor x = floats({1}), y = floats({1, 2});
  EXPECT_EQ(logOf({x, y}, 1), recorded("it has no recording"));
  EXPECT_EQ(logOf({x, y}, 2), "");
  std::string place = x.device().isCPU() ? "" : toText(" on ", x.device());
  EXPECT_EQ(logOf({x, floats({1})}, 1),
            recorded(toText("tensor 1 is float32[1]", place,
                            ", and was float32[2]", place)));
  EXPECT_EQ(logOf({x, y}, 0.5),
            recorded("number 0 is a float, and was an integer"));
  EXPECT_EQ(logOf({x, y}, -1),
            recorded("a number that it reads or branches on has changed") +
                "latten: dropped the recording: it keeps a tensor or number of "
                "its own outside its results\n");
}

TEST_F(CompileTest, ABadIndexSpoilsOnlyWhatDependsOnIt) {
  int line = __LINE__ + 2;
  auto function = counted(
      [](const Tensors &in) { return Tensors{take(in[0], in[1]), in[0] + 1}; });
  Tensor x = floats({4, 5});
  for (Real index : {0, 1, 2, 1, 7}) {
    Tensors out = function({x, upload(Int64, {index}).tensor});
    EXPECT_TRUE(holds(out[1], {5, 6}));
    if (index < 2)
      EXPECT_TRUE(holds(out[0], {4 + index}));
    else
      EXPECT_TRUE(fails([&] { materialize(out[0]); }, Error::Kind::Index,
                        {"take", toText("CompileTest.cpp:", line)}));
  }
  Tensor spoiled = take(x, upload(Int64, {0, 9}).tensor);
  Tensors out = function({spoiled, upload(Int64, {0}).tensor});
  EXPECT_TRUE(
      fails([&] { materialize(out[1]); }, Error::Kind::Index, {"index 9"}));
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, AWriteWithABadIndexWritesNothingAndThrowsOnce) {
  Tensor x = floats({0, 0});
  auto function = counted([&](const Tensors &in) {
    scatterInPlace(x, 0, in[0], 1);
    return Tensors{};
  });
  function({upload(Int64, {0, 0}).tensor});
  function({upload(Int64, {1, 2}).tensor});
  EXPECT_TRUE(fails([&] { materialize(x); }, Error::Kind::Index,
                    {"nothing was written"}));
  EXPECT_TRUE(holds(x, {1, 0}));
}

TEST_F(CompileTest, StateThatItKeepsIsNotLost) {
  Tensor made, rebound = floats({0});
  auto lazily = counted([&](const Tensors &in) {
    if (!made.defined())
      made = zerosLike(in[0]);
    made += in[0];
    return Tensors{};
  });
  auto rebind = compile([&](const Tensors &in) {
    rebound = rebound + in[0];
    return Tensors{};
  });
  for (Real call = 1; call <= NumCalls; ++call) {
    lazily({floats({1})});
    rebind({floats({2})});
    EXPECT_TRUE(holds(made, {call}));
    EXPECT_TRUE(holds(rebound, {2 * call}));
  }
  EXPECT_EQ(numRuns, 2);
  EXPECT_EQ(rebind.numRecordings(), 0U);
}

TEST_F(CompileTest, AnInnerFunctionIsPartOfTheOuterRecording) {
  auto inner = compile([](const Tensors &in, const Numbers &numbers) {
    return Tensors{in[0] * numbers[0]};
  });
  auto outer = counted([&](const Tensors &in, const Numbers &numbers) {
    return inner(inner(in, {numbers[0] + 1}), {2});
  });
  for (int call = 0; call < NumCalls; ++call) {
    EXPECT_TRUE(holds(inner({floats({1})}, {call})[0], {1.0 * call}));
    EXPECT_TRUE(holds(outer({floats({3})}, {call})[0], {6.0 * (call + 1)}));
  }
  EXPECT_EQ(numRuns, 1);
}

TEST_F(CompileTest, NothingIsCutWhileItRecords) {
  auto function = compile([](const Tensors &in) {
    int64_t runs = stats().programs_run;
    Tensor y = in[0];
    for (int op = 0; op < 20'000; ++op)
      y = y + in[0];
    EXPECT_EQ(stats().programs_run, runs);
    return Tensors{in[0] + 1};
  });
  EXPECT_TRUE(holds(function({floats({1})})[0], {2}));
}

TEST_F(CompileTest, EagerModeCallsTheFunctionItself) {
  setOption(&Options::eager, true);
  auto function = counted([](const Tensors &in) {
    Tensor y = in[0] + 1;
    EXPECT_TRUE(y.isMaterialized());
    return Tensors{y};
  });
  for (int call = 0; call < NumCalls; ++call)
    EXPECT_TRUE(holds(function({floats({1})})[0], {2}));
  EXPECT_EQ(numRuns, NumCalls);
}

TEST_F(CompileTest, ThreadsShareAFunctionWhileAnotherCallsBarriers) {
  Tensor offset = floats({100, 200});
  auto function = compile([&](const Tensors &in, const Numbers &numbers) {
    return Tensors{in[0] * numbers[0] + offset};
  });
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread)
    threads.emplace_back([&] {
      for (int call = 0; call < 200; ++call)
        EXPECT_TRUE(holds(function({floats({1, 2})}, {call})[0],
                          {100.0 + call, 200.0 + 2 * call}));
    });
  for (int call = 0; call < 200; ++call)
    barrier();
}

} // namespace
} // namespace latten::test
