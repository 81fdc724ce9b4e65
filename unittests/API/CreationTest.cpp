//===- CreationTest.cpp - Making tensors ----------------------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using CreationTest = Fixture;

TEST_F(CreationTest, FilledTensors) {
  for (DType type : AllDTypes) {
    for (const Sizes &shape : {Sizes{}, Sizes{3, 0}, Sizes{5, 13}}) {
      auto filled = [&](Real value) {
        return Array::generate(
            type, shape, [&](const Sizes &) { return convert(type, value); });
      };
      Tensor like = sample(type, shape, Arrangement::Transposed).tensor;
      check("zeros", zeros(shape, type), filled(0));
      check("ones", ones(shape, type), filled(1));
      check("full", full(shape, 77, type), filled(77));
      check("zerosLike", zerosLike(like), filled(0));
      check("onesLike", onesLike(like), filled(1));
      check("fullLike", fullLike(like, 77), filled(77));
    }
  }
}

TEST_F(CreationTest, FullTakesItsTypeFromTheValue) {
  EXPECT_TRUE(holds(full({}, true), "bool[]", {1}));
  EXPECT_TRUE(holds(full({}, INT64_MIN), "int64[]", {INT64_MIN}));
  EXPECT_TRUE(holds(full({1}, -0.0), "float32[1]", {-0.0}));
  EXPECT_TRUE(holds(full({}, 0.1, Float64), "float64[]", {0.1}));
  EXPECT_TRUE(holds(full({}, UINT64_MAX, UInt64), "uint64[]", {UINT64_MAX}));
}

TEST_F(CreationTest, Arange) {
  EXPECT_TRUE(holds(arange(3), "int64[3]", {0, 1, 2}));
  EXPECT_TRUE(holds(arange(2.5), "float32[3]", {0, 1, 2}));
  EXPECT_TRUE(holds(arange(3, UInt8), "uint8[3]", {0, 1, 2}));
  EXPECT_TRUE(holds(arange(2, 9, 3), "int64[3]", {2, 5, 8}));
  EXPECT_TRUE(holds(arange(5, -1, -3, Int8), "int8[2]", {5, 2}));
  EXPECT_TRUE(holds(arange(1, 2, 0.25), "float32[4]", {1, 1.25, 1.5, 1.75}));
  EXPECT_TRUE(holds(arange(5, 2), "int64[0]", {}));
  EXPECT_TRUE(
      holds(arange(INT64_MAX - 2, INT64_MAX), {INT64_MAX - 2, INT64_MAX - 1}));
  EXPECT_TRUE(holds(arange(INT64_MIN, INT64_MAX, INT64_MAX),
                    {INT64_MIN, -1, INT64_MAX - 1}));
  check("arange", arange(LongLength, Float32),
        Array::generate(Float32, {LongLength},
                        [](const Sizes &index) { return Real(index[0]); }));
}

TEST_F(CreationTest, Linspace) {
  EXPECT_TRUE(holds(linspace(1, 2, 3), "float32[3]", {1, 1.5, 2}));
  EXPECT_TRUE(holds(linspace(4, 0, 4, Float16, /*endpoint=*/false),
                    "float16[4]", {4, 3, 2, 1}));
  EXPECT_TRUE(holds(linspace(3, 9, 1), "float32[1]", {3}));
  EXPECT_TRUE(holds(linspace(3, 9, 0), "float32[0]", {}));
  // Adding up the steps does not land on this end point.
  EXPECT_TRUE(holds(linspace(0, 1, 50, Float64)[-1], {1}));
}

TEST_F(CreationTest, Eye) {
  EXPECT_TRUE(holds(eye(2), "float32[2, 2]", {1, 0, 0, 1}));
  EXPECT_TRUE(holds(eye(2, 3, 1, Int8), "int8[2, 3]", {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(eye(3, 2, -2, Bool), "bool[3, 2]", {0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(holds(eye(1, 2, INT64_MAX), "float32[1, 2]", {0, 0}));
  EXPECT_TRUE(holds(eye(0), "float32[0, 0]", {}));
}

TEST_F(CreationTest, HostDataRoundTrips) {
  std::vector<bool> flags = {true, false, true};
  EXPECT_EQ(fromVector(flags).toVector<bool>(), flags);
  Tensor x = fromVector<double>({1.75, -2.5, 1e10, 0}, Shape{2, 2});
  EXPECT_TRUE(holds(x, "float64[2, 2]", {1.75, -2.5, 1e10, 0}));
  EXPECT_EQ(transpose(x).toVector<int16_t>(),
            (std::vector<int16_t>{1, INT16_MAX, -2, 0}));
  EXPECT_EQ(x[0][1].item<float>(), -2.5F);
  EXPECT_EQ(*static_cast<const double *>(x.to(Device::cpu())[1].data()), 1e10);
  EXPECT_TRUE(fromVector<float>({}).toVector<int>().empty());
}

TEST_F(CreationTest, AnyNonZeroByteIsTrue) {
  const std::byte bytes[] = {std::byte(0), std::byte(2), std::byte(255)};
  EXPECT_TRUE(holds(sum(fromBytes(bytes, {3}, Bool)), {2}));
}

} // namespace
} // namespace latten::test
