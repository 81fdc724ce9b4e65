//===- SimulatorTest.cpp - The simulator, on kernels written for it -------===//

#include "Simulator.h"
#include "Fault.h"

#include <gtest/gtest.h>

namespace latten::sim {
namespace {

using namespace cuda;

#define EXPECT_OK(call) EXPECT_EQ(call, Result::Success)

class SimulatorTest : public testing::Test {
protected:
  static constexpr unsigned Threads = 64;
  static constexpr size_t Bytes = Threads * sizeof(int);

  /// Faults stick, so each test takes a device of its own.
  void SetUp() override {
    static int device = 0;
    setenv("LATTEN_SIM_DEVICES", "100", /*overwrite=*/1);
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device++));
    EXPECT_OK(cuCtxPushCurrent_v2(context));
    EXPECT_OK(cuStreamCreate(&stream, StreamNonBlocking));
    EXPECT_OK(cuMemAllocAsync(&buffer, Bytes, stream));
  }
  void TearDown() override { EXPECT_OK(cuCtxPopCurrent_v2(nullptr)); }

  /// `body` sees the thread's number `%t`, its element `%out` of the buffer,
  /// and its element `%slot` of `@shared`.
  Function load(const std::string &body) {
    std::istringstream lines(R"(
      @shared = internal addrspace(3) global [64 x i32] undef, align 16
      define ptx_kernel void @kernel(ptr addrspace(1) %buffer) {
        %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %out = getelementptr i32, ptr addrspace(1) %buffer, i32 %t
        %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %t
      )" + body + "\nret void }");
    std::string ptx = ".target sm_80\n";
    for (std::string line; std::getline(lines, line);)
      ptx += "//llvm " + line + '\n';
    cuda::Module module = nullptr;
    Function function = nullptr;
    EXPECT_OK(cuModuleLoadDataEx(&module, ptx.c_str(), 0, nullptr, nullptr));
    if (!module)
      throw std::runtime_error("the kernel does not load");
    EXPECT_OK(cuModuleGetFunction(&function, module, "kernel"));
    return function;
  }
  Result launch(Function function, unsigned threads = Threads) {
    void *parameters[] = {&buffer};
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream,
                          parameters, nullptr);
  }
  std::vector<int> read() {
    std::vector<int> values(Threads);
    EXPECT_OK(cuMemcpyDtoHAsync_v2(values.data(), buffer, Bytes, stream));
    EXPECT_OK(cuStreamSynchronize(stream));
    return values;
  }

  /// The `%result` of `body` must be `expected(thread)`.
  void expectResults(const std::string &body, int (*expected)(int)) {
    EXPECT_OK(
        launch(load(body + "\nstore i32 %result, ptr addrspace(1) %out")));
    std::vector<int> values = read();
    for (int thread = 0; thread < int(Threads); ++thread)
      EXPECT_EQ(values[thread], expected(thread)) << "thread " << thread;
  }
  /// The fault appears at the next wait, and then at every call.
  void expectFault(const std::string &body, Status status, const char *words) {
    EXPECT_OK(launch(load(body)));
    EXPECT_EQ(cuStreamSynchronize(stream), Result(status));
    const char *text = "";
    EXPECT_OK(cuGetErrorString(Result(status), &text));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text);
    EXPECT_EQ(cuMemAllocAsync(&buffer, Bytes, stream), Result(status));
  }

  Context context = nullptr;
  cuda::Stream stream = nullptr;
  Address buffer = 0;
};

const std::string Publish = "store i32 %t, ptr addrspace(3) %slot\n";
const std::string Barrier =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
const std::string ReadOpposite = R"(
  %other = xor i32 %t, 63
  %place = getelementptr i32, ptr addrspace(3) @shared, i32 %other
  %result = load i32, ptr addrspace(3) %place
)";

std::string shuffle(const char *mode, int lane, int limits) {
  return toText("%result = call i32 @llvm.nvvm.shfl.sync.", mode,
                ".i32(i32 -1, i32 %t, i32 ", lane, ", i32 ", limits, ")\n");
}

std::string ifBelow(int threads, const std::string &body) {
  return toText("%is = icmp ult i32 %t, ", threads,
                "\nbr i1 %is, label %then, label %end\nthen:\n", body,
                "br label %end\nend:");
}

//===----------------------------------------------------------------------===//
// What kernels compute
//===----------------------------------------------------------------------===//

TEST_F(SimulatorTest, BarrierOrdersSharedMemory) {
  expectResults(Publish + Barrier + ReadOpposite, [](int t) { return 63 - t; });
}

TEST_F(SimulatorTest, Shuffles) {
  expectResults(shuffle("bfly", 5, 31), [](int t) { return t ^ 5; });
  expectResults(shuffle("up", 3, 0),
                [](int t) { return t % 32 < 3 ? t : t - 3; });
  expectResults(shuffle("down", 3, 31),
                [](int t) { return t % 32 > 28 ? t : t + 3; });
  // In segments of eight lanes.
  expectResults(shuffle("idx", 2, 24 << 8 | 31),
                [](int t) { return t / 8 * 8 + 2; });
}

TEST_F(SimulatorTest, LoadsMatrices) {
  // Each 16-bit element holds its position.
  auto body = [](const char *transposed) {
    return toText(R"(
      %twice = mul i32 %t, 131074
      %pair = add i32 %twice, 65536
      store i32 %pair, ptr addrspace(3) %slot
      )",
                  Barrier, R"(
      %line = and i32 %t, 15
      %row = getelementptr [8 x i16], ptr addrspace(3) @shared, i32 %line
      %both = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2)",
                  transposed, R"(.b16.p3(ptr addrspace(3) %row)
      %result = extractvalue {i32, i32} %both, 1)");
  };
  expectResults(body(""), [](int t) {
    int first = 64 + t % 32 * 2;
    return first | (first + 1) << 16;
  });
  expectResults(body(".trans"), [](int t) {
    int first = 64 + t % 4 * 16 + t % 32 / 4;
    return first | (first + 8) << 16;
  });
}

TEST_F(SimulatorTest, MaskedLanesAreNotAccessed) {
  expectResults(R"(
    store i32 %t, ptr addrspace(1) %out
    %pair = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) align 4
        %out, <2 x i1> <i1 true, i1 false>, <2 x i32> splat (i32 100))
    %result = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %pair))",
                [](int t) { return t + 100; });
}

TEST_F(SimulatorTest, FreshMemoryIsPoison) {
  EXPECT_EQ(read(), std::vector(Threads, -1));
  expectResults("%result = load i32, ptr addrspace(3) %slot",
                [](int) { return -1; });
}

TEST_F(SimulatorTest, ThreadsRunInBothOrders) {
  Function racy = load("store i32 %t, ptr addrspace(1) %buffer");
  EXPECT_OK(launch(racy));
  EXPECT_EQ(read()[0], 0);
  EXPECT_OK(launch(racy));
  EXPECT_EQ(read()[0], 63);
}

//===----------------------------------------------------------------------===//
// Faults in kernels
//===----------------------------------------------------------------------===//

TEST_F(SimulatorTest, ReadThatRacesWithAWrite) {
  expectFault(Publish + ReadOpposite, Status::LaunchFailed, "race");
}

TEST_F(SimulatorTest, WriteThatRacesWithARead) {
  expectFault(Publish + Barrier + ReadOpposite + Publish, Status::LaunchFailed,
              "race");
}

TEST_F(SimulatorTest, DivergentBarrier) {
  expectFault(ifBelow(32, Barrier), Status::IllegalInstruction, "divergence");
}

TEST_F(SimulatorTest, DivergentShuffle) {
  expectFault(ifBelow(16, shuffle("bfly", 1, 31)), Status::IllegalInstruction,
              "divergence");
}

TEST_F(SimulatorTest, GlobalOverrun) {
  expectFault("store i64 0, ptr addrspace(1) %out, align 4",
              Status::IllegalAddress, "offset 252 of a buffer of 256 bytes");
}

TEST_F(SimulatorTest, SharedOverrun) {
  expectFault("load i64, ptr addrspace(3) %slot, align 4",
              Status::IllegalAddress, "offset 252 of a shared variable");
}

TEST_F(SimulatorTest, Misalignment) {
  expectFault("load i32, ptr addrspace(1) %out, align 16",
              Status::MisalignedAddress, "misaligned");
}

TEST_F(SimulatorTest, UseAfterFree) {
  EXPECT_OK(cuMemFreeAsync(buffer, stream));
  EXPECT_EQ(cuMemFreeAsync(buffer, stream), Result(Status::InvalidValue));
  expectFault("load i32, ptr addrspace(1) %out", Status::IllegalAddress,
              "freed buffer");
}

//===----------------------------------------------------------------------===//
// The driver's rules
//===----------------------------------------------------------------------===//

TEST_F(SimulatorTest, WorkWaitsForASynchronization) {
  int value = 0;
  EXPECT_OK(cuMemcpyDtoHAsync_v2(&value, buffer, sizeof(value), stream));
  EXPECT_OK(cuMemFreeAsync(buffer, stream));
  EXPECT_EQ(value, 0);
  EXPECT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(value, -1);
}

TEST_F(SimulatorTest, NeedsACurrentContext) {
  EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
  EXPECT_EQ(cuStreamSynchronize(stream), Result(Status::InvalidContext));
  EXPECT_OK(cuCtxPushCurrent_v2(context));
}

TEST_F(SimulatorTest, LaunchLimits) {
  Function empty = load("");
  EXPECT_OK(launch(empty, 1024));
  EXPECT_EQ(launch(empty, 1025), Result(Status::InvalidValue));
  EXPECT_EQ(launch(empty, 0), Result(Status::InvalidValue));
}

TEST_F(SimulatorTest, CapturedWorkRunsOnlyWhenReplayed) {
  Function count =
      load("atomicrmw add ptr addrspace(1) %buffer, i32 1 monotonic");
  Graph graph = nullptr;
  GraphExec executable = nullptr;
  EXPECT_OK(cuStreamBeginCapture_v2(stream, CaptureMode::Relaxed));
  EXPECT_OK(launch(count));
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_EQ(read()[0], -1);
  EXPECT_OK(cuGraphLaunch(executable, stream));
  EXPECT_OK(cuGraphLaunch(executable, stream));
  EXPECT_OK(cuGraphExecDestroy(executable));
  EXPECT_EQ(read()[0], 127);
}

TEST_F(SimulatorTest, WaitingSpoilsACapture) {
  Graph graph = nullptr;
  EXPECT_OK(cuStreamBeginCapture_v2(stream, CaptureMode::Relaxed));
  EXPECT_EQ(cuStreamSynchronize(stream), Result(Status::CaptureUnsupported));
  EXPECT_EQ(cuStreamEndCapture(stream, &graph),
            Result(Status::CaptureInvalidated));
}

} // namespace
} // namespace latten::sim
