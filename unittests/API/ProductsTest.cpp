//===- ProductsTest.cpp - Sums of products, and running products ----------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using ProductsTest = Fixture;

std::vector<double> valuesOf(const Tensor &x) { return x.toVector<double>(); }

void expectSame(const Tensor &actual, const Tensor &expected) {
  EXPECT_EQ(actual.shape(), expected.shape());
  EXPECT_EQ(valuesOf(actual), valuesOf(expected));
}

TEST_F(ProductsTest, EinsumAgreesWithBroadcasting) {
  Tensor a = sample(Float32, {2, 5, 7}).tensor;
  Tensor b = sample(Float32, {7, 6}).tensor;
  Tensor c = sample(Float32, {6, 5}).tensor;
  Tensor ab = sum(expandDims(a, -1) * b, 2);
  expectSame(einsum("...k, kn -> ...n", {a, b}), ab);
  expectSame(einsum("bik,kj", {a, b}), ab);
  expectSame(einsum("bik,kj,ji->b", {a, b, c}), sum(ab * transpose(c), {1, 2}));
  expectSame(einsum("bik->kb", {a}), transpose(sum(a, 1)));
  expectSame(einsum("i,j", {b[0], c[0]}), expandDims(b[0], 1) * c[0]);
  expectSame(einsum("ij,ij->i", {b, b[Slice{0, 1}]}), sum(b * b[0], 1));
}

TEST_F(ProductsTest, EinsumTakesDiagonals) {
  Tensor x = reshape(arange(9), {3, 3});
  EXPECT_TRUE(holds(einsum("ii->i", {x}), {0, 4, 8}));
  EXPECT_TRUE(holds(einsum("ii", {transpose(x)}), "int64[]", {12}));
}

TEST_F(ProductsTest, EinsumNamesWhatIsWrong) {
  Tensor x = ones({2, 3});
  for (auto [equation, word] : {std::pair{"ij,jk", "2 operands"},
                                {"i", "2 axes"},
                                {"i1", "letters"},
                                {"ijk...", "more axes"},
                                {"ij->k", "'k'"},
                                {"ij->ii", "'i'"},
                                {"ii", "sizes 2 and 3"},
                                {"...i...", "letters"}})
    EXPECT_TRUE(fails([&, equation = equation] { einsum(equation, {x}); },
                      Error::Kind::Value, {"einsum", word}));
}

TEST_F(ProductsTest, TensordotAndVecdot) {
  Tensor a = sample(Int32, {3, 4, 5}).tensor;
  Tensor b = sample(Int32, {4, 5, 2}).tensor;
  expectSame(tensordot(a, b), sum(expandDims(a, -1) * b, {1, 2}));
  expectSame(tensordot(a, a, {0, -1}, {0, 2}),
             sum(expandDims(a, 2) * expandDims(a, 1), {0, 3}));
  expectSame(vecdot(a, a[0]), sum(a * a[0], -1));
  EXPECT_EQ(vecdot(a, a).dtype(), Int32);
  EXPECT_TRUE(fails([&] { tensordot(a, b, 1); }, Error::Kind::Value,
                    {"differ in size"}));
}

TEST_F(ProductsTest, RunningProductsAndDifferences) {
  Tensor x = fromVector<int>({2, -1, 3, 0, 5});
  EXPECT_TRUE(holds(cumulativeProd(x, 0, /*includeInitial=*/true), "int64[6]",
                    {1, 2, -2, -6, 0, 0}));
  // The last two overflow together, but no running product does.
  EXPECT_TRUE(
      holds(cumulativeProd(fromVector<float>({0x1p-100, 0x1p100, 0x1p100})),
            {0x1p-100, 1, 0x1p100}));
  EXPECT_TRUE(holds(diff(x), {-3, 4, -3, 5}));
  EXPECT_TRUE(holds(diff(x, 0, 2), {7, -7, 8}));
  EXPECT_TRUE(holds(diff(x, 0, 9), "int32[0]", {}));
}

} // namespace
} // namespace latten::test
