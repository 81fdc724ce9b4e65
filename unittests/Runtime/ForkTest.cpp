//===- ForkTest.cpp - Forking while other threads are busy ----------------===//

#include "Harness/Fixture.h"

#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace latten::test {
namespace {

class ForkTest : public Fixture {
protected:
  void SetUp() override {
    if (getDefaultDevice().isCUDA())
      GTEST_SKIP() << "CUDA does not survive a fork";
  }

  /// Runs `step` again and again, until the end of the test.
  void keepBusy(const std::function<void()> &step) {
    threads.emplace_back([step](const std::stop_token &stop) {
      while (!stop.stop_requested())
        step();
    });
  }
  void TearDown() override {
    threads.clear();
    Fixture::TearDown();
  }

  static void checkChildren(int count, const std::function<bool()> &isRight) {
    for (int round = 0; round < count; ++round) {
      pid_t child = fork();
      ASSERT_NE(child, -1);
      if (child == 0) {
        // A child that waits for a lock must not hang the suite.
        alarm(60);
        _exit(!isRight());
      }
      int status = -1;
      ASSERT_EQ(waitpid(child, &status, 0), child);
      ASSERT_EQ(status, 0) << "round " << round;
    }
  }

private:
  std::vector<std::jthread> threads;
};

bool sumIsRight(int64_t size) {
  Tensor x = fromVector(std::vector<int32_t>(size, 1));
  return sum(x * 2).item<int64_t>() == 2 * size;
}

TEST_F(ForkTest, WhileThreadsRunPrograms) {
  auto function = compile(
      [](const std::vector<Tensor> &in) { return std::vector{-in[0]}; });
  auto isRight = [function] {
    return sumIsRight(8) &&
           function({fromVector<float>({1})})[0].item<int>() == -1;
  };
  ASSERT_TRUE(isRight() && isRight());
  keepBusy([isRight] { EXPECT_TRUE(isRight()); });
  // These spend most of their time within one lock each.
  keepBusy(numThreads);
  keepBusy([] { resolveFunctor<UnaryFunction>("exp"); });
  checkChildren(40, [&] {
    return isRight() && resolveFunctor<UnaryFunction>("exp") != nullptr;
  });
}

TEST_F(ForkTest, WhileThreadsOweCollectives) {
  auto isRight = [] {
    return distributed::allReduce(fromVector<float>({3})).item<int>() == 3;
  };
  ASSERT_TRUE(isRight());
  for (int thread = 0; thread < 2; ++thread)
    keepBusy([=] { EXPECT_TRUE(isRight()); });
  checkChildren(40, isRight);
}

TEST_F(ForkTest, WhileThreadsCompileAndExit) {
  // Each size is a new plan.
  static std::atomic<int64_t> nextSize = 10;
  auto isRight = [] { return sumIsRight(nextSize++); };
  ASSERT_TRUE(isRight() && isRight());
  for (int thread = 0; thread < 3; ++thread)
    keepBusy([=] { std::thread([=] { EXPECT_TRUE(isRight()); }).join(); });
  checkChildren(40, [=] {
    // A new thread has none of the compiler's thread-local caches.
    bool result = false;
    std::thread([&] { result = isRight(); }).join();
    return result && isRight();
  });
}

TEST_F(ForkTest, WhileAThreadChangesTheOptions) {
  keepBusy([] {
    setOptions(getOptions());
    EXPECT_TRUE(sumIsRight(8));
  });
  checkChildren(8, [] { return sumIsRight(8); });
}

} // namespace
} // namespace latten::test
