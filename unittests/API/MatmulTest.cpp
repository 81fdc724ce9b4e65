//===- MatmulTest.cpp - Matrix products -----------------------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using MatmulTest = Fixture;
LATTEN_CPU_SUITE(MatmulCpuTest);

TEST_P(MatmulCpuTest, EveryNumberType) {
  for (DType type : std::span(AllDTypes).subspan(1)) {
    Twin lhs = sample(type, {13, 21}, Values::Spread);
    check(matmul(lhs, sample(type, {21, 35}, Values::Spread)));
  }
}

TEST_P(MatmulCpuTest, SizesAroundTheTiles) {
  for (int64_t columns : Lengths) {
    int64_t depth = Lengths[between(0, 15)];
    Twin lhs = sample(Float32, {Lengths[between(0, 15)], depth});
    check(matmul(lhs, sample(Float32, {depth, columns})));
  }
}

TEST_P(MatmulCpuTest, SeveralBlocksWithAnEpilogue) {
  Twin lhs = sample(Float32, {131, 523});
  Twin product = matmul(lhs, sample(Float32, {523, 201}));
  Twin biased = function("add")(product, sample(Float32, {201}));
  check(function("maximum")(biased, sample(Float32, {131, 1})));
}

TEST_F(MatmulTest, ExtremeProportions) {
  const struct {
    DType type;
    int64_t rows, depth, columns;
  } cases[] = {{Float32, 301, 257, 263}, {Float32, 2, 5003, 19},
               {Float32, 5003, 3, 2},    {Float32, 7, 9, 5003},
               {Float32, 1, 523, 301},   {Float32, 301, 523, 1},
               {Float32, 67, 1, 67},     {Float64, 101, 1031, 45},
               {Float16, 45, 1031, 70},  {Int32, 70, 1031, 45},
               {Float32, 0, 5, 7},       {Float32, 5, 0, 7},
               {Int8, 5, 7, 0}};
  for (const auto &[type, rows, depth, columns] : cases) {
    Twin lhs = sample(type, {rows, depth});
    check(matmul(lhs, sample(type, {depth, columns})));
  }
}

TEST_F(MatmulTest, BatchesAndVectors) {
  const std::pair<Sizes, Sizes> rows[] = {
      {{33}, {33}},
      {{LongLength}, {LongLength}},
      {{17}, {17, 9}},
      {{9, 17}, {17}},
      {{17}, {3, 17, 9}},
      {{2, 3, 9, 17}, {17}},
      {{3, 9, 17}, {3, 17, 19}},
      {{3, 9, 17}, {17, 19}},
      {{9, 17}, {3, 17, 19}},
      {{2, 1, 7, 5}, {3, 5, 18}},
      {{1001, 3, 3}, {1001, 3, 3}},
      {{5, 67, 40}, {5, 40, 70}},
      // Enough batches for each large tile of a GPU.
      {{128, 67, 19}, {128, 19, 36}},
      {{128, 36, 20}, {128, 20, 67}},
      {{128, 35, 19}, {128, 19, 36}},
      {{0, 3, 4}, {4, 5}},
      {{2, 1, 2, 1, 2, 1, 7, 6}, {1, 2, 1, 2, 1, 2, 6, 9}}};
  for (const auto &[left, right] : rows) {
    Twin lhs = sample(Float32, left);
    check(matmul(lhs, sample(Float32, right)));
  }
}

TEST_F(MatmulTest, EveryArrangement) {
  for (Arrangement left : AllArrangements) {
    for (Arrangement right : AllArrangements) {
      Twin lhs = sample(Float32, {23, 19}, left);
      check(matmul(lhs, sample(Float32, {19, 37}, right)));
    }
    Twin batch = sample(Float64, {3, 11, 13}, left);
    check(matmul(batch, transpose(batch)));
  }
}

TEST_F(MatmulTest, Promotes) {
  for (auto [left, right] :
       {std::pair(Int8, UInt8), std::pair(Int32, Float16),
        std::pair(Float16, BFloat16), std::pair(Float64, Float32)}) {
    Twin lhs = sample(left, {9, 10});
    check(matmul(lhs, sample(right, {10, 11})));
  }
}

TEST_F(MatmulTest, NaNAndInfinityStayInTheirRowAndColumn) {
  Array lhs = sample(Float32, {15, 21}).array;
  Array rhs = sample(Float32, {21, 35}).array;
  lhs.elements.back() = Inf;
  lhs.elements[21] = NaN;
  rhs.elements.back() = -Inf;
  check(matmul(upload(lhs), upload(rhs)));
}

TEST_F(MatmulTest, ProloguesAndEpilogues) {
  const Function &add = function("add");
  Twin lhs = sample(Float32, {29, 18});
  Twin rhs = sample(Float32, {18, 29});
  Twin square = sample(Float32, {29, 29});
  const std::function<Twin(const Twin &)> epilogues[] = {
      [&](const Twin &p) { return add(p, transpose(square)); },
      [&](const Twin &p) { return add(transpose(p), square); },
      [&](const Twin &p) { return add(p, transpose(p)); },
      [&](const Twin &p) { return add(p, sample(Float32, {3, 1, 29})); },
      [&](const Twin &p) { return add(p, matmul(square, square)); },
      [&](const Twin &p) { return function("less")(p, square); },
      [&](const Twin &p) { return cast(p, Int8); },
      [&](const Twin &p) { return cast(p, Float64); },
      [&](const Twin &p) { return slice(p, {Slice{3, 9}, Slice{{}, {}, -2}}); },
      [&](const Twin &p) { return concat({square, p}, 1); },
      [&](const Twin &p) { return reduction("max")(p, {1}); },
      [&](const Twin &p) { return matmul(p, p); },
      [&](const Twin &p) {
        check(p);
        return function("abs")(p);
      }};
  for (const auto &epilogue : epilogues) {
    check(epilogue(matmul(lhs, rhs)));
    flush();
  }
  check(matmul(function("abs")(lhs), add(rhs, sample(Int8, {29}))));
}

} // namespace
} // namespace latten::test
