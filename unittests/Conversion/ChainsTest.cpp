//===- ChainsTest.cpp - Stencils that run a block of rows at a time -------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

class ChainsTest : public Fixture {
protected:
  using Step = std::function<Tensor(const Tensor &, const Tensor &)>;

  /// Compares `count` steps as one program with one program for each. A step
  /// gets the last two values. Gives the most memory that the first took, as a
  /// multiple of the input's.
  static double run(const Shape &shape, int count, const Step &step) {
    Tensor start = random::integers(-99, 99, shape, Int32);
    materialize(start);
    auto iterate = [&](bool storesEach) {
      Tensor last = start;
      Tensor earlier = start;
      for (int number = 0; number < count; ++number) {
        earlier = std::exchange(last, step(last, earlier));
        if (storesEach)
          materialize(last);
      }
      return last;
    };
    Tensor result = iterate(/*storesEach=*/false);
    resetPeakBytes();
    int64_t before = stats().bytes_in_use;
    materialize(result);
    auto bytes = static_cast<double>(stats().peak_bytes_in_use - before);
    EXPECT_TRUE(all(result == iterate(/*storesEach=*/true)).item<bool>());
    return bytes / static_cast<double>(start.desc().numBytes());
  }
};

constexpr Slice Inner{1, -1}, Before{0, -2}, After{2}, All;

Tensor cross(const Tensor &u, const Tensor &) {
  return u[Inner, Inner] * 3 + u[Before, Inner] - u[After, Inner] +
         u[Inner, Before] * 5 + u[Inner, After];
}

TEST_F(ChainsTest, IntermediatesTakeNoMemory) {
  if (!getDefaultDevice().isCPU())
    GTEST_SKIP() << "only a CPU runs chains";
  setOption(&Options::numThreads, 2);
  for (int64_t rows : {4001, 4100, 4333})
    EXPECT_LT(run({rows, rows / 8}, 5, cross), 1.5);
}

TEST_F(ChainsTest, OtherShapesOfStencil) {
  if (!getDefaultDevice().isCPU())
    GTEST_SKIP() << "only a CPU runs chains";
  run({2'000'003}, 20, [](const Tensor &u, const Tensor &) {
    return u[Before] * 3 + u[Inner] - u[After] * 7 + u[Inner] * u[After];
  });
  run({3000, 701}, 4, [](const Tensor &u, const Tensor &) {
    return u[Before, All] * 3 + u[Inner, All] * u[After, All] - u[After, All];
  });
  run({2000, 33, 31}, 3, [](const Tensor &u, const Tensor &) {
    return cross(u, u)[Ellipsis, Inner] +
           u[Inner, Inner, Before] * u[Inner, Inner, After];
  });
  // Each step also reads the one before last, or reads its input backward.
  run({3000, 700}, 5, [](const Tensor &u, const Tensor &earlier) {
    return cross(u, u) -
           earlier[Slice{0, u.size(0) - 2}, Slice{0, u.size(1) - 2}];
  });
  run({3000, 700}, 3, [](const Tensor &u, const Tensor &) {
    return cross(u, u) + flip(u, 0)[Inner, Inner];
  });
  run({9000, 700}, 2, [](const Tensor &u, const Tensor &) {
    return cross(u, u)[Slice{{}, {}, 2}];
  });
}

} // namespace
} // namespace latten::test
