//===- ManipulationTest.cpp - Views, and joining tensors ------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using ManipulationTest = Fixture;

/// Makes a kernel read through `view`. Otherwise only the host would.
Twin computed(const Twin &view) { return function("clone")(view); }

TEST_F(ManipulationTest, SlicesFollowPython) {
  const std::optional<int64_t> bounds[] = {{}, 0,  2,  6,         7,        99,
                                           -1, -7, -8, INT64_MAX, INT64_MIN};
  Twin x = upload(Int16, {0, 1, 2, 3, 4, 5, 6});
  for (std::optional<int64_t> start : bounds)
    for (std::optional<int64_t> stop : bounds)
      for (int64_t step : Sizes{1, 2, 7, -1, -3, INT64_MAX, INT64_MIN})
        check(slice(x, {Slice{start, stop, step}}));
}

TEST_F(ManipulationTest, IntegersNewAxesAndEllipsis) {
  Tensor x = reshape(arange(12), {2, 3, 2});
  EXPECT_TRUE(holds(x[1], "int64[3, 2]", {6, 7, 8, 9, 10, 11}));
  EXPECT_TRUE(holds(x[-1][-3][1], "int64[]", {7}));
  EXPECT_TRUE(holds(x[Ellipsis, 1], "int64[2, 3]", {1, 3, 5, 7, 9, 11}));
  EXPECT_TRUE(holds(x[0, Ellipsis, 2, 1], "int64[]", {5}));
  EXPECT_TRUE(holds(x[NewAxis, 1, Slice{{}, {}, -2}, NewAxis, 0],
                    "int64[1, 2, 1]", {10, 6}));
  EXPECT_TRUE(holds(x[Slice{1, 1}, 2], "int64[0, 2]", {}));
}

TEST_F(ManipulationTest, ShapesOfViews) {
  Tensor x = zeros({1, 6, 1, 4});
  const std::pair<Tensor, Shape> rows[] = {
      {reshape(x, {-1}), {24}},
      {reshape(x, {2, -1, 3}), {2, 4, 3}},
      {reshape(zeros({1, 1}), {}), {}},
      {reshape(zeros({0, 4}), {2, -1}), {2, 0}},
      {squeeze(x), {6, 4}},
      {squeeze(x, -2), {1, 6, 4}},
      {expandDims(x), {1, 1, 6, 1, 4}},
      {expandDims(x, -1), {1, 6, 1, 4, 1}},
      {expandDims(zeros({}), 0), {1}},
      {transpose(x), {1, 6, 4, 1}},
      {permuteDims(x, {-1, 0, -3, 2}), {4, 1, 6, 1}},
      {broadcastTo(x, {2, 0, 6, 5, 4}), {2, 0, 6, 5, 4}},
      {flip(zeros({})), {}}};
  for (const auto &[view, shape] : rows)
    EXPECT_TRUE(holds(view, toText(TensorDesc{Float32, shape}),
                      std::vector<Real>(shape.product())));
}

TEST_F(ManipulationTest, ViewsOfEveryTypeAndArrangement) {
  for (DType type : AllDTypes) {
    for (Arrangement arrangement : AllArrangements) {
      Twin view = sample(type, {5, 35}, arrangement, Values::Spread);
      check(view);
      check(computed(view));
    }
  }
}

TEST_F(ManipulationTest, ChainsOfViews) {
  const std::function<Twin(const Twin &)> views[] = {
      [](const Twin &x) { return transpose(x); },
      [](const Twin &x) { return flip(x, {0}); },
      [](const Twin &x) { return slice(x, {Slice{1}, Slice{{}, {}, -2}}); },
      [](const Twin &x) { return reshape(x, {x.shape()[1], x.shape()[0]}); },
      [](const Twin &x) { return split(x, {1, -1}, 1)[1]; },
      [](const Twin &x) {
        return broadcast(slice(x, {Slice{-1}}), {7, x.shape()[1]});
      }};
  Twin x = sample(Int32, {12, 18}, Values::Spread);
  for (const auto &first : views) {
    for (const auto &second : views) {
      // A view of a buffer, and of a value that is still pending.
      check(computed(second(first(x))));
      check(second(computed(first(function("negative")(x)))));
    }
  }
}

TEST_F(ManipulationTest, LargeAndRankEightTransposes) {
  check(computed(sample(Float32, {523, 301}, Arrangement::Transposed)));
  check(computed(sample(UInt8, {LongLength, 3}, Arrangement::Transposed)));
  Twin x = sample(Int16, {2, 3, 2, 3, 2, 3, 2, 3}, Values::Spread);
  Twin shuffled = flip(permute(x, {6, 1, 7, 0, 4, 3, 5, 2}), {1, -1});
  check(computed(shuffled));
  check(reshape(shuffled, {27, 48}));
}

TEST_F(ManipulationTest, Split) {
  Twin x = sample(Float32, {4, 6, 19});
  for (const Twin &base : {x, function("abs")(x)})
    for (int64_t axis : {0, 1, -1})
      for (const Twin &piece : split(base, {1, 0, -1, 2}, axis))
        check(piece);

  std::vector<Tensor> thirds = latten::split(arange(6), 3);
  ASSERT_EQ(thirds.size(), 3U);
  EXPECT_TRUE(holds(thirds[2], "int64[2]", {4, 5}));
  EXPECT_EQ(splitByRef(arange(4), {4}).size(), 1U);
}

TEST_F(ManipulationTest, ConcatAndStack) {
  for (DType type : AllDTypes) {
    Twin x = sample(type, {3, 17}, Values::Spread);
    check(concat({x, sample(type, {3, 5}, Values::Spread), x}, -1));
  }
  for (int64_t axis : {0, 1, -1}) {
    std::vector<Twin> parts;
    for (Arrangement arrangement : AllArrangements)
      parts.push_back(sample(Float32, {4, 3, 9}, arrangement));
    parts.push_back(function("square")(parts[0]));
    check(concat(parts, axis));
    check(stack(parts, axis));
    check(reduction("sum")(concat(parts, axis), {1}));
  }
}

TEST_F(ManipulationTest, ConcatAndStackAtTheEdges) {
  Twin x = sample(Int8, {2, 3});
  Twin none = sample(Int8, {0, 3});
  Twin number = sample(Int8, {});
  check(concat({x}, 0));
  check(concat({none, x, none}, 0));
  check(concat({none, none}, 1));
  check(concat({x, sample(UInt8, {1, 3}), sample(Bool, {2, 3})}, 0));
  check(concat({concat({x, x}, 0), concat({x, none, x}, 0)}, 1));
  check(stack({number, sample(Float16, {}), number}, 0));
  Twin wide = sample(Float32, {LongLength});
  check(stack({wide, flip(wide, {0})}, 1));
  std::vector<Twin> pieces = split(sample(Int32, {6, 7}), {2, 2, 3}, 1);
  check(concat({pieces[1], pieces[2]}, 1));
  check(concat({pieces[1], pieces[0]}, 1));
  check(concat({pieces[0], pieces[1]}, 0));
}

TEST_F(ManipulationTest, Pad) {
  for (DType type : AllDTypes)
    check(pad(sample(type, {3, 15}), {1, 2}, {0, 17}, 1));
  for (Arrangement arrangement : AllArrangements)
    check(function("negative")(pad(sample(Float32, {2, 4, 9}, arrangement),
                                   {0, 1, 0}, {2, 1, 3}, -7)));
  check(pad(sample(Float32, {0, 2}), {1, 0}, {1, 1}, 5));
  check(pad(sample(Float32, {4}), {0}, {0}, 5));
  check(pad(sample(Float32, {}), {}, {}, 5));
}

TEST_F(ManipulationTest, TransposesOfSeveralSquaresWithTails) {
  for (DType type : {Bool, Int8, BFloat16, Float32, Float64})
    for (const Sizes &shape :
         {Sizes{17, 131}, Sizes{128, 64}, Sizes{3, 70, 33}})
      check(function("clone")(
          sample(type, shape, Arrangement::Transposed, Values::Spread)));
}

TEST_F(ManipulationTest, Triangles) {
  for (bool isLower : {true, false}) {
    for (int64_t diagonal : Sizes{INT64_MIN, -2, 0, 1, 18, INT64_MAX})
      check(triangle(sample(Float32, {2, 5, 19}), isLower, diagonal));
    check(triangle(sample(Bool, {9, 4}, Arrangement::Transposed), isLower, 0));
    check(triangle(reshape(upload(Float64, {1, NaN, Inf, 1}), {2, 2}), isLower,
                   0));
  }
}

} // namespace
} // namespace latten::test
