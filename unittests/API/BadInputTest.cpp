//===- BadInputTest.cpp - Bad arguments throw at the call -----------------===//

#include "Harness/Fixture.h"

#include <cmath>

namespace latten::test {
namespace {

/// `call` must throw an error of `kind` that mentions each further argument.
#define EXPECT_FAILS(call, kind, ...)                                          \
  EXPECT_TRUE(fails([&] { call; }, Error::Kind::kind, {__VA_ARGS__})) << #call

class BadInputTest : public Fixture {
protected:
  void TearDown() override {
    EXPECT_EQ(stats().programs_run, programsBefore) << "a bad call ran work";
    EXPECT_TRUE(holds(sum(matrix + 1), {12})) << "the library is broken";
    Fixture::TearDown();
  }

  const Tensor matrix = ones({2, 3});
  const Tensor vector = ones({4});
  const Tensor integers = zeros({2, 3}, Int32);
  const Tensor flags = zeros({2, 3}, Bool);
  const Tensor rankEight = ones(Shape::filled(8, 1));
  const Tensor largest = ones({MaxElements});
  const std::string ofMatrix = "float32[2, 3]";
  const std::string ofVector = "float32[4]";
  int64_t programsBefore = stats().programs_run;
};

TEST_F(BadInputTest, EveryFunctionNamesItselfAndItsOperands) {
  for (const Function &fn : allFunctions()) {
    std::string name(fn.name);
    SCOPED_TRACE(name);
    if (fn.unary) {
      EXPECT_FAILS(fn.unary(Tensor()), Value, "undefined");
    } else {
      EXPECT_FAILS(fn.binary(integers, Tensor()), Value, "undefined");
      EXPECT_FAILS(fn.binary(integers, zeros({4}, Int8)), Value, name,
                   "int32[2, 3]", "int8[4]");
      EXPECT_FAILS(fn.binary(1, 2), Type, name);
    }
    auto apply = [&](const Tensor &x) {
      return fn.unary ? fn.unary(x) : fn.binary(x, x);
    };
    if (!fn.accepts(Float32))
      EXPECT_FAILS(apply(matrix), Type, name, ofMatrix);
    if (!fn.accepts(Bool) && fn.domain != Domain::Floats)
      EXPECT_FAILS(apply(flags), Type, name, "bool[2, 3]");
  }
}

TEST_F(BadInputTest, Pointwise) {
  EXPECT_FAILS(zeros({}, Int64) + zeros({}, UInt64), Type, "add", "int64[]",
               "uint64[]");
  EXPECT_FAILS(zeros({2}, Int8) + 300, Value, "300", "int8");
  EXPECT_FAILS(zeros({2}, UInt8) * -1, Value, "-1", "uint8");
  EXPECT_FAILS(where(matrix, 1, 2), Type, "where", ofMatrix);
  EXPECT_FAILS(where(flags, vector, 2), Value, "where", "bool[2, 3]", ofVector);
  EXPECT_FAILS(clip(matrix, vector), Value, "clip", ofMatrix, ofVector);
  EXPECT_FAILS(integers += 0.5, Type, "int32[2, 3]");
  EXPECT_FAILS(matrix[0] += matrix, Value, "float32[3]", ofMatrix);
}

TEST_F(BadInputTest, Creation) {
  EXPECT_FAILS(zeros({2, -3}), Value, "zeros", "-3");
  EXPECT_FAILS(ones({1LL << 32, 1LL << 32}), Value, "ones", "4294967296");
  EXPECT_FAILS(full({1}, 256, UInt8), Value, "256", "uint8");
  EXPECT_FAILS(arange(0, 5, 0), Value, "arange", "step");
  EXPECT_FAILS(arange(NAN), Value, "arange");
  EXPECT_FAILS(arange(1e300), Value, "arange");
  EXPECT_FAILS(arange(INT64_MIN, INT64_MAX), Value, "arange");
  EXPECT_FAILS(linspace(0, 1, -1), Value, "linspace", "-1");
  EXPECT_FAILS(eye(-1), Value, "eye", "-1");
  EXPECT_FAILS(fromVector<float>({1, 2, 3}, Shape{2, 2}), Value, "[2, 2]");
  EXPECT_FAILS(fromVector<float>({1}, Shape{-1, -1}), Value, "[-1, -1]");
  EXPECT_FAILS(random::uniform({-1}), Value, "uniform", "-1");
  EXPECT_FAILS(random::normal({1}, Int32), Type, "normal", "int32");
  EXPECT_FAILS(random::integers(3, 3, {1}), Value, "integers");
  EXPECT_FAILS(random::integers(0, 300, {1}, Int8), Value, "integers", "int8");
  EXPECT_FAILS(random::integers(0, 3, {1}, Float32), Type, "integers");
}

TEST_F(BadInputTest, RankNine) {
  EXPECT_FAILS(zeros({1, 1, 1, 1, 1, 1, 1, 1, 1}), Value, "8");
  EXPECT_FAILS(expandDims(rankEight), Value, "8");
  EXPECT_FAILS(rankEight[NewAxis], Value, "8");
  EXPECT_FAILS(stack({rankEight, rankEight}), Value, "8");
  EXPECT_FAILS(take(rankEight, integers), Value, "8");
}

TEST_F(BadInputTest, TooManyElements) {
  EXPECT_FAILS(concat({largest, vector}), Value, "concat");
  EXPECT_FAILS(largest + ones({2, 1}), Value, "add");
  EXPECT_FAILS(matmul(expandDims(largest, 1), expandDims(largest)), Value,
               "matmul");
  EXPECT_FAILS(pad(vector, {INT64_MAX}, {INT64_MAX}), Value, "pad");
  EXPECT_FAILS(reshape(matrix, {1LL << 32, 1LL << 32, -1}), Value, "reshape");
  EXPECT_FAILS(splitByRef(vector, {INT64_MAX, INT64_MAX, 6}), Value, "split");
  EXPECT_FAILS(splitByRef(vector, {INT64_MAX, INT64_MAX, -1}), Value, "split");
}

TEST_F(BadInputTest, Views) {
  EXPECT_FAILS(reshape(matrix, {4}), Value, "reshape", ofMatrix, "[4]");
  EXPECT_FAILS(reshape(matrix, {4, -1}), Value, "reshape", ofMatrix);
  EXPECT_FAILS(reshape(matrix, {-1, -1}), Value, "reshape", ofMatrix);
  EXPECT_FAILS(reshape(matrix, {-2, -3}), Value, "reshape", ofMatrix);
  EXPECT_FAILS(reshape(zeros({0}), {0, -1}), Value, "reshape", "float32[0]");
  EXPECT_FAILS(permuteDims(matrix, {0}), Value, "permute", ofMatrix);
  EXPECT_FAILS(permuteDims(matrix, {1, -1}), Value, "permute", ofMatrix);
  EXPECT_FAILS(transpose(vector), Value, "transpose", ofVector);
  EXPECT_FAILS(squeeze(matrix, 0), Value, "squeeze", ofMatrix);
  EXPECT_FAILS(broadcastTo(matrix, {3}), Value, "broadcast", ofMatrix, "[3]");
  EXPECT_FAILS(splitByRef(vector, {1, 2}), Value, "split", ofVector);
  EXPECT_FAILS(splitByRef(vector, {-1, -1}), Value, "split", ofVector);
  EXPECT_FAILS(splitByRef(vector, {5, -1}), Value, "split", ofVector);
  for (int count : {3, 0, -2})
    EXPECT_FAILS(splitByRef(vector, count), Value, "split", ofVector);
}

TEST_F(BadInputTest, Brackets) {
  for (int64_t position : Sizes{2, -3, INT64_MAX, INT64_MIN})
    EXPECT_FAILS(matrix[position], Index, ofMatrix, toText(position));
  EXPECT_FAILS((matrix[0, 0, 0]), Index, ofMatrix);
  EXPECT_FAILS((matrix[Ellipsis, Ellipsis]), Index, ofMatrix);
  EXPECT_FAILS((matrix[Slice{0, 1, 0}]), Value, ofMatrix, "step");
}

TEST_F(BadInputTest, Axes) {
  for (int64_t axis : Sizes{3, -4, INT64_MAX, INT64_MIN}) {
    std::string which = toText(axis);
    for (const Reduction &op : allReductions())
      EXPECT_FAILS(op.record(matrix, axis, false), Value, std::string(op.name),
                   ofMatrix, which);
    EXPECT_FAILS(matrix.size(axis), Value, which);
    EXPECT_FAILS(transpose(matrix, 0, axis), Value, "transpose", which);
    EXPECT_FAILS(expandDims(matrix, axis), Value, "expandDims", which);
    EXPECT_FAILS(squeeze(matrix, axis), Value, "squeeze", which);
    EXPECT_FAILS(flip(matrix, axis), Value, "flip", which);
    EXPECT_FAILS(splitByRef(matrix, 1, axis), Value, "split", which);
    EXPECT_FAILS(concat({matrix, matrix}, axis), Value, "concat", which);
    EXPECT_FAILS(stack({matrix, matrix}, axis), Value, "stack", which);
    EXPECT_FAILS(cumulativeSum(matrix, axis), Value, "cumulativeSum", which);
    EXPECT_FAILS(take(matrix, integers, axis), Value, "take", which);
    EXPECT_FAILS(gather(matrix, axis, integers), Value, "gather", which);
    EXPECT_FAILS(scatter(matrix, axis, integers, 1), Value, "scatter", which);
    EXPECT_FAILS(nn::softmax(matrix, axis), Value, "softmax", which);
  }
}

TEST_F(BadInputTest, Reductions) {
  for (const Reduction &op : allReductions()) {
    std::string name(op.name);
    EXPECT_FAILS(op.record(matrix, {1, -1}, false), Value, name, ofMatrix);
    if (!op.takesEmpty)
      EXPECT_FAILS(op.record(zeros({3, 0}), 1, false), Value, name,
                   "float32[3, 0]");
  }
  EXPECT_FAILS(cumulativeSum(matrix), Value, "cumulativeSum", ofMatrix);
  EXPECT_FAILS(matmul(matrix, matrix), Value, "matmul", ofMatrix);
  EXPECT_FAILS(matmul(matrix, vector), Value, "matmul", ofMatrix, ofVector);
  EXPECT_FAILS(matmul(vector, ones({})), Value, "matmul", "float32[]");
  EXPECT_FAILS(matmul(ones({2, 1, 1}), ones({3, 1, 1})), Value, "matmul",
               "float32[2, 1, 1]", "float32[3, 1, 1]");
  EXPECT_FAILS(matmul(flags, transpose(flags)), Type, "matmul", "bool[2, 3]");
}

TEST_F(BadInputTest, AssemblingAndIndexing) {
  EXPECT_FAILS(concat({}), Value, "concat");
  EXPECT_FAILS(stack({}), Value, "stack");
  EXPECT_FAILS(concat({matrix, vector}), Value, "concat", ofMatrix, ofVector);
  EXPECT_FAILS(concat({ones({}), ones({})}), Value, "concat", "float32[]");
  EXPECT_FAILS(stack({vector, ones({5})}), Value, "stack", ofVector, "[5]");
  EXPECT_FAILS(pad(matrix, {1}, {1}), Value, "pad", ofMatrix);
  EXPECT_FAILS(pad(vector, {-1}, {2}), Value, "pad", ofVector);
  EXPECT_FAILS(tril(vector), Value, "tril", ofVector);
  EXPECT_FAILS(take(matrix, vector), Type, "take", ofVector);
  EXPECT_FAILS(take(matrix, flags), Type, "take", "bool[2, 3]");
  EXPECT_FAILS(take(zeros({0}), integers), Index, "take", "float32[0]");
  EXPECT_FAILS(gather(vector, 0, integers), Value, "gather", ofVector);
  EXPECT_FAILS(gather(ones({3, 3}), 1, integers), Value, "gather",
               "int32[2, 3]");
  EXPECT_FAILS(scatter(matrix, 0, integers, vector), Value, "scatter",
               ofVector);
  EXPECT_FAILS(scatterAdd(flags, 0, integers, true), Type, "scatter", "bool");
}

TEST_F(BadInputTest, NeuralNetworks) {
  Tensor image = ones({1, 4, 5, 5});
  Tensor filters = ones({2, 4, 3, 3});
  EXPECT_FAILS(nn::layerNorm(matrix, vector), Value, "layerNorm", ofVector);
  EXPECT_FAILS(nn::crossEntropy(matrix, integers), Value, "crossEntropy");
  EXPECT_FAILS(nn::crossEntropy(matrix, ones({2})), Type, "crossEntropy");
  EXPECT_FAILS(nn::attention(matrix, ones({2, 4}), matrix), Value, "attention");
  EXPECT_FAILS(nn::conv2d(matrix, filters), Value, "conv2d", ofMatrix);
  EXPECT_FAILS(nn::conv2d(image, filters, vector), Value, "conv2d", ofVector);
  for (nn::Conv2dOptions options :
       std::initializer_list<nn::Conv2dOptions>{{.stride = 0},
                                                {.padding = -1},
                                                {.padding = INT64_MAX},
                                                {.dilation = 0},
                                                {.dilation = 3},
                                                {.dilation = INT64_MAX},
                                                {.groups = 0},
                                                {.groups = 2}})
    EXPECT_FAILS(nn::conv2d(image, filters, {}, options), Value, "conv2d");
}

TEST_F(BadInputTest, UndefinedTensors) {
  Tensor none;
  EXPECT_FALSE(none.defined());
  EXPECT_FAILS(none.shape(), Value, "undefined");
  EXPECT_FAILS(none.item<float>(), Value, "undefined");
  EXPECT_FAILS(none[0], Value, "undefined");
  EXPECT_FAILS(none.assign(1), Value, "undefined");
  EXPECT_FAILS(matrix.assign(none), Value, "undefined");
  EXPECT_FAILS(sum(none), Value, "undefined");
  EXPECT_FAILS(concat({matrix, none}), Value, "undefined");
  EXPECT_FAILS(materialize({matrix, none}), Value, "undefined");
  EXPECT_FAILS(toMLIR({none}), Value, "undefined");
}

TEST_F(BadInputTest, ItemNeedsOneElement) {
  EXPECT_FAILS(matrix.item<float>(), Value, ofMatrix);
  EXPECT_FAILS(zeros({0}).item<float>(), Value, "float32[0]");
}

TEST_F(BadInputTest, Options) {
  Options before = getOptions();
  EXPECT_FAILS(setOption(&Options::numThreads, -1), Value, "-1");
  EXPECT_FAILS(setOption(&Options::cpu, "z80"), Value, "z80");
  EXPECT_FAILS(setOption(&Options::skippedPasses, "no-such-pass"), Value,
               "no-such-pass");
  EXPECT_EQ(getOptions().numThreads, before.numThreads);
  EXPECT_EQ(getOptions().cpu, before.cpu);
}

} // namespace
} // namespace latten::test
