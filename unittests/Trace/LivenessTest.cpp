//===- LivenessTest.cpp - What is stored, left lazy and never run ---------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <cmath>
#include <latch>
#include <thread>

namespace latten::test {
namespace {

class LivenessTest : public Fixture {
protected:
  static Tensor stored(Tensor tensor) {
    materialize(tensor);
    return tensor;
  }

  /// The work of a program with a detach, a split and a live intermediate.
  Stats runHeartOfLatten() {
    Tensor x = stored(ones({64, 64}));
    resetPeakBytes();
    Stats before = stats();
    Tensor scaled = x * 2;
    std::vector<Tensor> halves = splitByRef(scaled, 2);
    EXPECT_TRUE(holds(sum(halves[0] * halves[1].detach()), {32 * 64 * 4}));
    return {
        .kernels_launched = stats().kernels_launched - before.kernels_launched,
        .peak_bytes_in_use = stats().peak_bytes_in_use - before.bytes_in_use};
  }
};

TEST_F(LivenessTest, DumpHoldsTheThreeOpsUntilTheirPasses) {
  ScratchFolder dump;
  setOption(&Options::dumpDirectory, dump.path);
  runHeartOfLatten();
  for (auto [op, pass] : {std::pair("lazy.detach ", "lazy-fold-detach"),
                          {"lazy.split_by_ref ", "lazy-split-to-views"},
                          {"lazy.live %", "lazy-resolve-liveness"}}) {
    EXPECT_GT(dump.count("input", op), 0) << op;
    EXPECT_GT(dump.count(pass, "lazy.sum"), 0) << pass;
    EXPECT_EQ(dump.count(pass, op), 0) << op;
  }
}

TEST_F(LivenessTest, LeavingOutAPassCostsKernelsAndMemory) {
  Stats best = runHeartOfLatten();
  EXPECT_EQ(best.kernels_launched, 1);
  for (const char *pass : {"lazy-resolve-liveness", "lazy-split-to-views"}) {
    setOption(&Options::skippedPasses, pass);
    Stats worse = runHeartOfLatten();
    EXPECT_GT(worse.kernels_launched, best.kernels_launched) << pass;
    EXPECT_GE(worse.peak_bytes_in_use, 64 * 64 * 4) << pass;
    EXPECT_LT(best.peak_bytes_in_use, worse.peak_bytes_in_use) << pass;
  }
}

TEST_F(LivenessTest, OnlyHandlesMakeATensorLive) {
  Tensor first = arange(4) + 1;
  Tensor piece = split((first + 1) * 2, 2)[1];
  Tensor done = stored(ones({1}));
  Tensor last = first * 3;
  std::vector<Tensor> live = liveTensors();
  ASSERT_EQ(live.size(), 3U);
  EXPECT_TRUE(holds(concat(live), {1, 2, 3, 4, 4, 6, 8, 10, 3, 6, 9, 12}));
}

TEST_F(LivenessTest, BarrierDoesSharedWorkOnceAndDroppedWorkNever) {
  Tensor x = stored(ones({8, 8}));
  ScratchFolder dump;
  setOption(&Options::dumpDirectory, dump.path);
  std::vector<Tensor> results;
  {
    Tensor shared = matmul(x, x);
    for (int i = 0; i < 100; ++i) {
      results.push_back(shared + i);
      Tensor dropped = cumulativeSum(results.back(), 0);
    }
  }
  EXPECT_EQ(growthOf(&Stats::programs_run, barrier), 1);
  EXPECT_EQ(dump.count("lazy-fuse", "lazy.matmul"), 1);
  EXPECT_EQ(dump.count("", "lazy.cumsum"), 0);
  for (int i = 0; i < 100; ++i) {
    EXPECT_TRUE(results[i].isMaterialized());
    EXPECT_TRUE(holds(results[i], std::vector<Real>(64, 8 + i)));
  }
  EXPECT_EQ(growthOf(&Stats::programs_run, barrier), 0);
}

TEST_F(LivenessTest, ReadStoresCostlyValuesAndLeavesCheapOnes) {
  Tensor x = stored(ones({8, 8}));
  Tensor cheap = x + 1;
  Tensor costly = matmul(cheap, x);
  Tensor unrelated = matmul(x, x);
  EXPECT_TRUE(holds(max(costly), {16}));
  EXPECT_TRUE(costly.isMaterialized());
  EXPECT_FALSE(cheap.isMaterialized());
  EXPECT_FALSE(unrelated.isMaterialized());
}

TEST_F(LivenessTest, NamedDeltaOfNBodyIsNotStored) {
  constexpr int64_t bodies = 2000;
  random::seed(0);
  Tensor position = stored(random::normal({bodies, 3}));
  Tensor mass = stored(random::uniform({bodies}) + 0.5);
  resetPeakBytes();
  int64_t before = stats().bytes_in_use;
  Tensor delta = position[NewAxis] - position[Slice{}, NewAxis];
  Tensor r2 = sum(delta * delta, -1) + 0.01;
  Tensor forces = sum(delta * (mass / (r2 * sqrt(r2)))[Ellipsis, NewAxis], 1);
  auto force = forces[7, 2].item<double>();
  EXPECT_FALSE(delta.isMaterialized());
  EXPECT_LT(stats().peak_bytes_in_use - before, delta.desc().numBytes() / 48);

  std::vector<float> places = position.toVector<float>();
  std::vector<float> masses = mass.toVector<float>();
  position.assign(0);
  materialize(position);
  std::vector<float> row = delta[7].toVector<float>();
  double expected = 0;
  for (int64_t j = 0; j < bodies; ++j) {
    double distance = 0.01;
    for (int64_t k = 3 * j; k < 3 * j + 3; ++k) {
      ASSERT_EQ(row[k], places[k] - places[7 * 3 + k % 3]);
      distance += row[k] * row[k];
    }
    expected += row[3 * j + 2] * masses[j] / std::pow(distance, 1.5);
  }
  EXPECT_NEAR(force, expected, 1e-4 * std::abs(expected));
}

TEST_F(LivenessTest, OnlyADeadInputsBufferIsReused) {
  Tensor x = stored(arange(3.0));
  const void *address = x.data();
  Tensor kept = x[Slice{1}];
  x = x + 1;
  EXPECT_NE(x.data(), address);
  EXPECT_TRUE(holds(kept, {1, 2}));
  address = x.data();
  x = x * 2;
  EXPECT_EQ(x.data(), address);
  EXPECT_TRUE(holds(x, {2, 4, 6}));
}

TEST_F(LivenessTest, DroppingTheLastHolderFreesTheMemory) {
  int64_t before = stats().bytes_in_use;
  Tensor pending = stored(ones({1000})) * 2;
  Tensor loss = stored(sum(square(stored(ones({1000})).requireGrad())));
  EXPECT_EQ(stats().bytes_in_use - before, 8004);
  pending = Tensor();
  EXPECT_EQ(stats().bytes_in_use - before, 4004);
  loss.backward();
  EXPECT_EQ(stats().bytes_in_use - before, 4);
}

TEST_F(LivenessTest, ProducersWriteStraightIntoAConcat) {
  Tensor x = stored(ones({64, 64}));
  for (int axis : {0, 1}) {
    resetPeakBytes();
    Stats before = stats();
    Tensor joined = stored(concat({x + 1, x * 3}, axis));
    EXPECT_EQ(stats().bytes_copied, before.bytes_copied);
    EXPECT_EQ(stats().peak_bytes_in_use - before.bytes_in_use,
              joined.desc().numBytes());
    EXPECT_TRUE(holds(stack({joined[0, 0], joined[-1, -1]}), {2, 3}));
  }
}

//===----------------------------------------------------------------------===//
// Several threads
//===----------------------------------------------------------------------===//

constexpr int NumThreads = 4;

void runOnThreads(const std::function<void(int)> &work) {
  std::latch start(NumThreads);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < NumThreads; ++thread)
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(thread));
    });
}

TEST_F(LivenessTest, HandlesAreDroppedWhileOtherThreadsRun) {
  int64_t before = stats().bytes_in_use;
  for (int round = 0; round < 300; ++round) {
    std::vector<Tensor> products = {stored(full({16}, 1.0))};
    Tensor total = zeros({16});
    for (int i = 0; i < 3; ++i) {
      products.push_back(products[0] * i);
      total = total + products.back();
    }
    runOnThreads([&](int thread) {
      if (thread == 0)
        barrier();
      else if (thread == 1)
        std::exchange(products, {}).clear();
      else
        EXPECT_EQ(sum(total * thread).item<int>(), 48 * thread);
    });
  }
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_F(LivenessTest, ThreadsWriteTheirOwnTensorsBesideBarriers) {
  Tensor shared = arange(4) * 2;
  runOnThreads([&](int thread) {
    Tensor own = clone(shared);
    for (int i = 1; i <= 500; ++i) {
      own[Slice{1}] += shared[1];
      if (thread == 0)
        materialize(own);
      ASSERT_EQ(own[3].item<int>(), 6 + 2 * i);
      if (thread == 1 && i % 100 == 0)
        barrier();
    }
  });
  EXPECT_TRUE(holds(shared, {0, 2, 4, 6}));
}

TEST_F(LivenessTest, ThreadsAccumulateIntoOneLeaf) {
  constexpr int rounds = 2000;
  Tensor w = stored(ones({2})).requireGrad();
  Tensor view = flip(w);
  runOnThreads([&](int) {
    for (int i = 0; i < rounds; ++i) {
      sum(view).backward();
      materialize(w.grad());
    }
  });
  EXPECT_TRUE(holds(w.grad(), {NumThreads * rounds, NumThreads * rounds}));
}

TEST_F(LivenessTest, BarrierReportsABadWriteThatAnotherThreadRan) {
  setOption(&Options::eager, true);
  Tensor x = arange(3);
  std::jthread([&] { scatterInPlace(x, 0, full({1}, 3), 9); }).join();
  EXPECT_TRUE(fails(barrier, Error::Kind::Index, {"nothing was written"}));
  EXPECT_TRUE(holds(x, {0, 1, 2}));
}

} // namespace
} // namespace latten::test
