//===- ModuleTest.cpp - Named parameters, and loading them ----------------===//
//
// Bindings/Python/test_modules.py compares each layer with PyTorch's.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <cmath>

namespace latten::test {
namespace {

using ModuleTest = Fixture;
using Kind = Error::Kind;
using Names = std::vector<std::string>;

struct Network : nn::Module {
  Tensor operator()(const Tensor &x) const { return norm(dense(x)) * gain; }
  nn::Linear &dense = add<nn::Linear>("layers.0", 3, 2, /*hasBias=*/false);
  nn::BatchNorm &norm = add<nn::BatchNorm>("norm", 2);
  Tensor &gain = addParameter("gain", ones({2}));
};

struct Tied : nn::Module {
  Tied() { head.weight = table.weight; }
  nn::Embedding &table = add<nn::Embedding>("table", 5, 2);
  nn::Linear &head = add<nn::Linear>("head", 2, 5, /*hasBias=*/false);
};

Names namesOf(const auto &tensors) {
  Names names;
  for (const auto &[name, tensor] : tensors)
    names.push_back(name);
  return names;
}

TEST_F(ModuleTest, NamesJoinWithDots) {
  Network network;
  EXPECT_EQ(namesOf(network.namedParameters()),
            (Names{"gain", "layers.0.weight", "norm.weight", "norm.bias"}));
  EXPECT_EQ(namesOf(network.namedBuffers()),
            (Names{"norm.running_mean", "norm.running_var",
                   "norm.num_batches_tracked"}));
  EXPECT_FALSE(network.stateDict("m.").at("m.gain").requiresGrad());
}

TEST_F(ModuleTest, ACompiledFunctionSeesALoad) {
  ScratchFolder folder;
  Network trained, fresh;
  Tensor x = random::normal({4, 3});
  trained(x);
  trained.eval();
  fresh.eval();
  trained.save(folder / "model.safetensors");
  NoGradScope noHistory;
  CompiledFunction run = compile(
      [&](const std::vector<Tensor> &in) { return std::vector{fresh(in[0])}; });
  run({x});
  fresh.load(folder.path);
  EXPECT_LT(max(abs(run({x})[0] - trained(x))).item<double>(), 1e-6);
  EXPECT_TRUE(holds(fresh.norm.numBatchesTracked, {1}));
  EXPECT_TRUE(fresh.gain.requiresGrad());
  EXPECT_EQ(loadDescs(folder.path).at("gain"), fresh.gain.desc());
  if (getOptions().eager)
    GTEST_SKIP() << "eager mode keeps no recording to count";
  EXPECT_EQ(run.numRecordings(), 1u);
}

TEST_F(ModuleTest, ABadStateIsNamedAndChangesNothing) {
  Network network;
  StateDict good = Network().stateDict();
  good["gain"] = zeros({2});
  auto refuses = [&](const char *name, const Tensor &value, Kind kind,
                     const char *why) {
    StateDict state = good;
    state[name] = value;
    if (!value.defined())
      state.erase(name);
    return fails([&] { network.loadStateDict(state); }, kind, {name, why});
  };
  EXPECT_TRUE(refuses("norm.bias", {}, Kind::Value, "missing"));
  EXPECT_TRUE(refuses("norm.extra", ones({}), Kind::Value, "unexpected"));
  EXPECT_TRUE(refuses("layers.0.weight", ones({3, 2}), Kind::Value, "[2, 3]"));
  EXPECT_TRUE(refuses("norm.bias", arange(2), Kind::Type, "int64"));
  EXPECT_TRUE(holds(network.gain, {1, 1}));

  UnmatchedNames names = network.norm.loadStateDict(
      {{"a.bias", ones({2})}, {"a.extra", ones({})}, {"b.weight", ones({})}},
      {.prefix = "a.", .allowMissing = true, .allowUnexpected = true});
  EXPECT_EQ(names.missing.front(), "a.weight");
  EXPECT_EQ(names.unexpected, Names{"a.extra"});
  EXPECT_TRUE(holds(network.norm.bias, {1, 1}));
}

TEST_F(ModuleTest, AStateMayAliasTheModule) {
  nn::LayerNorm norm(1);
  norm.loadStateDict({{"weight", norm.bias}, {"bias", norm.weight}});
  EXPECT_TRUE(holds(concat({norm.weight, norm.bias}), {0, 1}));
}

TEST_F(ModuleTest, TiesOutlastALoadAndACast) {
  Tied tied;
  tied.to(BFloat16);
  EXPECT_EQ(namesOf(tied.namedParameters()), Names{"table.weight"});
  EXPECT_EQ(tied.stateDict().size(), 2u);
  tied.loadStateDict({{"head.weight", full({5, 2}, 1 + 0x1p-10)}});
  EXPECT_TRUE(holds(tied.table.weight[0], "bfloat16[2]", {1, 1}));
  EXPECT_TRUE(tied.table.weight.isMaterialized());
  EXPECT_TRUE(tied.table.weight.requiresGrad());
}

TEST_F(ModuleTest, ACastLeavesIntegersAndFrozenParameters) {
  Network network;
  network.gain.requireGrad(false);
  network.to(Float64);
  EXPECT_EQ(network.norm.runningVar.dtype(), Float64);
  EXPECT_EQ(network.norm.numBatchesTracked.dtype(), Int64);
  EXPECT_FALSE(network.gain.requiresGrad());
}

TEST_F(ModuleTest, FirstValuesHavePyTorchsRanges) {
  auto spans = [](const Tensor &x, double bound) {
    EXPECT_NEAR(min(x).item<double>() / bound, -0.99, 0.0101);
    EXPECT_NEAR(max(x).item<double>() / bound, 0.99, 0.0101);
  };
  spans(nn::Linear(16, 200).weight, 0.25);
  spans(nn::Conv2d(8, 2000, 2, {.groups = 2}).bias, 0.25);
  spans(nn::MultiheadAttention(24, 2).inProjWeight, 0.25);
  spans(*nn::LSTM(100, 16).findTensor("weight_ih_l0"), 0.25);
  EXPECT_TRUE(holds(nn::Embedding(3, 2, -1).weight[2], {0, 0}));
}

TEST_F(ModuleTest, DropoutFollowsTheMode) {
  nn::Module outer;
  nn::Dropout &dropout = outer.add<nn::Dropout>("dropout", 1.0);
  EXPECT_TRUE(holds(dropout(ones({1})), {0}));
  outer.eval();
  EXPECT_TRUE(holds(dropout(ones({1})), {1}));
}

TEST_F(ModuleTest, BadArgumentsAreNamed) {
  auto refuses = [](const std::function<void()> &call, const char *why) {
    return fails(call, Kind::Value, {why});
  };
  auto network = std::make_shared<Network>();
  Tensor x = ones({3, 2, 4});
  EXPECT_TRUE(refuses([&] { network->addBuffer("norm", x); }, "taken"));
  EXPECT_TRUE(
      refuses([&] { network->norm.addModule("up", network); }, "itself"));
  network->addBuffer("norm.bias", x);
  EXPECT_TRUE(refuses([&] { network->stateDict(); }, "two tensors"));
  EXPECT_TRUE(refuses([] { nn::Linear(0, 2); }, "Linear"));
  EXPECT_TRUE(refuses([] { nn::Conv2d(4, 3, 1, {.groups = 2}); }, "2 groups"));
  EXPECT_TRUE(refuses([] { nn::MultiheadAttention(4, 3); }, "heads"));
  EXPECT_TRUE(refuses([] { nn::Dropout(2); }, "probability"));
  EXPECT_TRUE(refuses(
      [&] {
        nn::MultiheadAttention(4, 2)(x, x, x, {.keyPadding = ones({3, 2})});
      },
      "[2, 3]"));
  EXPECT_TRUE(refuses([&] { nn::LSTM(5, 2)(x); }, "[length, batch, 5]"));
  EXPECT_TRUE(refuses([&] { nn::LSTM(4, 2)(x, {x, x}); }, "[1, 2, 2]"));
}

} // namespace
} // namespace latten::test
