//===- CompileLogTest.cpp - Why a program was compiled --------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

class CompileLogTest : public Fixture {
protected:
  Tensor buffer(DType type, const Sizes &shape) {
    return sample(type, shape).tensor;
  }
  static std::string logOf(const Tensor &result) {
    testing::internal::CaptureStderr();
    materialize(result);
    return testing::internal::GetCapturedStderr();
  }
  static void expectReason(const Tensor &result, const std::string &reason) {
    std::string line = logOf(result);
    EXPECT_TRUE(line.starts_with("latten: ") &&
                line.ends_with(": " + reason + "\n"))
        << line;
  }
};

TEST_F(CompileLogTest, NamesWhatDiffers) {
  Tensor x = buffer(Float32, {4, 9});
  Tensor y = buffer(Float32, {4, 10});
  Tensor z = buffer(Float64, {4, 10});
  EXPECT_EQ(logOf(exp(x)), "");
  setOption(&Options::logCompiles, true);
  auto expectSum = [&](const Tensor &input, UnaryFunction *op, int64_t axis,
                       const std::string &reason) {
    Tensor result = sum(op(input), axis);
    expectReason(result, reason);
  };
  expectSum(x, exp, 1, "it is the first");
  expectSum(y, exp, 1, "input 0 is float32[4, 10], and was float32[4, 9]");
  expectSum(z, exp, 1, "input 0 is float64[4, 10], and was float32[4, 10]");
  expectSum(z, tanh, 1, "op 0 is tanh, and was exp");
  expectSum(z, tanh, 0, "'axes' of op 1 (sum) is [0], and was [1]");
  Tensor again = sum(tanh(z), 0);
  EXPECT_EQ(logOf(again), "");

  expectReason(-x[Slice{0, 2}], "op 0 is slice, and was exp");
  expectReason(-x[Slice{1, 3}],
               "the offset of op 0 (slice) has changed, and is "
               "an argument from now on");
}

} // namespace
} // namespace latten::test
