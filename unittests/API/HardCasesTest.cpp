//===- HardCasesTest.cpp - Inputs that compilers have got wrong -----------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace latten::test {
namespace {

enum class Mode : uint8_t { Constants, Buffers, Eager };

/// Each case runs with inputs that the compiler can fold, with inputs that it
/// cannot see, and op by op.
class HardCasesTest : public Fixture, public testing::WithParamInterface<Mode> {
protected:
  void SetUp() override {
    setOption(&Options::eager, GetParam() == Mode::Eager);
  }

  static Tensor input(Tensor constant) {
    if (GetParam() != Mode::Constants)
      materialize(constant);
    return constant;
  }
  static Tensor vector(DType type, const std::vector<Scalar> &values) {
    std::vector<Tensor> parts;
    for (Scalar value : values)
      parts.push_back(full({1}, value, type));
    return input(concat(parts));
  }
  static Tensor f32(const std::vector<Scalar> &values) {
    return vector(Float32, values);
  }
  static Tensor i32(const std::vector<Scalar> &values) {
    return vector(Int32, values);
  }
};

std::string modeName(const testing::TestParamInfo<Mode> &info) {
  return std::array{"Constants", "Buffers", "Eager"}[info.index];
}

INSTANTIATE_TEST_SUITE_P(, HardCasesTest,
                         testing::Values(Mode::Constants, Mode::Buffers,
                                         Mode::Eager),
                         modeName);

TEST_P(HardCasesTest, UnsafeFolding) {
  EXPECT_TRUE(holds(f32({INFINITY, NAN, 3}) * 0, {NaN, NaN, 0}));
  EXPECT_TRUE(holds(1 / (f32({-0.0}) + input(zeros({1}))), {Inf}));
  EXPECT_TRUE(holds(1 / ceil(f32({-0.75})), {-Inf}));
  EXPECT_TRUE(holds(log(exp(f32({95}))), {Inf}));
  EXPECT_TRUE(holds(sqrt(square(f32({1e25}))), {Inf}));
  EXPECT_TRUE(holds(astype(astype(f32({2049}), Float16), Float32), {2048}));
  EXPECT_TRUE(
      holds(astype(astype(f32({2.75, -2.75}), Int32), Float32), {2, -2}));
}

TEST_P(HardCasesTest, ConstantsAndMath) {
  EXPECT_EQ(
      std::bit_cast<uint32_t>((input(ones({1})) * (1.0 / 7)).item<float>()),
      0x3E124925U);
  Tensor subnormal = f32({1e-41});
  EXPECT_TRUE(holds(subnormal > 0, {1}));
  EXPECT_NEAR(log(subnormal).item<float>(), -94.406, 1e-3);
  EXPECT_TRUE(holds(pow(f32({-1.5}), 3.0), {-3.375}));
  EXPECT_TRUE(holds(pow(f32({-1.5}), f32({3})), {-3.375}));
}

TEST_P(HardCasesTest, ReductionsOfNaN) {
  Tensor x = f32({2, 8, NAN, 9});
  EXPECT_TRUE(holds(argmax(x), {2}));
  EXPECT_TRUE(holds(max(x), {NaN}));
  for (int64_t length = 2; length <= 70; ++length)
    check(toText("length ", length),
          max(input(pad(full({length - 1}, NAN), {0}, {1}, 7))),
          {Float32, {}, {NaN}});
}

TEST_P(HardCasesTest, LongSums) {
  EXPECT_NEAR(sum(input(full({1 << 25}, 0.1))).item<double>(), 3355443.25,
              3355443.25 * 1e-6);
  EXPECT_TRUE(holds(mean(input(ones({1 << 25, 2})), 0), {1, 1}));
  EXPECT_TRUE(holds(sum(input(ones({30000}, Float16))), {30000}));
}

TEST_P(HardCasesTest, MaskedLanesStayOutOfReductions) {
  EXPECT_TRUE(holds(sum(1 / input(full({17}, 2.0))), {8.5}));
  EXPECT_TRUE(holds(max(input(full({37}, -5, Int8))), {-5}));
}

TEST_P(HardCasesTest, Integers) {
  Tensor a = i32({2'000'000'000});
  EXPECT_TRUE(holds(astype(a + a, Int64), {-294967296}));
  EXPECT_TRUE(holds(floorDivide(i32({82, -7}), i32({41, 2})), {2, -4}));
  EXPECT_TRUE(holds(i32({82, -7}) % i32({41, 2}), {0, 1}));
  EXPECT_TRUE(holds(floorDivide(vector(Int64, {INT64_MIN}), -1), {INT64_MIN}));
  EXPECT_TRUE(holds(i32({5}) % 0, {0}));
  EXPECT_TRUE(holds(i32({3}) << 32, {0}));
}

TEST_P(HardCasesTest, Empty) {
  // Leaves a used buffer of the right size with the allocator.
  EXPECT_TRUE(holds(input(ones({6})) * 7, {7, 7, 7, 7, 7, 7}));
  EXPECT_TRUE(holds(matmul(input(ones({2, 0})), input(ones({0, 3}))),
                    "float32[2, 3]", {0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(cumulativeSum(input(zeros({0}))), "float32[0]", {}));
  EXPECT_TRUE(holds(max(input(zeros({0, 3})), 1), "float32[0]", {}));
  EXPECT_TRUE(fails([] { argmax(input(zeros({0}))); }, Error::Kind::Value,
                    {"argmax", "float32[0]"}));
}

TEST_P(HardCasesTest, MoreThanTwoBillionElements) {
  Tensor x = input(zeros({(int64_t(1) << 31) + 8}, UInt8));
  x[-1] = 5;
  EXPECT_TRUE(holds(max(x + 1), {6}));
  if (GetParam() == Mode::Eager)
    GTEST_SKIP() << "op by op, the int64 positions inside argmax take 16 GB";
  EXPECT_TRUE(holds(argmax(x[Slice{3}]), {2147483652}));
}

TEST_P(HardCasesTest, EarlierWorkKeepsTheOldValue) {
  for (bool readBaseFirst : {false, true}) {
    Tensor x = i32({4, 5, 6});
    Tensor y = x * 2;
    x[0] = 100;
    if (readBaseFirst)
      materialize(x);
    EXPECT_TRUE(holds(y, {8, 10, 12}));
    EXPECT_TRUE(holds(x, {100, 5, 6}));
  }
}

TEST_P(HardCasesTest, OverlappingWrite) {
  Tensor x = i32({3, 5, 7, 9});
  x[Slice{1}] = x[Slice{{}, -1}];
  EXPECT_TRUE(holds(x, {3, 3, 5, 7}));

  x = input(arange(1'000'000, Int32));
  x[Slice{1}] = x[Slice{{}, -1}];
  check("shifted", x,
        Array::generate(Int32, {1'000'000}, [](const Sizes &index) {
          return Real(std::max<int64_t>(index[0] - 1, 0));
        }));
}

TEST_P(HardCasesTest, WriteThroughAMaterializedView) {
  Tensor x = input(zeros({4}));
  Tensor view = reshape(x, {2, 2});
  materialize({x, view});
  view[1, 0] = 7;
  EXPECT_TRUE(holds(x, {0, 0, 7, 0}));
}

TEST_P(HardCasesTest, ImportCopies) {
  std::vector<float> host(4096, 1);
  Tensor y = fromVector(host) + 1;
  host[0] = -9;
  EXPECT_TRUE(holds(y[0], {2}));
}

TEST_P(HardCasesTest, ReusedCode) {
  Tensor p = i32({10});
  Tensor q = i32({1});
  p += q;
  materialize(p);
  Tensor r = p + q;
  materialize(r);
  EXPECT_TRUE(holds(p, {11}));
  EXPECT_TRUE(holds(r, {12}));

  for (int s = 1; s <= 4; ++s)
    EXPECT_TRUE(holds(minimum(f32({10}) * s, s + 1), {s + 1.0L}));
}

TEST_P(HardCasesTest, Gradients) {
  Tensor x = f32({0}).requireGrad();
  EXPECT_EQ(grad(sum(pow(x, 2)), {x})[0].item<float>(), 0);
  x = f32({-200}).requireGrad();
  EXPECT_EQ(grad(sum(sigmoid(x)), {x})[0].item<float>(), 0);

  x = f32({3, 4}).requireGrad();
  Tensor y = x * x;
  materialize({y, detach(y)});
  EXPECT_TRUE(holds(grad(sum(y[Slice{{}, 1}]), {x})[0], {6, 0}));
}

TEST_P(HardCasesTest, RandomValueIsDrawnOnce) {
  Tensor r = input(random::uniform({64}));
  Tensor first = r + 0;
  materialize(first);
  Tensor second = r * 1;
  materialize(second);
  EXPECT_TRUE(holds(all(first == second), {1}));
}

void runOnSmallStack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
  pthread_t thread;
  auto start = [](void *function) -> void * {
    EXPECT_NO_THROW((*static_cast<decltype(body) *>(function))());
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_P(HardCasesTest, AMillionOpsInAChain) {
  auto readOneAndDropOne = [] {
    auto chain = [] {
      Tensor x = f32({0});
      for (int i = 0; i < 1'000'000; ++i)
        x = x + 1;
      return x;
    };
    EXPECT_TRUE(holds(chain(), {1'000'000}));
    chain();
  };
  readOneAndDropOne();
  runOnSmallStack(readOneAndDropOne);
}

TEST_P(HardCasesTest, ThousandsOfOperands) {
  std::vector<Tensor> parts;
  for (int64_t k = 0; k < 8000; ++k)
    parts.push_back(input(full({2}, k)));
  EXPECT_TRUE(holds(sum(stack(parts), 0), {31996000, 31996000}));
}

TEST_P(HardCasesTest, IndexOutOfRange) {
  Tensor x = input(ones({2, 100'000})) + 1;
  EXPECT_TRUE(fails([&] { materialize(take(x, i32({2}))); }, Error::Kind::Index,
                    {"take"}));
  EXPECT_TRUE(holds(sum(take(x, i32({1}))), {200'000}));
}

TEST_P(HardCasesTest, Fork) {
  if (getDefaultDevice().isCUDA())
    GTEST_SKIP() << "CUDA does not survive a fork";
  setOption(&Options::numThreads, 4);
  auto sumIsRight = [](int64_t size) {
    return sum(input(ones({size}))).item<int64_t>() == size;
  };
  ASSERT_TRUE(sumIsRight(1 << 22));
  std::fflush(nullptr);
  pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    // A child that waits for its parent's threads must not hang the suite.
    alarm(120);
    // The second size also makes it compile.
    // It runs the exit handlers, which must not wait for them either.
    std::exit(sumIsRight(1 << 22) && sumIsRight((1 << 22) + 3) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(sumIsRight(1 << 22));
}

} // namespace
} // namespace latten::test
