//===- ThreadsTest.cpp - Results on any number of threads -----------------===//

#include "Harness/Fixture.h"

#include <thread>

namespace latten::test {
namespace {

using ThreadsTest = Fixture;

TEST_F(ThreadsTest, ResultsDoNotDependOnTheCount) {
  auto buffer = [&](const Sizes &shape) {
    return sample(Float32, shape, Values::Spread).tensor;
  };
  Tensor line = buffer({1000003});
  Tensor square = buffer({523, 521});
  Tensor tall = buffer({LongLength, 3});
  Tensor targets = sampleIndices(7, {LongLength, 3}).tensor;
  auto compute = [&] {
    random::seed(0);
    std::vector<Tensor> results = {sin(line) * line + 1,
                                   sum(line),
                                   var(line),
                                   prod(line * 1e-4 + 1),
                                   argmax(round(line)),
                                   cumulativeSum(line),
                                   nn::softmax(line),
                                   sum(square, 0),
                                   logsumexp(square, 1),
                                   cumulativeSum(square, 0),
                                   nn::layerNorm(square),
                                   mean(tall, 0),
                                   matmul(square, transpose(square)),
                                   matmul(transpose(tall), tall),
                                   matmul(line, line),
                                   scatter(zeros({7, 3}), 0, targets, tall),
                                   scatterAdd(zeros({7, 3}), 0, targets, tall),
                                   random::normal({LongLength})};
    materialize(results);
    return results;
  };

  setOption(&Options::numThreads, 1);
  std::vector<Tensor> expected = compute();
  for (int count : {2, 5}) {
    setOption(&Options::numThreads, count);
    ASSERT_EQ(numThreads(), count);
    std::vector<Tensor> results = compute();
    for (size_t i = 0; i < results.size(); ++i)
      EXPECT_TRUE(bytesOf(results[i]) == bytesOf(expected[i]))
          << "result " << i << " on " << count << " threads";
  }
}

TEST_F(ThreadsTest, WorkersKeepSubnormals) {
  setOption(&Options::numThreads, 3);
  Twin tiny = upload(Float32, std::vector<Real>(10 * LongLength, 1e-41));
  check(function("add")(tiny, tiny));
}

TEST_F(ThreadsTest, WorkersThatHaveFallenAsleep) {
  Tensor steps = arange(10 * LongLength);
  for (int count : {3, 3, 2, 4}) {
    setOption(&Options::numThreads, count);
    EXPECT_EQ(max(steps + count).item<int64_t>(), 10 * LongLength - 1 + count);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
}

TEST_F(ThreadsTest, CallersOnSeveralThreads) {
  Tensor shared = arange(LongLength) * 2;
  std::vector<std::jthread> callers;
  for (int64_t id = 0; id < 4; ++id)
    callers.emplace_back([&, id] {
      for (int64_t step = 0; step < 20; ++step) {
        int64_t count = LongLength - id % 2;
        EXPECT_EQ(sum(shared[Slice{0, count}] + step).item<int64_t>(),
                  count * (count - 1 + step));
      }
    });
}

} // namespace
} // namespace latten::test
