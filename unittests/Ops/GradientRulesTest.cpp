//===- GradientRulesTest.cpp - The gradient of every op -------------------===//
//
// Each case is compared with finite differences, to first and second order, and
// with what `--lazy-autodiff` makes of its IR.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <cmath>
#include <fstream>
#include <regex>

namespace latten::test {
namespace {

struct Case {
  const char *name;
  /// Takes three [3, 4] tensors of distinct numbers in (0.1, 0.9).
  Tensor (*function)(Tensor, Tensor, Tensor);
  /// The numbers that become arguments of its IR, in order. So each call with
  /// one must use the result of the call before.
  std::vector<Scalar> numbers = {};
};

/// Unlike a plain number, this adds no argument to the IR.
Tensor one() { return ones({}, Float64); }

/// [3, 3] indices below 4, with a repeat in each row.
Tensor places(const Tensor &x) {
  return stack({argmax(x, 1), argmin(x, 1), argmax(x, 1)}, 1);
}

constexpr Slice All, Reversed{{}, {}, -1};

#define CASE(name, body, ...)                                                  \
  {                                                                            \
    #name,                                                                     \
        []([[maybe_unused]] Tensor a, [[maybe_unused]] Tensor b,               \
           [[maybe_unused]] Tensor c) -> Tensor { return body; },              \
    {                                                                          \
      __VA_ARGS__                                                              \
    }                                                                          \
  }
#define UNARY(name) CASE(name, name(a - b))
#define POSITIVE(name) CASE(name, name(a))
#define BINARY(name) CASE(name, name(a - b, b - c))
/// A function of `x` after `statements` have written to it.
#define WRITE(name, ...)                                                       \
  {#name, [](Tensor a, [[maybe_unused]] Tensor b, Tensor c) -> Tensor {        \
     Tensor x = a * c;                                                         \
     Tensor before = x * x;                                                    \
     __VA_ARGS__;                                                              \
     return x * c + before;                                                    \
   }}

// clang-format off
const Case Cases[] = {
    UNARY(abs), UNARY(negative), UNARY(positive), UNARY(floor), UNARY(ceil),
    UNARY(trunc), UNARY(round), UNARY(sign), UNARY(exp), UNARY(expm1),
    UNARY(log1p), UNARY(erf), UNARY(sigmoid), UNARY(sin), UNARY(cos),
    UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh), UNARY(cosh),
    UNARY(tanh), UNARY(asinh), UNARY(atanh), UNARY(square), UNARY(clone),
    POSITIVE(log), POSITIVE(log2), POSITIVE(log10), POSITIVE(sqrt),
    POSITIVE(rsqrt), POSITIVE(reciprocal),
    BINARY(add), BINARY(subtract), BINARY(multiply), BINARY(floorDivide),
    BINARY(remainder), BINARY(maximum), BINARY(minimum), BINARY(atan2),
    BINARY(hypot), BINARY(copysign), BINARY(nextafter), BINARY(logaddexp),
    CASE(acosh, acosh(a + one())),
    CASE(divide, (a - b) / c),
    CASE(pow, pow(a, b - c)),
    CASE(powOfNumbers, pow(a - b, 3) + pow(2, pow(a, 2.5) * c), 2.5, 2.0),
    CASE(multiplyAdd, a * b + c),
    CASE(multiplySubtract, c - a * b),
    CASE(sameOperandTwice, a * a * a / (a + a)),
    CASE(broadcasting, (a * b[0] + c[All, Slice{0, 1}] * c[1, 1])),
    CASE(where, where(a < b, a * c, b[0])),
    CASE(clip, clip(a, b * b, c + b)),
    CASE(throughIntegers, astype(astype(a + b, Int32), Float64) * c),

    CASE(sum, sum(a, 0) * sum(b) + sum(sum(c, 1, true))),
    CASE(dot, sum(a * b, 1)),
    CASE(prod, prod(a - b, 1)),
    CASE(max, max(a, 0) * max(b)),
    CASE(min, min(a, 1, true) * b),
    CASE(mean, mean(a, 1)),
    CASE(var, var(a, 0, false, 1)),
    CASE(std, latten::std(a, 1)),
    CASE(logsumexp, logsumexp(a, 1)),
    CASE(cumulativeSum, cumulativeSum(a, 0) * cumulativeSum(b, 1)),
    CASE(cumulativeSumFromZero, cumulativeSum(a, 1, true), 0.0),
    CASE(matmul, matmul(a, transpose(b))),
    CASE(matmulOfVectors,
         matmul(a, b[0]) * matmul(b[1], c[0]) + matmul(c[1], transpose(a))),
    CASE(matmulOfBatches, matmul(reshape(a, {3, 1, 2, 2}),
                                 reshape(b, {2, 2, 3}))),

    CASE(slice, (a[Slice{1}, Slice{{}, {}, 2}])),
    CASE(rows, a[0] * a[2] + a[0]),
    CASE(overlappingSlices, (a[Slice{1}] * a[Slice{0, 2}] + a[1])),
    CASE(flip, flip(a) * a),
    CASE(permuteDims, permuteDims(reshape(a, {2, 3, 2}), {1, 2, 0})),
    CASE(reshapeThatCopies, reshape(transpose(a), {2, 6})),
    CASE(squeeze, squeeze(expandDims(a, 1))),
    CASE(broadcastTo, (broadcastTo(a[All, NewAxis], {2, 3, 2, 4}))),
    CASE(split, split(a, {1, -1, 1}, 1)[1] * split(b, 2, 1)[0]),
    CASE(concat, concat({a, b[Slice{0, 0}], c[Slice{1}], a})),
    CASE(stack, stack({a, b}, 1)),
    CASE(pad, pad(a, {1, 0}, {0, 2}, 0.5), 0.5),
    CASE(triangles, triu(tril(a) * b, -1), 0, -1),

    CASE(take, take(a, places(b), 1)),
    CASE(gather, gather(a, 1, places(b))),
    CASE(scatter, scatter(a, 1, places(b), c[All, Slice{1}])),
    CASE(scatterAdd, scatterAdd(a, 1, places(b), c[All, Slice{1}])),

    WRITE(writeRow, x[1] = b[0]),
    WRITE(writeAll, x.assign(b)),
    WRITE(writeConstant, x[All, 2] = one()),
    WRITE(writeBroadcast, x[Slice{1}] = b[0]),
    WRITE(writeOverlapping, x[Slice{1}] = x[Slice{0, 2}]),
    WRITE(writeReversed, x[Reversed, Reversed] *= x),
    WRITE(writeThroughViews,
          transpose(reshape(x, {2, 6}))[Slice{1, {}, 4}] += b[0, Slice{2}]),
    WRITE(writeToPiece, split(x, 2, 1)[1] /= split(b, 2, 1)[0]),
    WRITE(writeUnderAView, Tensor row = x[1]; x *= b; x = x * row),
    WRITE(writeIntoZeros, x = zeros({3, 4}, Float64); x[0] = b[1];
          x[2] = x[0] * a[0]),
    WRITE(scatterInPlace, scatterInPlace(x, 1, places(b), b[All, Slice{1}])),

    CASE(relu, nn::relu(a - b)),
    CASE(gelu, nn::gelu(a - b)),
    CASE(nnSigmoid, nn::sigmoid(a - b)),
    CASE(softmax, nn::softmax(a, 0) * nn::softmax(b)),
    CASE(logSoftmax, nn::logSoftmax(a)),
    CASE(layerNorm, nn::layerNorm(a, b[0], c[0]), 1e-5),
    CASE(crossEntropy, nn::crossEntropy(a, argmax(b, 1))),
    CASE(attention, nn::attention(a, b, c)),
    CASE(causalAttention, nn::attention(a, b, c, true)),
    CASE(conv2d,
         nn::conv2d(reshape(a, {1, 1, 3, 4}), reshape(b, {3, 1, 2, 2}),
                    c[All, 0], {.stride = 2, .padding = 1}),
         0.0),
    CASE(groupedConv2d,
         nn::conv2d(reshape(a, {1, 2, 2, 3}), reshape(b[0], {2, 1, 1, 2}), {},
                    {.dilation = 2, .groups = 2})),
};
// clang-format on

using Point = std::vector<double>;
using Function = std::function<Tensor(const Tensor &)>;
constexpr int64_t PointSize = 36;

Point getPoint() {
  Point point;
  for (int i = 1; i <= PointSize; ++i)
    point.push_back(0.1 + 0.8 * std::fmod(i * i * std::sqrt(2) + i / 7.0, 1));
  return point;
}

/// A number that depends on each element of `x` differently, and not linearly.
Tensor project(const Tensor &x) {
  Tensor phases = cumulativeSum(ones({x.numElements()}, Float64));
  return sum(sin(reshape(x, {-1}) + phases));
}

void expectNear(const Point &actual, const Point &expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_NEAR(actual[i], expected[i], tolerance * (1 + std::abs(expected[i])))
        << "at element " << i;
}

Point gradientOf(const Function &function) {
  Tensor x = fromVector(getPoint()).requireGrad();
  function(x).backward();
  return x.grad().toVector<double>();
}

/// A fourth-order formula, whose error is about 1e-10 with this step.
Point differencesOf(const Function &function) {
  constexpr double step = 1e-5;
  Point slopes;
  for (int64_t i = 0; i < PointSize; ++i) {
    auto rise = [&](double distance) {
      auto at = [&](double offset) {
        Point point = getPoint();
        point[i] += offset;
        return function(fromVector(point).requireGrad()).item<double>();
      };
      return at(distance) - at(-distance);
    };
    slopes.push_back((8 * rise(step) - rise(2 * step)) / (12 * step));
  }
  return slopes;
}

/// Saves a vector, or a number if `shape` is "()", as a .npy file.
template <typename T>
void saveNpy(const std::string &path, std::string_view shape,
             const std::vector<T> &values) {
  std::string header =
      toText("{'descr': '<", std::is_integral_v<T> ? 'i' : 'f', sizeof(T),
             "', 'fortran_order': False, 'shape': ", shape, "}\n");
  std::ofstream file(path, std::ios::binary);
  file << "\x93NUMPY\1" << '\0' << char(header.size()) << '\0' << header;
  file.write(reinterpret_cast<const char *>(values.data()),
             values.size() * sizeof(T));
}

/// Makes `program`, whose result is a number, return its gradient instead.
std::string requestGradient(std::string program) {
  std::string type = toText("tensor<", PointSize, "xf64>");
  program = std::regex_replace(program, std::regex(R"(\) -> tensor<f64> \{)"),
                               ") -> " + type + " {");
  return std::regex_replace(
      program, std::regex(R"(return (%\w+) : tensor<f64>)"),
      toText("%gradient = lazy.grad $1 wrt %arg0 : tensor<f64> wrt ", type,
             "\nreturn %gradient : ", type));
}

class GradientRulesTest : public testing::TestWithParam<Case> {
protected:
  static Tensor loss(const Tensor &x) {
    std::vector<Tensor> parts = split(reshape(clone(x), {9, 4}), 3);
    return project(GetParam().function(parts[0], parts[1], parts[2]));
  }
};

TEST_P(GradientRulesTest, MatchesFiniteDifferences) {
  expectNear(gradientOf(loss), differencesOf(loss), 1e-7);
}

TEST_P(GradientRulesTest, MatchesFiniteDifferencesToSecondOrder) {
  auto slope = [](const Tensor &x) {
    // The gradient of a step function is a constant, with no history.
    return project(grad(loss(x), {x}, {.createGraph = true})[0] + x);
  };
  expectNear(gradientOf(slope), differencesOf(slope), 1e-7);
}

TEST_P(GradientRulesTest, PassMatchesBackward) {
  ScratchFolder folder;
  std::string program = toMLIR({loss(fromVector(getPoint()))});
  std::ofstream(folder / "program.mlir") << requestGradient(program);
  saveNpy(folder / "point.npy", toText("(", PointSize, ",)"), getPoint());
  std::vector<std::string> command = {LATTEN_RUN, folder / "program.mlir",
                                      "--input",  folder / "point.npy",
                                      "-o",       folder / "result.txt"};
  for (Scalar number : GetParam().numbers) {
    std::string path = folder / toText(command.size(), ".npy");
    if (isFloat(number.defaultType()))
      saveNpy(path, "()", std::vector{number.as<double>()});
    else
      saveNpy(path, "()", std::vector{number.as<int32_t>()});
    command.insert(command.end(), {"--input", path});
  }
  ASSERT_EQ(runTool(command), 0) << program;

  // The tool prints "float64[36] = [first, second, ...]".
  std::ifstream result(folder / "result.txt");
  result.ignore(std::numeric_limits<std::streamsize>::max(), '=');
  Point gradient;
  char separator = 0;
  for (double element = 0; result >> separator >> element;)
    gradient.push_back(element);
  expectNear(gradient, gradientOf(loss), 1e-12);
}

INSTANTIATE_TEST_SUITE_P(, GradientRulesTest, testing::ValuesIn(Cases),
                         [](const auto &info) { return info.param.name; });

} // namespace
} // namespace latten::test
