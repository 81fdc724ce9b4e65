//===- CutsTest.cpp - Loops that never call barrier -----------------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <thread>

namespace latten::test {
namespace {

constexpr int64_t Megabyte = 1 << 20;

//===----------------------------------------------------------------------===//
// Training loops
//===----------------------------------------------------------------------===//

enum class When : uint8_t { Never, BeforeSweep, AfterSweep, AfterUpdate };

struct Loop {
  bool usesBackward;
  /// When it reads its loss, and when it adds that to a total.
  When reads, adds;
};

/// Fits a network with one hidden layer by gradient descent.
class Trainer {
public:
  explicit Trainer(Loop loop) : loop(loop) {
    random::seed(1);
    inputs = random::normal({32, 8});
    targets = sin(sum(inputs, 1, /*keepDims=*/true));
    for (Shape shape : {Shape{8, 16}, {16}, {16, 1}, {1}})
      parameters.push_back((random::normal(shape) * 0.3).requireGrad());
    barrier();
  }

  Tensor computeLoss() const {
    Tensor hidden = tanh(matmul(inputs, parameters[0]) + parameters[1]);
    return mean(
        square(matmul(hidden, parameters[2]) + parameters[3] - targets));
  }

  void step() {
    Tensor loss = computeLoss();
    auto report = [&](When now) {
      if (loop.reads == now)
        sumOfLosses += loss.item<float>();
      if (loop.adds == now)
        total += loss;
    };
    report(When::BeforeSweep);
    std::vector<Tensor> gradients = sweep(loss);
    report(When::AfterSweep);
    for (size_t i = 0; i < parameters.size(); ++i) {
      NoGradScope noHistory;
      parameters[i] -= 0.05 * gradients[i];
    }
    report(When::AfterUpdate);
  }

  std::vector<const void *> getAddresses() const {
    materialize(parameters);
    std::vector<const void *> addresses;
    // The update of a lone number fuses into the reduction that reads it, and
    // such a kernel overwrites an input only with its first result.
    for (const Tensor &parameter : parameters)
      if (parameter.numElements() > 1)
        addresses.push_back(parameter.data());
    return addresses;
  }

  Tensor total = zeros({});
  float sumOfLosses = 0;

private:
  std::vector<Tensor> sweep(const Tensor &loss) const {
    if (!loop.usesBackward)
      return grad(loss, parameters);
    loss.backward();
    std::vector<Tensor> gradients;
    for (const Tensor &parameter : parameters) {
      gradients.push_back(parameter.grad());
      parameter.clearGrad();
    }
    return gradients;
  }

  Loop loop;
  Tensor inputs, targets;
  std::vector<Tensor> parameters;
};

class TrainingTest
    : public Fixture,
      public testing::WithParamInterface<std::tuple<bool, When, When>> {
protected:
  Loop loop = std::make_from_tuple<Loop>(GetParam());
};

TEST_P(TrainingTest, SettlesInPlaceWithFlatMemory) {
  Trainer trainer(loop);
  std::vector<const void *> addresses = trainer.getAddresses();
  float firstLoss = trainer.computeLoss().item<float>();
  auto train = [&](int steps) {
    for (int i = 0; i < steps; ++i)
      trainer.step();
  };
  train(3);
  Stats settled = stats();
  train(100);
  int64_t resident = residentBytes();
  resetPeakBytes();
  train(1);
  int64_t peak = stats().peak_bytes_in_use;
  train(10000);
  EXPECT_EQ(stats().programs_compiled, settled.programs_compiled);
  EXPECT_EQ(stats().bytes_copied, settled.bytes_copied);
  EXPECT_EQ(stats().bytes_in_use, settled.bytes_in_use);
  EXPECT_EQ(stats().peak_bytes_in_use, peak);
  EXPECT_LT(residentBytes() - resident, Megabyte);
  EXPECT_EQ(trainer.getAddresses(), addresses);
  EXPECT_LT(trainer.computeLoss().item<float>(), firstLoss / 100);
}

TEST_P(TrainingTest, AgreesWithALoopThatReadsEveryLoss) {
  auto train = [](Loop loop) {
    Trainer trainer(loop);
    for (int i = 0; i < 20; ++i)
      trainer.step();
    return std::array{trainer.sumOfLosses, trainer.total.item<float>(),
                      trainer.computeLoss().item<float>()};
  };
  auto [expectedSum, unused, expectedLast] =
      train({false, When::BeforeSweep, When::Never});
  auto [read, added, last] = train(loop);
  EXPECT_NEAR(read, loop.reads == When::Never ? 0 : expectedSum, 1e-4);
  EXPECT_NEAR(added, loop.adds == When::Never ? 0 : expectedSum, 1e-4);
  EXPECT_NEAR(last, expectedLast, 1e-5);
}

TEST_P(TrainingTest, ComputesEachForwardPassOnce) {
  ScratchFolder dump;
  Trainer trainer(loop);
  for (int i = 0; i < 3; ++i)
    trainer.step();
  // New options empty the plan cache, so each program of a step is dumped.
  setOption(&Options::dumpDirectory, dump.path);
  Stats before = stats();
  trainer.step();
  EXPECT_EQ(stats().programs_compiled - before.programs_compiled,
            stats().programs_run - before.programs_run);
  // The backward pass reads the result of this op, and has none of its own.
  EXPECT_EQ(dump.count("lazy-fuse", "lazy.tanh"), 1);
}

std::string
nameLoop(const testing::TestParamInfo<TrainingTest::ParamType> &info) {
  const char *times[] = {"Never", "BeforeSweep", "AfterSweep", "AfterUpdate"};
  auto [usesBackward, reads, adds] = info.param;
  return toText(usesBackward ? "Backward" : "Grad", "Reads", times[int(reads)],
                "Adds", times[int(adds)]);
}

INSTANTIATE_TEST_SUITE_P(
    , TrainingTest,
    testing::Combine(
        testing::Bool(),
        testing::Values(When::Never, When::BeforeSweep, When::AfterUpdate),
        testing::Values(When::Never, When::BeforeSweep, When::AfterSweep)),
    nameLoop);

using CutsTest = Fixture;

TEST_F(CutsTest, LoopWithOptimizerStateSettles) {
  for (bool readsLoss : {false, true}) {
    Tensor inputs = sample(Float32, {16, 8}, Values::Spread).tensor;
    Tensor w = ones({8, 4}).requireGrad();
    Tensor momentum = zeros({8, 4});
    Tensor scale = ones({8, 4});
    auto train = [&](int steps) {
      for (int i = 0; i < steps; ++i) {
        Tensor loss = mean(square(tanh(matmul(inputs, w))));
        if (readsLoss)
          materialize(loss);
        Tensor gradient = grad(loss, {w})[0];
        momentum = 0.9 * momentum + 0.1 * gradient;
        scale = 0.99 * scale + 0.01 * square(gradient);
        w.detach() -= 0.1 / (i + 1) * momentum * rsqrt(scale);
      }
    };
    train(3);
    Stats settled = stats();
    train(2000);
    EXPECT_EQ(stats().programs_compiled, settled.programs_compiled);
    EXPECT_EQ(stats().programs_run - settled.programs_run, 2000);
    EXPECT_EQ(stats().bytes_in_use, settled.bytes_in_use);
    const void *address = w.data();
    train(5);
    EXPECT_EQ(w.data(), address);
  }
}

TEST_F(CutsTest, TotalOfAMetricKeepsNoHistory) {
  Tensor w = ones({1000}).requireGrad();
  Tensor total = zeros({});
  auto train = [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      Tensor prediction = cumulativeSum(w) * 0.001;
      total += sqrt(mean(square(prediction - 1)));
      w.detach() -= 0.1 * grad(mean(square(prediction)), {w})[0];
    }
  };
  train(5);
  EXPECT_EQ(growthOf(&Stats::bytes_in_use, [&] { train(100); }), 0);
}

//===----------------------------------------------------------------------===//
// Other loops
//===----------------------------------------------------------------------===//

TEST_F(CutsTest, LongChainSettlesOnAFewPrograms) {
  constexpr int steps = 60000;
  Tensor x = zeros({4}, Int64);
  Stats before = stats();
  // Seven nodes a step, which no power of two is a multiple of.
  for (int i = 0; i < steps; ++i)
    x = -(-(x + 3) + 2) | x.detach() * 0;
  EXPECT_GE(stats().programs_run - before.programs_run, steps * 7 / 16384);
  EXPECT_LE(stats().programs_compiled - before.programs_compiled, 4);
  EXPECT_TRUE(holds(x, {steps, steps, steps, steps}));
}

TEST_F(CutsTest, CheapStateThatIsOnlyReadThroughOthersSettles) {
  Tensor counter = arange(64);
  auto count = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      counter = counter + 1;
      ASSERT_EQ(min(counter).item<int>(), i + 1);
    }
  };
  count(0, 5);
  EXPECT_EQ(growthOf(&Stats::programs_compiled, [&] { count(5, 500); }), 0);
}

/// Loops that let go of a 16 MB tensor in each step, while pending work has it.
class HeldBytesTest : public Fixture {
protected:
  static constexpr int Steps = 100;
  static constexpr int64_t Size = 4 * Megabyte;

  void expectBounded(const std::function<void()> &step) {
    resetPeakBytes();
    Stats before = stats();
    for (int i = 0; i < Steps; ++i)
      step();
    EXPECT_LT(stats().peak_bytes_in_use - before.bytes_in_use, 600 * Megabyte);
    EXPECT_LE(stats().programs_compiled - before.programs_compiled, 5);
  }

  std::vector<float> batch = std::vector<float>(Size, 1);
  Tensor total = zeros({Size});
};

TEST_F(HeldBytesTest, TotalOfImports) {
  expectBounded([&] { total += fromVector(batch); });
  EXPECT_TRUE(holds(stack({min(total), max(total)}), {Steps, Steps}));
}

TEST_F(HeldBytesTest, TotalThatAnotherThreadCreated) {
  std::jthread([&] {
    expectBounded([&] { total += fromVector(batch); });
  }).join();
  EXPECT_TRUE(holds(min(total), {Steps}));
}

TEST_F(HeldBytesTest, TotalOfResultsThatAreRead) {
  expectBounded([&] {
    Tensor result = full({Size}, 1.0) * 2;
    total += result;
    materialize(result);
  });
  EXPECT_TRUE(holds(stack({min(total), max(total)}), {2 * Steps, 2 * Steps}));
}

TEST_F(HeldBytesTest, ListOfSmallResults) {
  std::vector<Tensor> sums;
  expectBounded([&] { sums.push_back(sum(fromVector(batch))); });
  EXPECT_TRUE(holds(stack(sums), std::vector<Real>(Steps, Size)));
}

} // namespace
} // namespace latten::test
