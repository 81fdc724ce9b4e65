//===- LayoutTest.cpp - Where a view's elements lie in its base -----------===//

#include "latten/Ops/Layout.h"

#include <gtest/gtest.h>

using namespace latten;

namespace {

using Offsets = std::vector<int64_t>;

/// The position in the base of each element, in row-major order.
Offsets offsetsOf(const Layout &layout) {
  Offsets offsets = {layout.offset};
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    Offsets outer = std::exchange(offsets, {});
    for (int64_t offset : outer)
      for (int64_t i = 0; i < layout.shape[axis]; ++i)
        offsets.push_back(offset + i * layout.strides[axis]);
  }
  return offsets;
}

/// Whether any strides give `shape` these offsets. Only one choice can.
bool hasStrides(const Offsets &offsets, const Shape &shape) {
  Layout guess{shape, rowMajorStrides(shape), offsets[0]};
  for (int axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      guess.strides[axis] = offsets[guess.strides[axis]] - offsets[0];
  return offsetsOf(guess) == offsets;
}

TEST(LayoutTest, Predicates) {
  const struct {
    Layout layout;
    bool contiguous, broadcast, nested;
  } rows[] = {{{{}, {}, 3}, true, false, true},
              {{{2, 3}, {3, 1}, 5}, true, false, true},
              {{{2, 1, 3}, {3, 0, 1}}, true, false, true},
              {{{4, 0}, {0, 7}}, true, false, true},
              {{{2, 3}, {1, 2}}, false, false, true},
              {{{2, 3}, {3, -1}, 2}, false, false, true},
              {{{2, 3}, {0, 1}}, false, true, true},
              {{{2, 3}, {2, 1}}, false, false, false}};
  for (const auto &[layout, contiguous, broadcast, nested] : rows) {
    SCOPED_TRACE(testing::Message() << layout.shape << layout.strides);
    EXPECT_EQ(layout.isContiguous(), contiguous);
    EXPECT_EQ(layout.isBroadcast(), broadcast);
    EXPECT_EQ(layout.isNested(), nested);
  }
}

TEST(LayoutTest, IsWithin) {
  EXPECT_TRUE((Layout{{2, 3}, {3, -1}, 2}).isWithin(6));
  EXPECT_FALSE((Layout{{2, 3}, {3, -1}, 2}).isWithin(5));
  EXPECT_FALSE((Layout{{2, 3}, {3, -1}, 1}).isWithin(6));
  EXPECT_TRUE((Layout{{0}, {1}, 99}).isWithin(0));
  EXPECT_FALSE((Layout{{5}, {int64_t(1) << 62}}).isWithin(6));
}

TEST(LayoutTest, AppliesViews) {
  const Layout base{{2, 3}, {3, 1}, 10};
  const struct {
    OpKind kind;
    PackedAttrs attrs;
    Offsets offsets;
    unsigned result = 0;
  } rows[] = {
      {OpKind::Detach, PackedAttrs(), {10, 11, 12, 13, 14, 15}},
      {OpKind::Permute, PackedAttrs(Dims{1, 0}), {10, 13, 11, 14, 12, 15}},
      {OpKind::Broadcast,
       PackedAttrs(Dims{2, 2, 3}),
       {10, 11, 12, 13, 14, 15, 10, 11, 12, 13, 14, 15}},
      {OpKind::Slice,
       PackedAttrs(Dims{1, 2}, Dims{1, 2}, Dims{INT64_MAX, -2}),
       {15, 13}},
      {OpKind::SplitByRef,
       PackedAttrs(int64_t(1), Dims{1, 2}),
       {11, 12, 14, 15},
       1},
      {OpKind::Window, PackedAttrs(int64_t(1), Dims{2}, Dims{4}), {11, 15}}};
  for (const auto &[kind, attrs, offsets, result] : rows)
    EXPECT_EQ(offsetsOf(base.apply(kind, attrs, result).value()), offsets)
        << getOpInfo(kind).name;
}

TEST(LayoutTest, WindowNeedsContiguousElements) {
  EXPECT_FALSE(
      (Layout{{2, 3}, {1, 2}})
          .apply(OpKind::Window, PackedAttrs(int64_t(0), Dims{6}, Dims{1})));
}

TEST(LayoutTest, ReshapesExactlyWhenStridesExist) {
  std::vector<Shape> shapes;
  for (int64_t a = 1; a <= 12; ++a)
    for (int64_t b = 1; b <= 12; ++b)
      if (12 % (a * b) == 0)
        shapes.push_back({a, b, 12 / (a * b)});
  const int64_t steps[] = {-6, -1, 0, 1, 2, 3, 4, 6, 12};
  for (const Shape &shape : shapes) {
    for (int pick = 0; pick < 9 * 9 * 9; ++pick) {
      Layout layout{
          shape, {steps[pick % 9], steps[pick / 9 % 9], steps[pick / 81]}, 100};
      Offsets offsets = offsetsOf(layout);
      const Shape &target = shapes[pick % shapes.size()];
      std::optional<Layout> result =
          layout.apply(OpKind::Reshape, PackedAttrs(target));
      ASSERT_EQ(result.has_value(), hasStrides(offsets, target))
          << shape << layout.strides << " to " << target;
      if (result)
        ASSERT_EQ(offsetsOf(*result), offsets)
            << shape << layout.strides << " to " << target;
    }
  }
}

} // namespace
