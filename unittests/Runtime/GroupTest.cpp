//===- GroupTest.cpp - Sharing a machine's CPUs ---------------------------===//

#include "latten/Runtime/Group.h"

#include <gtest/gtest.h>

namespace latten {
namespace {

cpu_set_t cpus(int first, int end) {
  cpu_set_t mask = {};
  for (int cpu = first; cpu < end; ++cpu)
    CPU_SET(cpu, &mask);
  return mask;
}

TEST(GroupTest, UnboundRanksDivideTheMachine) {
  EXPECT_EQ(countShareOfCPUs(std::vector(4, cpus(0, 64)), 1), 16);
  EXPECT_EQ(countShareOfCPUs(std::vector(3, cpus(0, 6)), 2), 2);
  EXPECT_EQ(countShareOfCPUs(std::vector(3, cpus(0, 8)), 0), 2);
  EXPECT_EQ(countShareOfCPUs(std::vector(4, cpus(0, 2)), 3), 1);
}

TEST(GroupTest, BoundRanksDivideTheirOwnCPUs) {
  std::vector sockets = {cpus(0, 16), cpus(16, 32), cpus(0, 16)};
  EXPECT_EQ(countShareOfCPUs(sockets, 0), 8);
  EXPECT_EQ(countShareOfCPUs(sockets, 1), 16);
}

} // namespace
} // namespace latten
