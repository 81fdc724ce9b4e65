//===- KernelCompilerTest.cpp - Making and freeing machine code -----------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"
#include "Workloads.h"

namespace latten::test {
namespace {

class KernelCompilerTest : public Fixture {
protected:
  static Tensor input(float value) {
    return fromBytes(std::as_bytes(std::span(&value, 1)), {1}, Float32);
  }
};

TEST_F(KernelCompilerTest, ThreadsThatCompileChangeNoResultAndDoNotRemain) {
  auto run = [&](int numThreads) {
    setOption(&Options::numThreads, numThreads);
    int64_t threadsBefore = measureFootprint().numThreads;
    std::vector<Tensor> results;
    for (int64_t number = 0; number < 24; ++number)
      results.push_back(
          sin(bench::recordDistinctProgram(input(1e20F), number)));
    EXPECT_EQ(growthOf(&Stats::kernels_compiled, [&] { materialize(results); }),
              24);
    EXPECT_LE(measureFootprint().numThreads, threadsBefore);
    return bytesOf(concat(results));
  };
  EXPECT_EQ(run(1), run(6));
}

TEST_F(KernelCompilerTest, EvictionFreesMachineCode) {
  setOption(&Options::verify, false);
  Tensor x = input(4);
  int64_t number = 0;
  auto runPrograms = [&](int64_t count) {
    EXPECT_EQ(growthOf(&Stats::kernels_compiled,
                       [&] {
                         for (int64_t done = 0; done < count; ++done)
                           materialize(
                               bench::recordDistinctProgram(x, number++));
                       }),
              count);
    return measureFootprint();
  };
  // The cache keeps 1,024 plans, and the MLIR context is new every 256.
  Footprint empty = measureFootprint();
  Footprint full = runPrograms(1024 + 128);
  Footprint later = runPrograms(512);
  EXPECT_GT(full.codeBytes, empty.codeBytes);
  EXPECT_EQ(later.codeBytes, full.codeBytes);
  EXPECT_LE(later.numThreads, full.numThreads + 1);
  EXPECT_LT(later.numMappings, empty.numMappings + 100);
  // Keeping the new plans would take half as much again.
  EXPECT_LT(later.heapBytes - full.heapBytes,
            (full.heapBytes - empty.heapBytes) / 10);

  setOption(&Options::verify, false);
  EXPECT_LE(measureFootprint().codeBytes, empty.codeBytes);
}

} // namespace
} // namespace latten::test
