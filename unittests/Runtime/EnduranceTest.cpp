//===- EnduranceTest.cpp - Many threads, many steps, and exit -------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <mutex>
#include <thread>

namespace latten::test {
namespace {

using EnduranceTest = Fixture;

/// Every element of `tensor` should be `value`.
struct Known {
  Tensor tensor;
  int64_t value;
};

TEST_F(EnduranceTest, EightThreadsShareDropAndReadTensors) {
  constexpr int64_t length = 64, modulus = 1009;
  int64_t bytesBefore = stats().bytes_in_use;
  std::mutex mutex;
  std::vector<Known> shared(12, {ones({length}, Int64), 1});
  auto work = [&](unsigned seed) {
    std::minstd_rand choose(seed);
    auto pick = [&] {
      std::lock_guard lock(mutex);
      return shared[choose() % shared.size()];
    };
    for (int step = 0; step < 150; ++step) {
      Known lhs = pick(), rhs = pick();
      Known next = {remainder(flip(lhs.tensor, 0) + rhs.tensor, modulus),
                    (lhs.value + rhs.value) % modulus};
      if (choose() % 2)
        EXPECT_EQ(sum(next.tensor).item<int64_t>(), length * next.value);
      if (choose() % 2)
        materialize(next.tensor);
      if (choose() % 32 == 0)
        barrier();
      // What was there is dropped outside the lock.
      std::lock_guard lock(mutex);
      std::swap(shared[choose() % shared.size()], next);
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= 8; ++seed)
      threads.emplace_back(work, seed);
  }
  for (const Known &known : shared)
    EXPECT_EQ(known.tensor.toVector<int64_t>(),
              std::vector<int64_t>(length, known.value));
  shared.clear();
  EXPECT_EQ(stats().bytes_in_use, bytesBefore);
}

TEST_F(EnduranceTest, AMillionStepsHoldFlatMemory) {
  Tensor weights = zeros({8}).requireGrad();
  Tensor target = astype(arange(8), Float32);
  auto train = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      Tensor gradient = grad(sum(square(weights - target)), {weights})[0];
      NoGradScope noHistory;
      weights -= gradient * 0.25;
    }
    materialize(weights);
  };
  train(10'000);
  int64_t inUse = stats().bytes_in_use;
  int64_t heap = measureFootprint().heapBytes;
  train(1'000'000);
  EXPECT_EQ(stats().bytes_in_use, inUse);
  EXPECT_LT(measureFootprint().heapBytes - heap, 1 << 20);
  EXPECT_TRUE(holds(round(weights), {0, 1, 2, 3, 4, 5, 6, 7}));
}

// Constructed before anything in Latten is used, and so destroyed after it.
struct Globals {
  ~Globals() {
    if (pending.defined())
      std::fprintf(stderr, "sum %g\n", sum(pending * stored).item<double>());
  }
  Tensor stored, pending, loss;
} globals;

TEST(EnduranceDeathTest, ExitWithPendingWorkInGlobals) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto run = [] {
    static thread_local Tensor ofThread = ones({3}) + 1;
    globals.stored = ones({LongLength}) * 2;
    materialize(globals.stored);
    globals.pending = globals.stored + 1;
    globals.loss = sum(exp(ones({4}).requireGrad()));
    std::thread([] {
      for (int64_t length = 1;; ++length)
        materialize(exp(ones({length % 300})));
    }).detach();
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "sum 600018");
}

} // namespace
} // namespace latten::test
