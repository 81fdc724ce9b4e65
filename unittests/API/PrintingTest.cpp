//===- PrintingTest.cpp - Printing tensors --------------------------------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

TEST(PrintingTest, NestedLists) {
  const std::pair<Tensor, std::string_view> rows[] = {
      {full({}, 7), "7"},
      {zeros({0}), "[]"},
      {arange(3), "[0, 1, 2]"},
      {reshape(arange(1, 5), {2, 2}), "[[1, 2],\n [3, 4]]"},
      {transpose(reshape(arange(1, 5), {2, 2})), "[[1, 3],\n [2, 4]]"},
      {ones({1, 2, 1}, UInt8), "[[[1],\n  [1]]]"},
      {upload(Bool, {1, 0}).tensor, "[true, false]"},
      {upload(Int8, {-65}).tensor, "[-65]"},
      {upload(UInt64, {UINT64_MAX}).tensor, "[18446744073709551615]"},
      {upload(Float16, {0.5, -Inf, NaN}).tensor, "[0.5, -inf, nan]"}};
  for (const auto &[tensor, text] : rows)
    EXPECT_EQ(toText(tensor), text);
}

TEST(PrintingTest, ElidesTheMiddleOfALargeTensor) {
  std::string text = toText(reshape(arange(1000000), {1000, 1000}));
  EXPECT_TRUE(text.starts_with("[[0, 1, ")) << text;
  EXPECT_TRUE(text.ends_with(", 999998, 999999]]")) << text;
  EXPECT_NE(text.find("..."), text.npos) << text;
  EXPECT_LT(text.size(), 1000U);
}

} // namespace
} // namespace latten::test
