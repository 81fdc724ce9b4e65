//===- PointwiseTest.cpp - Functions of single elements -------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using PointwiseTest = Fixture;
LATTEN_CPU_SUITE(PointwiseCpuTest);

/// `fn` on every edge value, or on every pair of them.
Twin applyToEdges(const Function &fn, DType type) {
  Twin x = upload(type, edgeValues(type));
  if (fn.unary)
    return fn(x);
  Sizes square = {x.shape()[0], x.shape()[0]};
  return fn(upload(broadcast(reshape(x, {square[0], 1}), square).array),
            upload(broadcast(x, square).array));
}

TEST_F(PointwiseTest, EveryFunctionAndType) {
  for (DType type : AllDTypes) {
    // The shapes of the edge values, so that each kernel compiles once.
    int64_t size = std::ssize(edgeValues(type));
    Twin x = sample(type, {size}, Values::Spread);
    Twin lhs = sample(type, {size, size}, Values::Spread);
    Twin rhs = sample(type, {size, size}, Values::Spread);
    for (bool onEdges : {true, false}) {
      for (const Function &fn : allFunctions())
        if (fn.accepts(type))
          check(onEdges    ? applyToEdges(fn, type)
                : fn.unary ? fn(x)
                           : fn(lhs, rhs));
      flush();
    }
  }
}

TEST_P(PointwiseCpuTest, EveryFunctionOnSomeType) {
  for (const Function &fn : allFunctions()) {
    DType type = Bool;
    do
      type = AllDTypes[between(0, AllDTypes.size() - 1)];
    while (!fn.accepts(type) ||
           (fn.domain == Domain::Floats && !isFloat(type)));
    check(applyToEdges(fn, type));
  }
}

TEST_P(PointwiseCpuTest, LengthsAroundTheVectorWidths) {
  auto checkLength = [&](int64_t length) {
    // Elements of one, two, four and eight bytes share a kernel.
    Twin sum =
        function("add")(sample(Int8, {length}), sample(Float16, {length}));
    Twin mask = function("less")(sum, sample(Float32, {length}));
    check(where(mask, sum, sample(Float64, {length})));
    check(function("bitwiseInvert")(sample(UInt8, {length}, Values::Spread)));
  };
  for (int64_t length : Lengths)
    checkLength(length);
  checkLength(LongLength);
}

TEST_P(PointwiseCpuTest, NarrowingStoreOfOneLaneSparesItsNeighbours) {
  const std::pair<DType, DType> casts[] = {{Int32, Int8},
                                           {Int32, Int16},
                                           {Int64, Int8},
                                           {Int16, UInt8},
                                           {Float32, BFloat16}};
  for (int64_t length : {17, 65}) {
    // Code for this length alone, whose masks are constants.
    setOptions(getOptions());
    for (auto [from, to] : casts) {
      Tensor x = full({length + 7}, 7, to);
      Tensor y = ones({length}, from);
      materialize({x, y});
      x[Slice{0, length}] = astype(y, to);
      std::vector<Real> expected(length, 1);
      expected.resize(length + 7, 7);
      EXPECT_TRUE(holds(x, expected)) << from << " to " << x.desc();
    }
  }
}

TEST_P(PointwiseCpuTest, EveryArrangement) {
  size_t turn = 0;
  for (Arrangement left : AllArrangements) {
    for (Arrangement right : AllArrangements) {
      DType type = AllDTypes[turn++ % AllDTypes.size()];
      Sizes shape = {Lengths[between(0, 12)], Lengths[between(1, 15)]};
      Twin lhs = sample(type, shape, left, Values::Spread);
      check(
          function("maximum")(lhs, sample(type, shape, right, Values::Spread)));
    }
  }
}

TEST_F(PointwiseTest, Broadcasting) {
  const std::pair<Sizes, Sizes> rows[] = {
      {{}, {}},
      {{}, {17}},
      {{1}, {1, 1}},
      {{33, 1}, {3}},
      {{3, 1}, {1, 33}},
      {{5, 1, 9}, {4, 1}},
      {{0}, {}},
      {{3, 0, 2}, {3, 1, 1}},
      {{1001, 1, 3}, {101, 3}},
      {{2, 1, 3, 1, 2, 1, 3, 1}, {1, 2, 1, 3, 1, 2, 1, 5}}};
  for (const auto &[left, right] : rows) {
    for (DType type : {Int16, Float32}) {
      Twin lhs = sample(type, left, Values::Spread);
      check(function("subtract")(lhs, sample(type, right, Values::Spread)));
    }
  }
}

TEST_F(PointwiseTest, EmptyAndRankZero) {
  for (const Sizes &shape : {Sizes{2, 0}, Sizes{}}) {
    for (const Function &fn : allFunctions()) {
      Twin x = sample(fn.accepts(Float32) ? Float32 : Int32, shape);
      check(fn.unary ? fn(x) : fn(x, sample(x.dtype(), shape)));
    }
  }
}

TEST_F(PointwiseTest, PromotesEveryPairOfTypes) {
  for (DType left : AllDTypes) {
    for (DType right : AllDTypes) {
      Twin lhs = sample(left, {19}, Values::Spread);
      Twin rhs = sample(right, {19}, Values::Spread);
      if (commonType(left, right))
        check(function("minimum")(lhs, rhs));
      else
        EXPECT_TRUE(fails([&] { minimum(lhs.tensor, rhs.tensor); },
                          Error::Kind::Type, {lhs.text, rhs.text}));
    }
  }
}

TEST_F(PointwiseTest, Operators) {
#define OPERATOR(symbol, name)                                                 \
  {                                                                            \
    #name, [](const Operand &a, const Operand &b) { return a symbol b; }       \
  }
  const std::pair<std::string_view, BinaryFunction *> rows[] = {
      OPERATOR(+, add),
      OPERATOR(-, subtract),
      OPERATOR(*, multiply),
      OPERATOR(/, divide),
      OPERATOR(%, remainder),
      OPERATOR(&, bitwiseAnd),
      OPERATOR(|, bitwiseOr),
      OPERATOR(^, bitwiseXor),
      OPERATOR(<<, bitwiseLeftShift),
      OPERATOR(>>, bitwiseRightShift),
      OPERATOR(==, equal),
      OPERATOR(!=, notEqual),
      OPERATOR(<, less),
      OPERATOR(<=, lessEqual),
      OPERATOR(>, greater),
      OPERATOR(>=, greaterEqual)};
#undef OPERATOR
  Twin x = sample(Int16, {33});
  Twin y = sample(Int16, {33});
  Array three{Int16, {}, {3}};
  for (const auto &[name, apply] : rows) {
    const Function &fn = function(name);
    check(callText(name, x, y), apply(x.tensor, y.tensor),
          fn.evaluate(x.array, y.array));
    check(callText(name, x, 3), apply(x.tensor, 3),
          fn.evaluate(x.array, three));
    check(callText(name, 3, x), apply(3, x.tensor),
          fn.evaluate(three, x.array));
  }
  check("+x", +x.tensor, x.array);
  check("-x", -x.tensor, function("negative")(x).array);
  check("~x", ~x.tensor, function("bitwiseInvert")(x).array);
  check("!x", !x.tensor, function("logicalNot")(x).array);
}

TEST_F(PointwiseTest, OnlyTheCategoryOfANumberPromotes) {
  for (DType type : AllDTypes) {
    Twin x = sample(type, {5});
    const std::pair<Scalar, Array> rows[] = {
        {true, {type, {}, {1}}},
        {int64_t(3), {type == Bool ? Int64 : type, {}, {3}}},
        {0.1, {floatTypeFor(type), {}, {convert(floatTypeFor(type), 0.1)}}}};
    for (const auto &[number, array] : rows)
      check(callText("maximum", x, number), maximum(x.tensor, number),
            function("maximum").evaluate(x.array, array));
  }
}

/// Numbers that invite a shortcut, such as `x * 0` or `pow(x, 0.5)`.
TEST_F(PointwiseTest, SpecialNumbersFoldSafely) {
  Twin x = upload(Float32, edgeValues(Float32));
  for (std::string_view name :
       {"add", "subtract", "multiply", "divide", "pow"}) {
    const Function &fn = function(name);
    for (double number : {0.0, -0.0, 1.0, -1.0, 2.0, 3.0, 0.5, -0.5, -2.0}) {
      Array array{Float32, {}, {number}};
      check(callText(name, x, number), fn.binary(x.tensor, number),
            fn.evaluate(x.array, array));
      check(callText(name, number, x),
            fn.binary(full(x.shape(), number), x.tensor),
            fn.evaluate(array, x.array));
    }
  }
}

TEST_F(PointwiseTest, Where) {
  for (DType type : AllDTypes) {
    Twin condition = sample(Bool, {5, 19});
    Twin onTrue = sample(type, {19}, Values::Spread);
    check(where(condition, onTrue, sample(type, {5, 1}, Values::Spread)));
  }
  Tensor mask = upload(Bool, {1, 0}).tensor;
  Tensor x = upload(Float64, {NaN, -0.0}).tensor;
  EXPECT_TRUE(holds(where(mask, 1, 2), "int64[2]", {1, 2}));
  EXPECT_TRUE(holds(where(mask, 1, 2.5), "float32[2]", {1, 2.5}));
  EXPECT_TRUE(holds(where(mask, false, true), "bool[2]", {0, 1}));
  EXPECT_TRUE(holds(where(mask, 0.1, x), "float64[2]", {0.1, -0.0}));
  EXPECT_TRUE(holds(where(full({3, 1}, true), mask, x), "float64[3, 2]",
                    {1, 0, 1, 0, 1, 0}));
}

TEST_F(PointwiseTest, Clip) {
  for (DType type : std::span(AllDTypes).subspan(1)) {
    Twin x = upload(type, edgeValues(type));
    Twin low = upload(type, {2});
    Twin high = upload(type, {41});
    check(callText("clip", x), clip(x.tensor, low.tensor, 41),
          function("minimum")(function("maximum")(x, low), high).array);
  }
  Tensor x = upload(Int8, {-5, 0, 5}).tensor;
  EXPECT_TRUE(holds(clip(x, -1), "int8[3]", {-1, 0, 5}));
  EXPECT_TRUE(holds(clip(x, {}, 1), "int8[3]", {-5, 0, 1}));
  EXPECT_TRUE(holds(clip(x, {}, {}), "int8[3]", {-5, 0, 5}));
  EXPECT_TRUE(holds(clip(x, upload(Int64, {-1000, 1, 2}).tensor), "int8[3]",
                    {-5, 1, 5}));
}

} // namespace
} // namespace latten::test
