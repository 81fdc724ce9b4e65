//===- ViewsTest.cpp - Aliases, writes, detach and splitByRef -------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

namespace latten::test {
namespace {

using Kind = Error::Kind;

/// Each test runs on pending tensors, and with every op materialized.
class ViewsTest : public Fixture, public testing::WithParamInterface<bool> {
protected:
  void SetUp() override { setOption(&Options::eager, GetParam()); }

  Tensor x = reshape(arange(6.0), {2, 3});
};

INSTANTIATE_TEST_SUITE_P(, ViewsTest, testing::Bool(), [](const auto &info) {
  return info.param ? "Eager" : "Lazy";
});

TEST_P(ViewsTest, WriteShowsThroughEveryAlias) {
  Tensor aliases[] = {x[0], transpose(x), reshape(x, {6}), x.detach(),
                      splitByRef(x, 3, 1)[1]};
  aliases[1][1, 0] = 9;
  aliases[4] += 10;
  EXPECT_TRUE(holds(aliases[0], {0, 19, 2}));
  aliases[3][1] *= 2;
  EXPECT_TRUE(holds(aliases[1], {0, 6, 19, 28, 2, 10}));
  EXPECT_TRUE(holds(aliases[2], {0, 19, 2, 6, 28, 10}));
  EXPECT_TRUE(holds(aliases[4], {19, 28}));
}

TEST_P(ViewsTest, EarlierWorkKeepsTheOldValue) {
  materialize(x);
  Tensor earlier = x[0] + 1;
  x[0] = 7;
  EXPECT_TRUE(holds(x, {7, 7, 7, 3, 4, 5}));
  EXPECT_TRUE(holds(earlier, {1, 2, 3}));
}

TEST_P(ViewsTest, OverlappingWriteReadsBeforeItWrites) {
  Tensor line = reshape(x, {6});
  line[Slice{1}] += line[Slice{0, -1}];
  EXPECT_TRUE(holds(line, {0, 1, 3, 5, 7, 9}));
  line.assign(flip(line));
  EXPECT_TRUE(holds(line, {9, 7, 5, 3, 1, 0}));
  Tensor corner = x[Slice{}, Slice{0, 2}];
  corner.assign(transpose(corner));
  EXPECT_TRUE(holds(line, {9, 3, 5, 7, 1, 0}));
}

TEST_P(ViewsTest, ComputedResultsNeverAlias) {
  Tensor assigned = zeros({2, 3});
  assigned.assign(x);
  std::vector<Tensor> copies = {clone(x),       astype(x, Float32),
                                concat({x}),    concat(split(x, 2)),
                                sum(x, Dims{}), assigned};
  materialize(copies);
  x[0] = -1;
  for (const Tensor &copy : copies) {
    EXPECT_TRUE(holds(copy, {0, 1, 2, 3, 4, 5}));
    copy[1] = 8;
    EXPECT_TRUE(holds(copy, {0, 1, 2, 8, 8, 8}));
  }
  EXPECT_TRUE(holds(x, {-1, -1, -1, 3, 4, 5}));
}

TEST_P(ViewsTest, ReshapeAliasesOnlyWhatCountsAsRowMajor) {
  Tensor computed = transpose(x) + 0;
  reshape(computed, {6})[1] = 9;
  EXPECT_TRUE(holds(computed, {0, 9, 1, 4, 2, 5}));
  reshape(transpose(x), {6})[1] = 9;
  EXPECT_TRUE(holds(x, {0, 1, 2, 3, 4, 5}));
}

TEST_P(ViewsTest, LongChainOfViewsStillAliases) {
  Tensor line = arange(100003);
  Tensor rest = line;
  for (int i = 0; i < 100000; ++i)
    rest = i % 3 ? rest[Slice{1}] : rest.detach()[Slice{1}];
  rest *= -1;
  EXPECT_TRUE(holds(line[Slice{-4}], {99999, -100000, -100001, -100002}));
}

TEST_P(ViewsTest, SplitTakesACountOrSectionsOnAnyAxis) {
  EXPECT_TRUE(holds(splitByRef(x, 2)[1], "float32[1, 3]", {3, 4, 5}));
  EXPECT_TRUE(holds(split(x, 3, -1)[2], "float32[2, 1]", {2, 5}));
  std::vector<Tensor> pieces = splitByRef(x, {0, -1, 1}, 1);
  x = Tensor();
  EXPECT_TRUE(holds(pieces[0], "float32[2, 0]", {}));
  EXPECT_TRUE(holds(pieces[1] + pieces[2], {2, 3, 8, 9}));
  EXPECT_TRUE(holds(split(arange(40), 20)[18] + 0, {36, 37}));
}

TEST_P(ViewsTest, ErrorsChangeNothing) {
  Tensor leaf = clone(x).requireGrad();
  Tensor wide = broadcastTo(x[0], {2, 3});
  Tensor integers = arange(2);
  Tensor loss = sum(leaf * leaf);
  Tensor first = zeros({1, 1}, Int64);
  barrier();
  const struct {
    std::function<void()> call;
    Kind kind;
    std::vector<std::string> words;
  } errors[] = {
      {[&] { split(x, {1, 1}, 1); },
       Kind::Value,
       {"splitByRef", "float32[2, 3]", "add up to 2"}},
      {[&] { split(x, {4, -1}, 1); }, Kind::Value, {"add up to 4"}},
      {[&] { split(x, {-1, -1}); }, Kind::Value, {"at most one"}},
      {[&] { split(x, {4, -2}); }, Kind::Value, {"negative"}},
      {[&] { split(x, 2, 1); }, Kind::Value, {"2 equal pieces"}},
      {[&] { split(x, 0); }, Kind::Value, {"0 equal pieces"}},
      {[&] { split(x, 1, 2); }, Kind::Value, {"axis 2"}},
      {[&] { wide.assign(1); }, Kind::Value, {"broadcast view"}},
      {[&] { wide.detach() += 1; }, Kind::Value, {"broadcast view"}},
      {[&] { scatterInPlace(wide, 0, first, 1); }, Kind::Value, {"broadcast"}},
      {[&] { leaf += 1; }, Kind::Value, {"leaf", "detach"}},
      {[&] { split(leaf, 2)[0].assign(1); }, Kind::Value, {"leaf"}},
      {[&] { scatterInPlace(leaf, 0, first, 1); }, Kind::Value, {"leaf"}},
      {[&] { x[0] = leaf; }, Kind::Value, {"assign", "does not broadcast"}},
      {[&] { x[0] += leaf; }, Kind::Value, {"[2, 3]", "[3]"}},
      {[&] { integers += 0.5; }, Kind::Type, {"float32", "int64"}},
      {[&] { integers.requireGrad(); }, Kind::Type, {"int64[2]", "floats"}},
      {[&] { grad(loss, {leaf, integers}); }, Kind::Type, {"grad", "int64[2]"}},
      {[&] { astype(loss, Int32).backward(); }, Kind::Type, {"int32"}},
      {[&] { grad(loss, {leaf, x}); }, Kind::Value, {"does not require"}},
      {[&] { grad(loss, {}); }, Kind::Value, {"at least one input"}},
      {[&] { leaf.backward(); }, Kind::Value, {"exactly one element"}},
      {[&] { loss.requireGrad(false); }, Kind::Value, {"not a leaf"}},
  };
  for (const auto &[call, kind, words] : errors) {
    EXPECT_TRUE(fails(call, kind, words));
    EXPECT_TRUE(liveTensors().empty()) << words[0];
  }
  EXPECT_FALSE(x.requiresGrad() || integers.requiresGrad());
  EXPECT_FALSE(leaf.grad().defined());
  EXPECT_TRUE(holds(stack({x, leaf}), {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(grad(loss, {leaf})[0], {0, 2, 4, 6, 8, 10}));
}

//===----------------------------------------------------------------------===//
// What views and writes cost
//===----------------------------------------------------------------------===//

class GigabyteTest : public Fixture {
protected:
  static constexpr int64_t Side = 1 << 14;
  static constexpr int64_t RowBytes = Side * sizeof(float);

  static void SetUpTestSuite() {
    x = ones({Side, Side});
    start = addressOf(x);
  }
  static void TearDownTestSuite() { x = Tensor(); }
  void SetUp() override { resetPeakBytes(); }

  static const float *addressOf(const Tensor &tensor) {
    return static_cast<const float *>(tensor.data());
  }

  void expectCost(int64_t kernels, int64_t rows) const {
    EXPECT_LE(stats().kernels_launched - before.kernels_launched, kernels);
    EXPECT_LE(stats().bytes_copied - before.bytes_copied, rows * RowBytes);
    EXPECT_LE(stats().peak_bytes_in_use - before.bytes_in_use, rows * RowBytes);
    // The compiler takes some memory too.
    EXPECT_LT(residentBytes() - resident, Side * RowBytes / 16);
    EXPECT_EQ(addressOf(x), start);
  }

  static inline Tensor x;
  static inline const float *start;
  Stats before = stats();
  int64_t resident = residentBytes();
};

TEST_F(GigabyteTest, DetachIsFree) {
  EXPECT_GE(resident, Side * RowBytes);
  EXPECT_EQ(addressOf(x.detach()), start);
  EXPECT_EQ(stats().programs_run, before.programs_run);
  expectCost(0, 0);
}

TEST_F(GigabyteTest, PiecesLieInsideTheParent) {
  for (int axis : {0, 1}) {
    std::vector<Tensor> pieces = splitByRef(x, {5, -1, 7}, axis);
    int64_t stride = x.strides()[axis];
    EXPECT_EQ(addressOf(pieces[0]), start);
    EXPECT_EQ(addressOf(pieces[1]), start + 5 * stride);
    EXPECT_EQ(addressOf(pieces[2]), start + (Side - 7) * stride);
    EXPECT_EQ(pieces[1].strides(), x.strides());
  }
  expectCost(0, 0);
}

TEST_F(GigabyteTest, JoiningAdjacentPiecesIsFree) {
  for (int axis : {0, 1})
    for (int count : {4, 32})
      EXPECT_EQ(addressOf(concat(splitByRef(x, count, axis), axis)), start);
  std::vector<Tensor> rows = splitByRef(x.detach(), 4);
  EXPECT_EQ(addressOf(concat({rows[1], rows[2]})), addressOf(rows[1]));
  expectCost(0, 0);
}

TEST_F(GigabyteTest, AssigningARowCostsThatRow) {
  Tensor otherRow = x[4];
  x[3] = 2;
  EXPECT_TRUE(holds(x[Slice{2, 5}, -1], {1, 2, 1}));
  expectCost(1, 1);
}

TEST_F(GigabyteTest, UpdatingARowFromAnotherCostsThatRow) {
  x[10] += x[11] * 2;
  EXPECT_TRUE(holds(x[Slice{9, 12}, -1], {1, 3, 1}));
  expectCost(2, 1);
}

TEST_F(GigabyteTest, UpdatingARowThatPendingWorkReadsCostsThatRow) {
  Tensor earlier = sum(x[20]);
  x[20] = 5;
  EXPECT_TRUE(holds(x[Slice{19, 22}, -1], {1, 5, 1}));
  EXPECT_TRUE(holds(earlier, {Side}));
  expectCost(3, 2);
}

TEST_F(GigabyteTest, ScatteringARowCostsThatRow) {
  scatterInPlace(x, 0, fromVector<int64_t>({30}, Shape{1, 1}), 6);
  EXPECT_TRUE(holds(x[Slice{29, 32}, -1], {1, 6, 1}));
  expectCost(6, 2);
}

} // namespace
} // namespace latten::test
