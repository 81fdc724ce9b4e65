//===- InspectionTest.cpp - Explanations, drawings and profiles -----------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <fstream>
#include <thread>
#include <unistd.h>

using namespace latten;
using namespace latten::test;

namespace {

class Inspection : public Fixture {
protected:
  void SetUp() override { setOption(&Options::eager, false); }
  Tensor input(const Sizes &shape) {
    Tensor x = sample(Float32, shape, Values::Spread).tensor;
    materialize(x);
    return x;
  }
};

int64_t count(const std::string &text, const std::string &part) {
  int64_t found = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at)
    ++found;
  return found;
}

std::string read(const std::string &path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

} // namespace

TEST_F(Inspection, ExplainsWhatWouldRunAndRunsNothing) {
  Tensor x = input({100, 100});
  Tensor y = sum(exp(matmul(x, x)), 1);
  std::string text;
  EXPECT_EQ(growthOf(&Stats::programs_run, [&] { text = explain(y); }), 0);
  EXPECT_FALSE(y.isMaterialized());
  EXPECT_EQ(text, R"(kernel 1: matmul float32[100, 100]
  fuses  matmul
  reads  40.0 kB of %0 float32[100, 100]
  writes 40.0 kB of %1 float32[100, 100]
kernel 2: exp+sum float32[100]
  fuses  exp, sum
  reads  40.0 kB of %1 float32[100, 100]
  writes 400 B of %3 float32[100] (kept)
2 kernels: 80.0 kB read, 40.4 kB written, 40.4 kB allocated, 400 B kept
)");
  EXPECT_EQ(growthOf(&Stats::kernels_launched, [&] { materialize(y); }),
            count(text, "fuses"));
  EXPECT_EQ(explain(y),
            "0 kernels: 0 B read, 0 B written, 0 B allocated, 0 B kept\n");
}

TEST_F(Inspection, CountsOnlyTheElementsThatMove) {
  Tensor table = input({1000, 10});
  Tensor rows = fromVector<int64_t>({5, 7});
  std::string text = explain(take(table, rows, 0));
  EXPECT_EQ(count(text, "reads  96 B"), 1) << text;

  table[3] = 1;
  text = explain(table);
  EXPECT_EQ(count(text, "40 B written, 0 B allocated"), 1) << text;
  EXPECT_EQ(count(text, "(in place)"), 1) << text;
}

TEST_F(Inspection, PredictsTheKernelsOfOtherPrograms) {
  Tensor x = input({40, 30}).requireGrad();
  std::vector<Tensor> programs = {
      zeros({0, 3}),
      full({3}, 2),
      reshape(x, {1200}) + 1,
      concat({x, exp(x)}, 1),
      cumulativeSum(x, 0),
      sum(x[Slice{0, 0}], 0),
      grad(sum(nn::softmax(matmul(x, transpose(x)), 1)[0][0]), {x})[0]};
  for (const Tensor &program : programs) {
    std::string text = explain(program);
    EXPECT_EQ(growthOf(&Stats::kernels_launched, [&] { materialize(program); }),
              count(text, "fuses"))
        << text;
  }
}

TEST_F(Inspection, LeavesRoundingToTheProgramThatRuns) {
  Tensor a = input({64});
  Tensor b = input({64});
  Tensor plain = a * b + a;
  Tensor product = a * b;
  Tensor explained = product + a;
  EXPECT_EQ(count(explain(explained), "fma"), 0);
  product = Tensor();
  EXPECT_EQ(count(explain(explained), "kernel 1: fma"), 1);
  EXPECT_EQ(bytesOf(explained), bytesOf(plain));
}

TEST_F(Inspection, DrawsAClusterForEachKernel) {
  Tensor x = input({100, 100});
  Tensor y = sum(exp(matmul(x, x)), 1);
  std::string graph = toGraphviz(y);
  EXPECT_EQ(count(graph, "subgraph cluster_"), 2) << graph;
  EXPECT_EQ(count(graph, "v0 -> v1;"), 2) << graph;
  EXPECT_EQ(count(graph, "peripheries=2"), 1) << graph;
  EXPECT_EQ(count(graph, "{"), count(graph, "}"));
}

TEST_F(Inspection, ProfilesEveryThreadWhileAScopeIsOpen) {
  ScratchFolder folder;
  Tensor x = input({77});
  auto step = [&] { materialize(tanh(x)); };
  {
    ProfilerScope outer(folder / "outer.json");
    step();
    ProfilerScope inner(folder / "inner.json");
    std::thread(step).join();
    inner.finish();
    step();
  }
  std::string kernel = R"({"name":"tanh float32[77]","cat":"kernel","ph":"X")";
  std::string outer = read(folder / "outer.json");
  EXPECT_EQ(count(outer, kernel), 3) << outer;
  EXPECT_EQ(count(outer, R"("cat":"program")"), 3);
  EXPECT_EQ(count(outer, R"("cat":"compilation")"), 1);
  EXPECT_EQ(count(read(folder / "inner.json"), kernel), 1);
  EXPECT_THROW(ProfilerScope(folder / "no/trace.json"), FileError);
}

TEST_F(Inspection, NamesKernelsForPerf) {
  Tensor x = input({79});
  setenv("LATTEN_PERF", "1", 1);
  materialize(sqrt(x));
  unsetenv("LATTEN_PERF");
  std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  EXPECT_EQ(count(read(path), " latten: sqrt float32[79]\n"), 1) << read(path);
  std::filesystem::remove(path);
}
