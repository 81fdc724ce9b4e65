//===- MathTest.cpp - Accuracy of the math functions ----------------------===//

#include "latten/Latten.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

using latten::Tensor;

namespace {

using Exact = long double;

struct Function {
  const char *name;
  double maxUlps;
  Tensor (*compute)(const Tensor &x, const Tensor &y);
  Exact (*reference)(Exact x, Exact y);
  /// For a function of one operand. It is quicker, and enough for float32.
  double (*inDouble)(double x) = nullptr;
};

void PrintTo(const Function &function, std::ostream *stream) {
  *stream << function.name;
}

Exact flooredRemainder(Exact x, Exact y) {
  Exact rest = std::fmod(x, y);
  if (rest == 0)
    return std::copysign(rest, y);
  return (rest < 0) == (y < 0) ? rest : rest + y;
}

#define UNARY_AS(name, maxUlps, reference)                                     \
  Function {                                                                   \
    #name, maxUlps,                                                            \
        [](const Tensor &x, const Tensor &) { return latten::name(x); },       \
        [](Exact x, Exact) { return reference; },                              \
        [](double x) { return reference; }                                     \
  }
#define BINARY_AS(name, maxUlps, reference)                                    \
  Function {                                                                   \
    #name, maxUlps,                                                            \
        [](const Tensor &x, const Tensor &y) { return latten::name(x, y); },   \
        [](Exact x, Exact y) { return reference; }                             \
  }
#define UNARY(name, maxUlps) UNARY_AS(name, maxUlps, std::name(x))
#define BINARY(name, maxUlps) BINARY_AS(name, maxUlps, std::name(x, y))

const Function functions[] = {
    UNARY(exp, 1.5),
    UNARY(expm1, 4),
    UNARY(log, 1.5),
    UNARY(log1p, 4),
    UNARY(log2, 4),
    UNARY(log10, 4),
    UNARY(sin, 4),
    UNARY(cos, 4),
    UNARY(tan, 4),
    UNARY(asin, 4),
    UNARY(acos, 4),
    UNARY(atan, 4),
    UNARY(sinh, 4),
    UNARY(cosh, 4),
    UNARY(tanh, 4),
    UNARY(asinh, 4),
    UNARY(acosh, 4),
    UNARY(atanh, 4),
    UNARY(erf, 4),
    UNARY(sqrt, 0.5),
    BINARY(atan2, 4),
    BINARY(hypot, 4),
    BINARY(pow, 4),
    UNARY_AS(rsqrt, 4, 1 / std::sqrt(x)),
    UNARY_AS(sigmoid, 4, 1 / (1 + std::exp(-x))),
    BINARY_AS(divide, 0.5, x / y),
    BINARY_AS(remainder, 0.5, flooredRemainder(x, y)),
};

template <typename T>
using Limits = std::numeric_limits<T>;
template <typename T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <typename T>
bool isIdentical(T a, T b) {
  return std::bit_cast<Bits<T>>(a) == std::bit_cast<Bits<T>>(b) ||
         (std::isnan(a) && std::isnan(b));
}

/// Infinite if a sign, a zero, an infinity or a NaN is wrong.
template <typename T, typename Wide>
double ulpsOff(T actual, Wide expected) {
  auto rounded = static_cast<T>(expected);
  if (expected == 0 || !std::isfinite(rounded) || !std::isfinite(actual) ||
      std::signbit(actual) != std::signbit(rounded))
    return isIdentical(actual, rounded) ? 0 : Limits<double>::infinity();
  int exponent = std::max(std::ilogb(expected) + 1, Limits<T>::min_exponent);
  return static_cast<double>(
      std::ldexp(std::abs(actual - expected), Limits<T>::digits - exponent));
}

/// Operands, of which a unary function ignores `y`.
template <typename T>
struct Inputs {
  std::vector<T> x, y;

  void add(Exact first, Exact second) {
    x.push_back(static_cast<T>(first));
    y.push_back(static_cast<T>(second));
  }
  std::vector<T> evaluate(const Function &function) const {
    Tensor result =
        function.compute(latten::fromVector(x), latten::fromVector(y));
    return result.toVector<T>();
  }
};

/// Draws from the whole domain, and densely where some function is delicate.
template <typename T>
Inputs<T> sampledInputs(int rounds) {
  std::mt19937_64 engine(1);
  auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(engine);
  };
  auto anyBits = [&] {
    return std::bit_cast<T>(static_cast<Bits<T>>(engine()));
  };
  auto logUniform = [&](double low, double high) {
    return std::exp2(uniform(low, high)) * (engine() % 2 ? 1 : -1);
  };
  constexpr int digits = Limits<T>::digits;
  constexpr int minExponent = Limits<T>::min_exponent;
  auto nearSubnormal = [&] {
    return logUniform(minExponent - digits, minExponent + 3);
  };
  const double overflow = std::log(Limits<T>::max());

  Inputs<T> inputs;
  for (int i = 0; i < rounds; ++i) {
    for (auto [x, y] : std::initializer_list<std::pair<Exact, Exact>>{
             {anyBits(), anyBits()},
             {uniform(-1, 1), uniform(-1, 1)},
             {uniform(-6, 6), std::round(uniform(-20, 20))},
             {logUniform(-30, 45), logUniform(-10, 10)},
             {1 + logUniform(-digits, 0), logUniform(0, digits + 4)},
             {nearSubnormal(), nearSubnormal()},
             {overflow * uniform(-1.2, 1.2), uniform(-6, 6)},
             {overflow + uniform(-1, 1), anyBits()},
             {std::round(logUniform(0, 42)) * std::numbers::pi_v<Exact> / 2,
              uniform(0, 7)}})
      inputs.add(x, y);
    // Powers that span the range; bases near sqrt(2) are the hardest.
    for (double base : {uniform(0.5, 2), uniform(1.40, 1.43)})
      inputs.add(base, overflow * uniform(-1.15, 1) / std::log(base));
  }
  return inputs;
}

/// Every pair of special values.
template <typename T>
Inputs<T> specialInputs() {
  using L = Limits<T>;
  std::vector<Exact> values{0, 0.5, 1, 1.5, 2, 3, 1e9, L::max(), L::min(),
                            L::denorm_min(), 3 * L::denorm_min(), L::infinity(),
                            L::quiet_NaN(), 1 + L::epsilon(),
                            1 - L::epsilon() / 2,
                            // The largest odd integer.
                            2 / L::epsilon() - 1,
                            // The f32 and f64 nearest to a multiple of pi / 2.
                            16367173 * 0x1p72, 6381956970095103 * 0x1p797};
  Inputs<T> inputs;
  for (Exact x : values)
    for (Exact y : values)
      for (int signs = 0; signs < 4; ++signs)
        inputs.add(signs & 1 ? -x : x, signs & 2 ? -y : y);
  return inputs;
}

class MathAccuracy : public testing::TestWithParam<Function> {
protected:
  template <typename T>
  void expectAccurate(const Inputs<T> &inputs) {
    const Function &function = GetParam();
    std::vector<T> results = inputs.evaluate(function);
    ASSERT_EQ(results.size(), inputs.x.size());
    double worst = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      Exact expected = function.reference(inputs.x[i], inputs.y[i]);
      double error = ulpsOff(results[i], expected);
      ASSERT_LE(error, function.maxUlps)
          << std::setprecision(Limits<T>::max_digits10) << "f" << 8 * sizeof(T)
          << " at " << inputs.x[i] << ", " << inputs.y[i] << " gives "
          << results[i] << " for " << expected;
      worst = std::max(worst, error);
    }
    RecordProperty(sizeof(T) == 4 ? "f32Ulps" : "f64Ulps",
                   std::to_string(worst));
  }

  template <typename T>
  void expectIndependentLanes() {
    Inputs<T> inputs = sampledInputs<T>(100);
    std::vector<T> together = inputs.evaluate(GetParam());

    // Sorting gives each element other neighbours, and leaves whole vectors
    // that take no slow path.
    std::vector<size_t> order(together.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) {
      return std::bit_cast<Bits<T>>(inputs.x[i]);
    });
    auto expectSameResults = [&](std::span<const size_t> indices) {
      Inputs<T> subset;
      for (size_t i : indices)
        subset.add(inputs.x[i], inputs.y[i]);
      std::vector<T> results = subset.evaluate(GetParam());
      for (size_t i = 0; i < indices.size(); ++i)
        ASSERT_PRED2(isIdentical<T>, results[i], together[indices[i]])
            << "at " << subset.x[i] << ", " << subset.y[i];
    };
    expectSameResults(order);
    for (size_t i = 0; i < order.size(); i += 37)
      expectSameResults(std::span(order).subspan(i, 1));
  }
};

TEST_P(MathAccuracy, WholeDomain) {
  expectAccurate(sampledInputs<float>(8000));
  expectAccurate(sampledInputs<double>(8000));
}

/// Checks one float32 in 65,521, or all of them if `LATTEN_TEST_EVERY_FLOAT` is
/// set.
TEST_P(MathAccuracy, EveryFloat) {
  const Function &function = GetParam();
  if (!function.inDouble)
    GTEST_SKIP() << "it has two operands";
  const uint64_t step = std::getenv("LATTEN_TEST_EVERY_FLOAT") ? 1 : 65521;
  std::vector<float> inputs(1 << 16);
  double worst = 0;
  for (uint64_t bits = 0; bits >> 32 == 0;) {
    for (float &x : inputs) {
      x = std::bit_cast<float>(static_cast<uint32_t>(bits));
      bits += step;
    }
    std::vector<float> results =
        function.compute(latten::fromVector(inputs), {}).toVector<float>();
    for (size_t i = 0; i < inputs.size(); ++i) {
      double expected = function.inDouble(inputs[i]);
      if (std::isnan(expected) && std::isnan(results[i]))
        continue;
      // Most results are exact to half an ULP, and need no closer look.
      if (worst >= 0.5 && isIdentical(results[i], static_cast<float>(expected)))
        continue;
      worst = std::max(worst, ulpsOff(results[i], expected));
      ASSERT_LE(worst, function.maxUlps)
          << std::setprecision(9) << "at " << inputs[i];
    }
  }
  RecordProperty("f32Ulps", std::to_string(worst));
}

TEST_P(MathAccuracy, SpecialCases) {
  expectAccurate(specialInputs<float>());
  expectAccurate(specialInputs<double>());
}

TEST_P(MathAccuracy, IndependentLanes) {
  expectIndependentLanes<float>();
  expectIndependentLanes<double>();
}

INSTANTIATE_TEST_SUITE_P(, MathAccuracy, testing::ValuesIn(functions),
                         testing::PrintToStringParamName());

template <typename T>
class MathExactness : public testing::Test {
protected:
  static std::vector<T> map(Tensor (*function)(const Tensor &),
                            const std::vector<T> &x) {
    return function(latten::fromVector(x)).template toVector<T>();
  }
};

using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(MathExactness, FloatTypes);

TYPED_TEST(MathExactness, Landmarks) {
  using T = TypeParam;
  using Values = std::vector<T>;
  constexpr T pi = std::numbers::pi_v<T>;
  constexpr T inf = Limits<T>::infinity();
  EXPECT_EQ(this->map(latten::exp, {0, -1e9}), (Values{1, 0}));
  EXPECT_EQ(this->map(latten::expm1, {-inf}), (Values{-1}));
  EXPECT_EQ(this->map(latten::cosh, {0}), (Values{1}));
  EXPECT_EQ(this->map(latten::sin, {pi / 2, -pi / 2}), (Values{1, -1}));
  EXPECT_EQ(this->map(latten::cos, {0, pi, 2 * pi}), (Values{1, -1, 1}));
  EXPECT_EQ(this->map(latten::tanh, {inf, -30}), (Values{1, -1}));
  EXPECT_EQ(this->map(latten::erf, {inf, -7}), (Values{1, -1}));
  EXPECT_EQ(this->map(latten::asin, {1}), (Values{pi / 2}));
  EXPECT_EQ(this->map(latten::acos, {-1, 0}), (Values{pi, pi / 2}));
  EXPECT_EQ(this->map(latten::atan, {1, -inf}), (Values{pi / 4, -pi / 2}));
}

TYPED_TEST(MathExactness, BoundedFunctionsStayWithinOne) {
  using T = TypeParam;
  std::vector<T> x = sampledInputs<T>(8000).x;
  for (auto function :
       {+latten::sin, +latten::cos, +latten::tanh, +latten::erf})
    EXPECT_TRUE(std::ranges::none_of(this->map(function, x),
                                     [](T y) { return std::abs(y) > 1; }));
}

TYPED_TEST(MathExactness, LogarithmsOfPowers) {
  using T = TypeParam;
  using L = Limits<T>;
  std::vector<T> powers, exponents;
  for (int i = L::min_exponent - L::digits; i < L::max_exponent; ++i) {
    powers.push_back(std::ldexp(T{1}, i));
    exponents.push_back(static_cast<T>(i));
  }
  EXPECT_EQ(this->map(latten::log2, powers), exponents);

  powers.clear();
  exponents.clear();
  for (int i = L::min_exponent10; i <= L::max_exponent10; ++i) {
    powers.push_back(static_cast<T>(std::pow(Exact{10}, i)));
    exponents.push_back(static_cast<T>(i));
  }
  EXPECT_EQ(this->map(latten::log10, powers), exponents);
}

TYPED_TEST(MathExactness, RepresentablePowers) {
  using T = TypeParam;
  Inputs<T> inputs;
  std::vector<T> expected;
  for (int halves = 3; halves < 1000; ++halves) {
    Exact power = halves;
    for (int n = 1; power < 2 / Limits<T>::epsilon(); ++n, power *= halves) {
      inputs.add(halves / -2.0, n);
      expected.push_back(
          static_cast<T>(std::ldexp(n % 2 ? -power : power, -n)));
    }
    inputs.add(halves * halves, 0.5);
    expected.push_back(static_cast<T>(halves));
  }
  Tensor result =
      latten::pow(latten::fromVector(inputs.x), latten::fromVector(inputs.y));
  EXPECT_EQ(result.toVector<T>(), expected);
}

} // namespace
