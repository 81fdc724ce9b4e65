//===- CompiledProgramsTest.cpp - Random programs under compile -----------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

using CompiledProgramsTest = Fixture;
using Tensors = std::vector<Tensor>;
using Numbers = std::vector<Number>;

/// Whole numbers of moderate size only, so that every result is exact.
Tensors runRandomProgram(int seed, Tensors pool, const Number &number) {
  std::mt19937 engine(seed);
  auto pick = [&] { return pool[engine() % pool.size()]; };
  for (int step = 0; step < 7; ++step) {
    Tensor a = pick();
    Tensor b = pick();
    switch (engine() % 13) {
    case 0:
      pool.push_back(a - b * (number + 1));
      break;
    case 1:
      pool.push_back(a * clip(b, -2, 2));
      break;
    case 2:
      pool.push_back(engine() % 2 ? transpose(a) : flip(a, 0));
      break;
    case 3:
      pool.push_back(a.detach());
      break;
    case 4:
      pool.push_back(a + floor(random::uniform({2, 2}, Float64) * 4));
      break;
    case 5:
      pool.push_back(reshape(reshape(a, {4}), {2, 2}));
      break;
    case 6:
      // With history, unless that could be a write to a leaf.
      (a.requiresGrad() ? a.detach() : a)[engine() % 2] = clip(b[0], -8, 8);
      break;
    case 7: {
      NoGradScope noHistory;
      a.assign(clip(a + b, -8, 8));
      break;
    }
    case 8:
      if (a.requiresGrad())
        sum(a * b).backward(/*retainGraph=*/true);
      break;
    case 9: {
      Tensor leaf = a.detach().requireGrad();
      pool.push_back(grad(sum(leaf * leaf * b.detach()), {leaf})[0]);
      break;
    }
    case 10:
      if (Tensor gradient = a.grad(); gradient.defined())
        pool.push_back(gradient);
      break;
    case 11:
      pool.push_back(a.detach().requireGrad());
      break;
    default:
      a.clearGrad();
    }
  }
  bool keepsHistory = engine() % 4 == 0;
  Tensors results = {pick(), pool.back()};
  for (Tensor &result : results)
    result = keepsHistory || !result.requiresGrad() ? result : result.detach();
  return results;
}

/// All that can be seen after each of several calls of a random program.
std::vector<std::vector<double>> observe(int seed, bool isCompiled,
                                         int &numRuns) {
  std::mt19937 engine(seed + 1000);
  auto fresh = [&] {
    std::vector<double> values(4);
    for (double &value : values)
      value = static_cast<double>(engine() % 7) - 3;
    return fromVector(values, Shape{2, 2});
  };
  Tensors state = {fresh(), fresh().requireGrad(), fresh(),
                   fresh().requireGrad()};
  TensorAndNumberFunction function = [&](const Tensors &in,
                                         const Numbers &numbers) {
    ++numRuns;
    return runRandomProgram(seed, {in[0], in[1], state[0], state[1]},
                            numbers[0]);
  };
  if (isCompiled)
    function = compile(function);
  auto makeArgument = [&](unsigned kind) {
    return kind < 4    ? state[kind]
           : kind == 4 ? transpose(state[2])
           : kind == 5 ? state[3] * 2
           : kind == 7 ? state[1].detach().requireGrad()
           : kind == 6 ? stack({fresh(), fresh()})[engine() % 2]
                       : fresh();
  };

  std::vector<std::vector<double>> seen;
  random::seed(seed);
  unsigned first = engine() % 10;
  unsigned second = engine() % 10;
  for (int call = 0; call < 6; ++call) {
    if (call == 4)
      first = engine() % 10;
    Tensors arguments = {makeArgument(first), makeArgument(second)};
    Tensors all = function(arguments, {call % 3});
    if (all[1].requiresGrad())
      sum(all[1]).backward(/*retainGraph=*/true);
    all.insert(all.end(), arguments.begin(), arguments.end());
    all.insert(all.end(), state.begin(), state.end());
    for (Tensor tensor : Tensors(all))
      if (tensor.grad().defined())
        all.push_back(tensor.grad());
    materialize(all);
    for (const Tensor &tensor : all) {
      seen.push_back(tensor.toVector<double>());
      seen.back().push_back(tensor.requiresGrad());
      for (const Tensor &other : all)
        seen.back().push_back(tensor.aliases(other));
    }
  }
  return seen;
}

TEST_F(CompiledProgramsTest, RandomProgramsMatchPlainMode) {
  const char *set = std::getenv("LATTEN_TEST_COMPILED_PROGRAMS");
  int numPlain = 0;
  int numCompiled = 0;
  for (int seed = 0; seed < (set ? std::atoi(set) : 60); ++seed)
    ASSERT_EQ(observe(seed, true, numCompiled), observe(seed, false, numPlain))
        << "seed " << seed;
  EXPECT_LT(2 * numCompiled, numPlain);
}

} // namespace
} // namespace latten::test
