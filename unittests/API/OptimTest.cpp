//===- OptimTest.cpp - Optimizers and clipping ----------------------------===//
//
// Bindings/Python/test_modules.py compares their steps with PyTorch's.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <cmath>

namespace latten::test {
namespace {

using OptimTest = Fixture;
using Kind = Error::Kind;

struct Training {
  Training() {
    model.loadStateDict({{"weight", ones({2, 3})}, {"bias", zeros({2})}});
  }
  void step() {
    optimizer.zeroGrad();
    mean(square(model(x) - 1)).backward();
    optim::clipNorm(optim::gradientsOf(optimizer.parameters()), 0.5);
    optimizer.step();
  }
  Tensor x = reshape(sin(arange(12)), {4, 3});
  nn::Linear model{3, 2};
  optim::AdamW optimizer{model.parameters()};
};

double distance(const Training &lhs, const Training &rhs) {
  return max(abs(lhs.model.weight - rhs.model.weight)).item<double>();
}

TEST_F(OptimTest, ACompiledStepSeesTheRateAndTheCount) {
  Training plain, compiled;
  CompiledFunction step = compile([&](const std::vector<Tensor> &) {
    compiled.step();
    return std::vector<Tensor>();
  });
  for (int count = 1; count <= 6; ++count) {
    plain.optimizer.setLearningRate(0.1 / count);
    compiled.optimizer.setLearningRate(0.1 / count);
    plain.step();
    step({});
  }
  EXPECT_LT(distance(plain, compiled), 1e-6);
  EXPECT_GT(distance(plain, Training()), 0.1);
  EXPECT_EQ(compiled.optimizer.getLearningRate(), 0.1 / 6);
  EXPECT_LE(step.numRecordings(), 2u);
}

TEST_F(OptimTest, APlainLoopSettlesOnItsPrograms) {
  Training training;
  nn::BatchNorm norm(2);
  auto run = [&] {
    for (int count = 1; count <= 20; ++count) {
      training.optimizer.setLearningRate(0.1 / count);
      Tensor loss = mean(abs(norm(training.model(training.x))));
      training.optimizer.step(grad(loss, training.model.parameters()));
    }
  };
  run();
  int64_t before = stats().programs_run;
  EXPECT_EQ(growthOf(&Stats::programs_compiled, run), 0);
  EXPECT_GE(stats().programs_run - before, 20);
}

TEST_F(OptimTest, ARestoredRunGoesOnAlike) {
  ScratchFolder folder;
  Training first, second;
  first.optimizer.setLearningRate(0.1);
  first.step();
  first.optimizer.save(folder / "optimizer");
  second.optimizer.load(folder / "optimizer");
  second.model.loadStateDict(first.model.stateDict());
  first.step();
  second.step();
  EXPECT_EQ(distance(first, second), 0);
}

TEST_F(OptimTest, SmallUpdatesToHalfWeightsAddUp) {
  Tensor weight = ones({1}, BFloat16);
  optim::SGD optimizer({weight}, {.learningRate = 0x1p-10});
  for (int count = 0; count < 16; ++count)
    optimizer.step({ones({1}, BFloat16)});
  EXPECT_TRUE(holds(weight, "bfloat16[1]", {1 - 0x1p-6}));
  // The master copy must not undo this.
  weight.assign(8);
  optimizer.step({full({1}, 1024.0)});
  EXPECT_TRUE(holds(weight, {7}));
}

TEST_F(OptimTest, UpdatesPiecesOfOneTensor) {
  Tensor bucket = zeros({4});
  optim::SGD optimizer(splitByRef(bucket, {1, 2, 1}), {.learningRate = 1});
  optimizer.step({ones({1}), Tensor(), -ones({1})});
  EXPECT_TRUE(holds(bucket, {-1, 0, 0, 1}));
  EXPECT_TRUE(holds(optimizer.stateDict().at("steps"), {1, 0, 1}));
}

TEST_F(OptimTest, Clipping) {
  Tensor a = full({1}, 3.0), b = full({1}, -4.0, BFloat16);
  EXPECT_TRUE(holds(optim::clipNorm({a, Tensor(), b}, 10), {5}));
  EXPECT_TRUE(holds(optim::clipNorm({a, b, zeros({0})}, 10, INFINITY), {4}));
  EXPECT_TRUE(holds(optim::clipNorm({a, b}, 3.5, 1), {7}));
  EXPECT_TRUE(holds(b, {-2}));
  optim::clipValue({a, b}, 1);
  EXPECT_TRUE(holds(concat({a, b}), {1, -1}));
  EXPECT_TRUE(holds(optim::clipNorm({}, 1), {0}));
}

TEST_F(OptimTest, BadArgumentsAreNamed) {
  auto refuses = [](const std::function<void()> &call, const char *why) {
    return fails(call, Kind::Value, {why});
  };
  Tensor x = ones({2}), y = ones({3});
  EXPECT_TRUE(refuses([] { optim::SGD({}); }, "no parameters"));
  EXPECT_TRUE(refuses([&] { optim::SGD({x, x}); }, "twice"));
  EXPECT_TRUE(fails([] { optim::SGD({arange(2)}); }, Kind::Type, {"int64"}));
  EXPECT_TRUE(
      refuses([&] { optim::SGD({x}, {.nesterov = true}); }, "momentum"));
  EXPECT_TRUE(refuses([&] { optim::AdamW({x}, {.beta2 = 1}); }, "beta"));
  EXPECT_TRUE(refuses([&] { optim::clipNorm({x}, -1); }, "norm"));
  optim::AdamW optimizer({x, y});
  EXPECT_TRUE(
      refuses([&] { optimizer.setLearningRate(NAN); }, "learning rate"));
  EXPECT_TRUE(refuses([&] { optimizer.step({x}); }, "2 parameters"));
  EXPECT_TRUE(refuses([&] { optimizer.step({x, x}); }, "gradient 1"));
  EXPECT_TRUE(holds(x, {1, 1}));
}

} // namespace
} // namespace latten::test
