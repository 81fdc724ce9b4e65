//===- ReductionsTest.cpp - Reductions and scans --------------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using ReductionsTest = Fixture;
LATTEN_CPU_SUITE(ReductionsCpuTest);

/// Values that keep the result of `op` in range.
Values valuesFor(const Reduction &op) {
  return op.name == "prod" ? Values::Units : Values::Small;
}

TEST_F(ReductionsTest, EveryReductionAndType) {
  for (const Reduction &op : allReductions()) {
    for (DType type : AllDTypes) {
      // Squares of 64-bit integers overflow the float32 that they are summed
      // in.
      bool squares = op.name == "var" || op.name == "std";
      bool overflows =
          isFloat(type) ? op.name == "prod" : squares && sizeOf(type) == 8;
      Twin x =
          sample(type, {19, 37}, overflows ? valuesFor(op) : Values::Spread);
      check(op(x, {between(0, 1)}, /*keepDims=*/between(0, 1)));
    }
  }
}

TEST_F(ReductionsTest, EverySetOfAxes) {
  for (std::string_view name : {"sum", "max", "argmin", "var"}) {
    Twin x = sample(Float32, {3, 5, 2, 17});
    for (int set = 0; set < 16; ++set) {
      Sizes axes;
      for (int axis = 0; axis < 4; ++axis)
        if (set >> axis & 1)
          axes.insert(axes.begin(), between(0, 1) ? axis : axis - 4);
      check(reduction(name)(x, axes, /*keepDims=*/between(0, 1)));
    }
  }
}

TEST_F(ReductionsTest, AllAxesByDefault) {
  Tensor x = reshape(arange(6), {2, 3});
  EXPECT_TRUE(holds(sum(x), "int64[]", {15}));
  EXPECT_TRUE(holds(argmax(x), "int64[]", {5}));
  EXPECT_TRUE(holds(mean(x, Axes::all(), true), "float32[1, 1]", {2.5}));
}

TEST_P(ReductionsCpuTest, LengthsAroundTheVectorWidths) {
  for (int64_t length : Lengths) {
    check(reduction("sum")(sample(Float32, {3, length}), {1}));
    check(reduction("sum")(sample(Float64, {9, length}), {0}));
    check(reduction("min")(sample(UInt8, {length}, Values::Spread), {0}));
  }
}

TEST_P(ReductionsCpuTest, EveryArrangement) {
  size_t turn = 0;
  for (Arrangement arrangement : AllArrangements) {
    for (const Sizes &axes :
         {Sizes{0}, Sizes{2}, Sizes{0, 2}, Sizes{0, 1, 2}}) {
      const Reduction &op = allReductions()[turn % allReductions().size()];
      DType type = AllDTypes[turn++ * 5 % AllDTypes.size()];
      // A broadcast axis repeats every factor of a product.
      if (op.name == "prod")
        type = Float64;
      check(op(sample(type, {9, 3, 21}, arrangement, valuesFor(op)), axes));
    }
  }
}

TEST_F(ReductionsTest, LargeEnoughToSplit) {
  const std::pair<Sizes, Sizes> rows[] = {
      {{LongLength}, {0}},    {{LongLength, 3}, {0}}, {{LongLength, 3}, {1}},
      {{3, LongLength}, {1}}, {{523, 521}, {0}},      {{523, 521}, {1}},
      {{301, 5, 203}, {0, 2}}};
  for (const auto &[shape, axes] : rows) {
    Twin whole = sample(Float32, shape);
    Twin real = sample(Float32, shape, Values::Spread);
    check(reduction("sum")(whole, axes));
    check(reduction("argmax")(whole, axes));
    check(reduction("min")(real, axes));
    check(reduction("var")(real, axes));
  }
  for (const Reduction &op : allReductions())
    check(op(sample(Float64, {LongLength}, valuesFor(op)), {0}));
}

TEST_F(ReductionsTest, EmptyRankZeroAndRankEight) {
  for (const Reduction &op : allReductions()) {
    if (op.takesEmpty)
      check(op(sample(Float32, {3, 0}), {1}));
    check(op(sample(Float32, {0, 3}), {1}));
    check(op(sample(Float32, {}), {}));
    check(op(sample(Int16, {2, 3, 1, 2, 3, 2, 1, 5}, valuesFor(op)),
             {0, 2, 4, 7}));
  }
  EXPECT_TRUE(holds(sum(zeros({0})), "float32[]", {0}));
}

TEST_P(ReductionsCpuTest, NaNAndInfinityInEveryPosition) {
  constexpr int64_t size = 37;
  for (Real special : {NaN, Inf, -Inf}) {
    Twin x = upload(Array::generate(Float32, {size, size}, [&](const Sizes &i) {
      return i[0] == i[1] || i[1] == 30 ? special : between(-1, 1);
    }));
    for (const Reduction &op : allReductions())
      check(op(x, {1}));
    check(reduction("max")(x, {0}));
    check(reduction("logsumexp")(x, {0}));
    flush();
  }
}

TEST_F(ReductionsTest, ExtremesOfEachType) {
  for (DType type : AllDTypes) {
    Real low = isFloat(type) ? -Inf : traitsOf(type).lowest();
    Real high = isFloat(type) ? Inf : traitsOf(type).highest();
    check(reduction("max")(upload(type, std::vector(21, low)), {0}));
    check(reduction("argmin")(upload(type, std::vector(21, high)), {0}));
  }
}

TEST_F(ReductionsTest, VarianceIsStable) {
  Tensor x = upload(Float32, {10004, 10007, 10013, 10016}).tensor;
  EXPECT_TRUE(holds(var(x), {22.5}));
  EXPECT_TRUE(holds(var(x, 0, false, /*correction=*/1), {30}));
  EXPECT_TRUE(holds(latten::std(x, 0, false, /*correction=*/1.5), {6}));
  EXPECT_TRUE(holds(var(x, 0, false, /*correction=*/4), {NaN}));
}

TEST_F(ReductionsTest, HalfTypesAccumulateInFloat32) {
  // The sum is past the largest float16, but the mean is not.
  Twin x = upload(Float16, std::vector<Real>(1000, 300));
  check(reduction("mean")(x, {0}));
  check(reduction("var")(x, {0}));
  Twin ones = upload(BFloat16, std::vector<Real>(1000, 1));
  check(reduction("sum")(ones, {0}));
  check(cumulativeSum(ones, 0));
  check(matmul(ones, ones));
}

TEST_F(ReductionsTest, CumulativeSumOfEveryType) {
  for (DType type : AllDTypes)
    for (int64_t axis : {0, -1})
      check(cumulativeSum(sample(type, {5, 35}, Values::Spread), axis,
                          /*includeInitial=*/between(0, 1)));
  EXPECT_TRUE(holds(cumulativeSum(arange(4)), "int64[4]", {0, 1, 3, 6}));
}

TEST_P(ReductionsCpuTest, CumulativeSumOfEachLength) {
  for (int64_t length : Lengths)
    check(cumulativeSum(sample(Float32, {length}), 0));
  for (Arrangement arrangement : AllArrangements)
    check(cumulativeSum(sample(Int32, {7, 3, 19}, arrangement), between(0, 2)));
}

TEST_F(ReductionsTest, CumulativeSumOfAShortReduction) {
  // The short sum has the length of an axis that the scan runs beside.
  Twin total = reduction("sum")(sample(Float32, {3}), {0});
  check(cumulativeSum(function("add")(sample(Float32, {3, 19}), total), 1));
}

TEST_F(ReductionsTest, CumulativeSumOfExtremeShapes) {
  for (const Sizes &shape :
       {Sizes{LongLength}, Sizes{523, 211}, Sizes{LongLength, 2}, Sizes{3, 0},
        Sizes{2, 1, 2, 3, 1, 2, 2, 3}}) {
    Twin x = sample(Float32, shape);
    check(cumulativeSum(x, 0));
    check(cumulativeSum(x, -1, /*includeInitial=*/true));
  }
}

} // namespace
} // namespace latten::test
