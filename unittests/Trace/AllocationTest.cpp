//===- AllocationTest.cpp - Few allocations, and failed ones --------------===//

#include "Harness/Fixture.h"

#include <malloc.h>
#include <thread>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static constexpr bool CanCount = false;
#else
static constexpr bool CanCount = true;
#define LATTEN_COUNTS_ALLOCATIONS
#endif

static constinit thread_local int64_t numAllocations = 0;
/// The allocations after this many fail.
static constinit thread_local int64_t mostAllocations = INT64_MAX;

#ifdef LATTEN_COUNTS_ALLOCATIONS
static bool admit() { return ++numAllocations <= mostAllocations; }

// NOLINTBEGIN(readability-identifier-naming): these are glibc's names.
extern "C" {
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) noexcept {
  return admit() ? __libc_malloc(bytes) : nullptr;
}
void *calloc(size_t count, size_t bytes) noexcept {
  return admit() ? __libc_calloc(count, bytes) : nullptr;
}
void *realloc(void *block, size_t bytes) noexcept {
  return admit() ? __libc_realloc(block, bytes) : nullptr;
}
void *aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return admit() ? __libc_memalign(alignment, bytes) : nullptr;
}
}
// NOLINTEND(readability-identifier-naming)
#endif

namespace latten::test {
namespace {

class AllocationTest : public Fixture {
protected:
  void SetUp() override {
    if (!CanCount)
      GTEST_SKIP() << "a sanitizer has replaced malloc";
    x = sample(Float32, {2, 4}).tensor;
    row = sample(Float32, {4}).tensor;
    materialize({x, row});
  }

  /// Over ten calls of `step`, once it has compiled all that it needs.
  template <typename Function>
  static int64_t countWhenWarm(Function step) {
    for (int call = 0; call < 5; ++call)
      step();
    int64_t before = numAllocations;
    for (int call = 0; call < 10; ++call)
      step();
    return numAllocations - before;
  }

  Tensor x, row;
};

TEST_F(AllocationTest, AreCountedInsideTheLibrary) {
  EXPECT_GE(countWhenWarm([&] { toMLIR({x + x}); }), 10);
}

TEST_F(AllocationTest, NoneForALongChain) {
  auto step = [&] {
    Tensor y = x;
    for (int op = 0; op < 1000; ++op)
      y = y + x;
    materialize(y);
  };
  EXPECT_EQ(countWhenWarm(step), 0);
}

TEST_F(AllocationTest, NoneForNumbersBroadcastsViewsAndWrites) {
  Tensor labels = upload(Int64, {1, 3}).tensor;
  double rate = 0;
  auto step = [&] {
    Tensor y = exp(x * (rate += 0.01)) + row;
    y = where(y > 1, y, 2) - sum(y, 1, /*keepDims=*/true);
    y[Slice{}, Slice{1, 3}] += transpose(x)[Slice{0, 2}];
    Tensor z = astype(matmul(y, reshape(x, {4, 2})), Float64);
    Tensor noisy = y + random::normal({4});
    Tensor loss = nn::crossEntropy(nn::layerNorm(y), labels);
    materialize({y, z, noisy, loss});
    (void)loss.item<float>();
  };
  EXPECT_EQ(countWhenWarm(step), 0);
}

TEST_F(AllocationTest, NoneForATrainingStep) {
  Tensor w = sample(Float32, {4, 4}).tensor.requireGrad();
  row.requireGrad();
  auto step = [&] {
    Tensor h = x;
    for (int layer = 0; layer < 8; ++layer)
      h = tanh(matmul(h, w) * 0.1 + row) + h[0];
    mean(square(h)).backward();
    NoGradScope noHistory;
    for (const Tensor &parameter : {w, row}) {
      parameter -= 0.01 * parameter.grad();
      parameter.clearGrad();
    }
    materialize({w, row});
  };
  EXPECT_EQ(countWhenWarm(step), 0);
}

TEST_F(AllocationTest, OnlyTheListOfResultsForACompiledCall) {
  CompiledFunction function = compile([&](const std::vector<Tensor> &in) {
    return std::vector{tanh(in[0] * 2 + row)};
  });
  std::vector<Tensor> arguments = {x};
  EXPECT_EQ(countWhenWarm([&] { materialize(function(arguments)); }), 10);
}

/// Runs `work` on a new thread, which has no blocks to reuse, and where only
/// the first `count` allocations succeed. False if it throws for that reason.
bool runWithAllocations(int64_t count, const std::function<void()> &work) {
  bool isDone = false;
  std::thread([&] {
    // The C library ends the process if it cannot set up a thread's variables.
    zeros({});
    mostAllocations = numAllocations + count;
    try {
      work();
      isDone = true;
    } catch (const Error &error) {
      mostAllocations = INT64_MAX;
      EXPECT_EQ(error.kind(), Error::Kind::Memory);
    } catch (const std::bad_alloc &) {
    }
    mostAllocations = INT64_MAX;
  }).join();
  return isDone;
}

TEST_F(AllocationTest, AFailureAtAnyPointLeavesEveryValue) {
  Twin start = sample(Float32, {40, 40});
  Twin doubled = function("add")(start, start);
  Twin total = reduction("sum")(matmul(doubled, doubled), {0});
  // The first round compiles, since LLVM cannot survive a failure.
  for (int64_t count = -1;; ++count) {
    // The program overwrites the old values of these.
    std::vector<Tensor> states;
    for (int number = 0; number < 20; ++number) {
      materialize(states.emplace_back(clone(start.tensor)));
      states.back() += states.back();
    }
    Tensor live = matmul(states[0], states[1]);
    std::vector<Tensor> all = states;
    all.push_back(sum(live, 0));
    bool isDone = runWithAllocations(count < 0 ? 1 << 30 : count,
                                     [&] { materialize(all); });
    materialize(all);
    for (const Tensor &state : states)
      ASSERT_TRUE(matches(state, doubled.array)) << count;
    ASSERT_TRUE(matches(all.back(), total.array)) << count;
    if (isDone && count >= 0) {
      EXPECT_GT(count, 5);
      break;
    }
  }
}

int64_t countHeapBytes() { return static_cast<int64_t>(mallinfo2().uordblks); }

TEST_F(AllocationTest, AThreadKeepsFewOfTheBlocksThatItFrees) {
  int64_t before = countHeapBytes();
  std::vector<Tensor> many;
  for (int op = 0; op < 200'000; ++op)
    many.push_back(x + 1);
  ASSERT_GT(countHeapBytes() - before, 64 << 20);
  std::vector<Tensor>().swap(many);
  EXPECT_LT(countHeapBytes() - before, 10 << 20);
}

TEST_F(AllocationTest, AThreadThatEndsKeepsNone) {
  int64_t before = countHeapBytes();
  for (int round = 0; round < 20; ++round) {
    std::vector<Tensor> many;
    for (int op = 0; op < 5000; ++op)
      many.push_back(x + 1);
    std::thread([&] { many.clear(); }).join();
  }
  EXPECT_LT(countHeapBytes() - before, 1 << 20);
}

} // namespace
} // namespace latten::test
