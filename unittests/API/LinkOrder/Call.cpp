//===- Call.cpp - Calling a functor from a static initializer -------------===//
//
// This file is linked both before and after the one that registers the functor.
//
//===----------------------------------------------------------------------===//

#include "latten/Latten.h"

#include <gtest/gtest.h>

using namespace latten;

static constinit Functor<BinaryFunction> distance("test.distance");

static const int ComputedEarly = sum(distance(arange(4), 2)).item<int>();
// Is still pending when the program's statics are destroyed.
static const Tensor NeverRead = distance(arange(4), 1);

TEST(LinkOrderTest, StaticInitializerFindsTheFunctor) {
  EXPECT_EQ(ComputedEarly, 4);
  EXPECT_EQ(NeverRead.shape(), Shape{4});
}
