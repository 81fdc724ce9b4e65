//===- RuntimeTest.cpp - Latten on a driver that is made to fail ----------===//
//
// The driver is loaded once and its faults stick, so each test runs in a
// process of its own.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"
#include "Simulator.h"

#include <gtest/gtest-spi.h>

#include <regex>
#include <sys/wait.h>
#include <unistd.h>

namespace latten::test {
namespace {

void inNewProcess(const std::function<void()> &body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        // Only the child's standard error reaches the parent.
        testing::TestPartResultArray failures;
        {
          testing::ScopedFakeTestPartResultReporter reporter(&failures);
          body();
        }
        for (int i = 0; i < failures.size(); ++i)
          std::cerr << failures.GetTestPartResult(i);
        std::exit(failures.size() != 0);
      },
      testing::ExitedWithCode(0), "");
}

Tensor onGPU(const Tensor &tensor) {
  Tensor moved = tensor.to(Device::cuda(0));
  materialize(moved);
  return moved;
}

void expectCpuToWork() { EXPECT_TRUE(holds(sum(arange(5) * 2), {20})); }

//===----------------------------------------------------------------------===//
// Machines that cannot run the program
//===----------------------------------------------------------------------===//

void expectNoGPU(const char *setting, const char *value, const char *reason) {
  inNewProcess([=] {
    setenv(setting, value, /*overwrite=*/1);
    EXPECT_TRUE(fails([] { onGPU(ones({3})); }, Error::Kind::Value,
                      {"cuda:0", reason}));
    expectCpuToWork();
  });
}

TEST(RuntimeTest, NoDriver) {
  expectNoGPU("LATTEN_CUDA_DRIVER", "libno-such-driver.so", "no NVIDIA driver");
}

TEST(RuntimeTest, OldDriver) {
  expectNoGPU("LATTEN_SIM_DRIVER_VERSION", "11080", "CUDA 11.8");
}

TEST(RuntimeTest, NoDevice) {
  expectNoGPU("LATTEN_SIM_DEVICES", "0", "no GPU");
}

TEST(RuntimeTest, OldDevice) {
  expectNoGPU("LATTEN_SIM_CAPABILITY", "75", "sm_75");
}

TEST(RuntimeTest, NoMemory) {
  inNewProcess([] {
    setenv("LATTEN_SIM_MEMORY_MB", "1", /*overwrite=*/1);
    Tensor x = onGPU(arange(2));
    EXPECT_TRUE(fails([&] { materialize(broadcastTo(x, {1 << 20, 2}) + 1); },
                      Error::Kind::Memory, {"cuda:0"}));
    EXPECT_TRUE(holds(x + 1, {1, 2}));
    expectCpuToWork();
  });
}

//===----------------------------------------------------------------------===//
// What the runtime asks of the driver
//===----------------------------------------------------------------------===//

TEST(RuntimeTest, FreedMemoryGoesBackToThePool) {
  inNewProcess([] {
    // Room for four of the forty.
    setenv("LATTEN_SIM_MEMORY_MB", "1", /*overwrite=*/1);
    Tensor x = onGPU(zeros({60000}));
    int64_t before = stats().bytes_in_use;
    for (int i = 0; i < 40; ++i) {
      x = flip(x, 0) + 1;
      materialize(x);
    }
    EXPECT_EQ(stats().bytes_in_use, before);
    EXPECT_TRUE(holds(x[59999], {40}));
  });
}

TEST(RuntimeTest, RepeatedPlanBecomesAGraph) {
  inNewProcess([] {
    Tensor x = onGPU(arange(4));
    auto step = [&] { EXPECT_TRUE(holds(sum(cumulativeSum(x, 0)), {10})); };
    for (int i = 0; i < 5; ++i)
      step();
    sim::Counts before = sim::counts();
    step();
    EXPECT_EQ(sim::counts().graphLaunches, before.graphLaunches + 1);
    EXPECT_EQ(sim::counts().launches, before.launches);
  });
}

TEST(RuntimeTest, LargeProductsGoToTheLibraryIfThereIsOne) {
  for (bool isInstalled : {true, false})
    inNewProcess([=] {
      setenv("LATTEN_SIM_SKIP_KERNELS", "1", /*overwrite=*/1);
      if (!isInstalled)
        setenv("LATTEN_CUBLASLT", "libno-such-library.so", /*overwrite=*/1);
      for (int64_t size : {64, 1024}) {
        Tensor x = onGPU(ones({size, size}));
        materialize(matmul(x, x));
        EXPECT_EQ(sim::counts().libraryProducts, isInstalled && size == 1024);
      }
    });
}

TEST(RuntimeTest, ForkedChildFinishesItsCpuTensors) {
  inNewProcess([] {
    Tensor pending = onGPU(ones({3})) + 1;
    pid_t child = fork();
    if (child == 0) {
      Tensor own = ones({3}) + 2;
      _exit(!fails([] { barrier(); }, Error::Kind::Value, {"fork"}) ||
            !own.isMaterialized());
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

TEST(RuntimeTest, TwoDevices) {
  inNewProcess([] {
    setenv("LATTEN_SIM_DEVICES", "2", /*overwrite=*/1);
    Tensor first = onGPU(arange(3)) + 1, second = first.to(Device::cuda(1)) + 1;
    EXPECT_TRUE(holds(second, {2, 3, 4}));
    EXPECT_TRUE(fails([&] { first + second; }, Error::Kind::Value,
                      {"cuda:0", "cuda:1"}));
    EXPECT_TRUE(fails([&] { materialize(first.to(Device::cuda(2))); },
                      Error::Kind::Value, {"cuda:2"}));
  });
}

//===----------------------------------------------------------------------===//
// Generated kernels, broken on purpose
//===----------------------------------------------------------------------===//

/// `compute` works until each `pattern` in its IR becomes `replacement`.
void expectCaught(Tensor (*compute)(const Tensor &), const char *pattern,
                  const char *replacement, const char *diagnosis) {
  inNewProcess([=] {
    Tensor x = onGPU(ones({4, 4096}));
    EXPECT_NO_THROW(bytesOf(compute(x)));
    // This empties the caches.
    setOptions(getOptions());
    sim::setModuleEditor([=](std::string &ptx) {
      std::string edited =
          std::regex_replace(ptx, std::regex(pattern), replacement);
      EXPECT_NE(edited, ptx) << "the kernel has no " << pattern;
      ptx = edited;
    });
    // Nothing can run on the GPU afterwards.
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_TRUE(fails([&] { bytesOf(attempt ? x : compute(x)); },
                        Error::Kind::Internal, {diagnosis}));
    expectCpuToWork();
  });
}

constexpr const char *Barrier = "(tail )?call void @llvm.nvvm.barrier.*";

TEST(MutationTest, ReductionWithoutBarriers) {
  expectCaught([](const Tensor &x) { return sum(x, 1); }, Barrier, "", "race");
}

TEST(MutationTest, ProductWithoutBarriers) {
  expectCaught(
      [](const Tensor &x) {
        Tensor square = reshape(x, {128, 128});
        return matmul(square, square);
      },
      Barrier, "", "race");
}

TEST(MutationTest, StoreBeyondTheResult) {
  expectCaught([](const Tensor &x) { return x + 1; },
               R"((store .*, ptr addrspace\(1\)) %([\w.]+))",
               "%moved$2 = getelementptr i8, ptr addrspace(1) %$2, i64 16\n"
               "//llvm $1 %moved$2",
               "out of bounds");
}

} // namespace
} // namespace latten::test
