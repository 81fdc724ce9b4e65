//===- GuardPagesTest.cpp - Buffers that end at an unmapped page ----------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using GuardPagesDeathTest = Fixture;

TEST_F(GuardPagesDeathTest, AReadPastTheEndFaults) {
  if (!std::getenv("LATTEN_GUARD_PAGES") || !getDefaultDevice().isCPU())
    GTEST_SKIP() << "it needs LATTEN_GUARD_PAGES=1 and a CPU";
  for (int64_t size : Sizes{1, 4096, LongLength}) {
    Tensor x = ones({size}, Int8) * 2;
    const auto *bytes = static_cast<const volatile int8_t *>(x.data());
    EXPECT_EQ(+bytes[size - 1], 2);
    EXPECT_DEATH(std::exit(bytes[size] * 0), "") << size;
  }
}

} // namespace
} // namespace latten::test
