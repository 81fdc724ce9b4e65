//===- FunctorTest.cpp - Functors are built on first use ------------------===//

#include "Harness/Fixture.h"

#include <latch>
#include <thread>

namespace latten::test {
namespace {

using Counter = int();

/// A name that no other test has used, even if the tests are repeated.
std::string freshName() {
  static int next = 0;
  return toText("test.functor", next++);
}

/// A factory that counts its runs in `builds`, of a functor that gives `value`.
auto counting(std::atomic<int> &builds, int value) {
  return [&builds, value] {
    ++builds;
    return [value] { return value; };
  };
}

TEST(FunctorTest, IsBuiltOnceAndOnlyIfUsed) {
  std::atomic<int> usedBuilds = 0;
  std::atomic<int> unusedBuilds = 0;
  std::string name = freshName();
  registerFunctor<Counter>(name, counting(usedBuilds, 7));
  registerFunctor<Counter>(freshName(), counting(unusedBuilds, 8));
  Functor<Counter> functor(name);
  EXPECT_EQ(usedBuilds, 0);
  EXPECT_EQ(functor(), 7);
  EXPECT_EQ(resolveFunctor<Counter>(name)(), 7);
  EXPECT_EQ(usedBuilds, 1);
  EXPECT_EQ(unusedBuilds, 0);
}

TEST(FunctorTest, FirstUseFromManyThreads) {
  constexpr int numCallers = 16;
  std::atomic<int> builds = 0;
  std::latch arrived(numCallers);
  std::string name = freshName();
  registerFunctor<Counter>(name, [&] {
    // The first caller is still building when the last one asks.
    arrived.wait();
    return counting(builds, 7)();
  });
  Functor<Counter> functor(name);
  std::vector<std::jthread> callers;
  for (int i = 0; i < numCallers; ++i)
    callers.emplace_back([&] {
      arrived.count_down();
      EXPECT_EQ(functor(), 7);
    });
  callers.clear();
  EXPECT_EQ(builds, 1);
}

TEST(FunctorTest, DuplicateNameThrowsAndKeepsTheFirst) {
  std::atomic<int> builds = 0;
  std::string name = freshName();
  registerFunctor<Counter>(name, counting(builds, 1));
  for (const std::string &taken : {name, std::string("exp")})
    EXPECT_TRUE(
        fails([&] { registerFunctor<Counter>(taken, counting(builds, 2)); },
              Error::Kind::Value, {taken}));
  EXPECT_EQ(resolveFunctor<Counter>(name)(), 1);
}

LATTEN_REGISTER_FUNCTOR("test.twice", Counter, [] { return [] { return 1; }; });
LATTEN_REGISTER_FUNCTOR("test.twice", Counter, [] { return [] { return 2; }; });

TEST(FunctorTest, DuplicateStaticRegistrationThrowsOnUse) {
  EXPECT_TRUE(fails([] { resolveFunctor<Counter>("test.twice"); },
                    Error::Kind::Value, {"test.twice"}));
}

TEST(FunctorTest, MissingNameCanBeRetried) {
  std::atomic<int> builds = 0;
  std::string inner = freshName();
  std::string outer = freshName();
  registerFunctor<Counter>(outer,
                           [&] { return resolveFunctor<Counter>(inner); });
  Functor<Counter> direct(inner);
  Functor<Counter> indirect(outer);
  EXPECT_TRUE(fails([&] { direct(); }, Error::Kind::Value, {inner}));
  EXPECT_TRUE(fails([&] { indirect(); }, Error::Kind::Value, {inner}));
  registerFunctor<Counter>(inner, counting(builds, 7));
  EXPECT_EQ(indirect(), 7);
  EXPECT_EQ(direct(), 7);
}

TEST(FunctorTest, WrongSignatureThrows) {
  EXPECT_TRUE(fails([] { resolveFunctor<Counter>("exp"); }, Error::Kind::Type,
                    {"exp"}));
}

TEST(FunctorTest, FactoryThatNeedsItselfThrows) {
  std::string name = freshName();
  registerFunctor<Counter>(name, [&] { return resolveFunctor<Counter>(name); });
  EXPECT_TRUE(fails([&] { resolveFunctor<Counter>(name); }, Error::Kind::Value,
                    {name}));
}

TEST(FunctorTest, LibraryFunctionsAreRegistered) {
  Tensor x = arange(-1, 2);
  EXPECT_TRUE(holds(resolveFunctor<UnaryFunction>("abs")(x), {1, 0, 1}));
  EXPECT_TRUE(
      holds(resolveFunctor<BinaryFunction>("subtract")(1, x), {2, 1, 0}));
  EXPECT_TRUE(holds(resolveFunctor<UnaryFunction>("nn.relu")(x), {0, 0, 1}));
}

} // namespace
} // namespace latten::test
