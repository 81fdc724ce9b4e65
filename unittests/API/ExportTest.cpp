//===- ExportTest.cpp - Functions that are compiled ahead of time ---------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <dlfcn.h>
#include <thread>

using namespace latten;
using namespace latten::test;
using Tensors = std::vector<Tensor>;

namespace {

class Export : public CpuFixture {
protected:
  void write(const TensorFunction &function, const Tensors &examples) {
    exportFunction(folder / "libf.so", function, examples, GetParam());
  }

  /// Calls the library, which takes one pointer for each of `arrays`.
  template <typename... Elements>
  int call(Elements *...arrays) {
    void *library = dlopen((folder / "libf.so").c_str(), RTLD_NOW);
    if (!library)
      throw std::runtime_error(dlerror());
    int status = reinterpret_cast<int (*)(Elements *...)>(
        dlsym(library, "f_run"))(arrays...);
    dlclose(library);
    return status;
  }

  ScratchFolder folder;
};

LATTEN_FOR_EACH_CPU(Export);

TEST_P(Export, HasTheBitsOfTheJIT) {
  Tensor weights = random::normal({70, 50});
  Tensor bias = random::normal({50}, DType::Float16);
  auto model = [&](const Tensors &in) {
    return Tensors{nn::softmax(tanh(matmul(in[0], weights) + bias) * 0.3)};
  };
  write(model, {zeros({90, 70})});
  EXPECT_EQ(folder.count("f.h", "const float *input0 /* float32[90, 70] */"),
            1);

  Tensor x = random::normal({90, 70});
  materialize(x);
  std::vector<std::byte> expected = bytesOf(model({x})[0]);
  weights *= 0;
  const void *input = x.data();
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i)
    threads.emplace_back([&] {
      std::vector<std::byte> result(expected.size());
      EXPECT_EQ(call(input, result.data()), 0);
      EXPECT_TRUE(result == expected);
    });
}

TEST_P(Export, ReturnsInputsConstantsAndRepeats) {
  Tensor constant = arange(2) * 7;
  write(
      [&](const Tensors &in) {
        Tensor changed = in[1];
        changed += 1;
        return Tensors{in[2], constant, changed, changed, zeros({0})};
      },
      {zeros({5}), constant, constant});
  int64_t second[] = {1, 2}, third[] = {3, 4}, results[8] = {};
  float *none = nullptr;
  ASSERT_EQ(call(none, second, third, results, results + 2, results + 4,
                 results + 6, none),
            0);
  EXPECT_EQ(std::vector(results, results + 8),
            (std::vector<int64_t>{3, 4, 0, 7, 2, 3, 2, 3}));
  EXPECT_EQ(second[0], 1);
}

TEST_P(Export, KeepsATrainingLoopWholeInEagerMode) {
  setOption(&Options::eager, true);
  write(
      [](const Tensors &in) {
        Tensor weight = in[0];
        weight.requireGrad();
        for (int step = 0; step < 3; ++step) {
          Tensor gradient = grad(sum(weight * weight), {weight})[0];
          NoGradScope noHistory;
          weight -= 0.25 * gradient;
        }
        return Tensors{weight};
      },
      {zeros({2})});
  float weights[] = {8, -16};
  ASSERT_EQ(call(weights, weights), 0);
  EXPECT_EQ(std::vector(weights, weights + 2), (std::vector<float>{1, -2}));
}

TEST_P(Export, NeverMakesAConstantOfAnInput) {
  auto refuses = [&](const TensorFunction &function, const char *reason) {
    return fails([&] { write(function, {ones({2})}); }, Error::Kind::Value,
                 {"exportFunction", reason});
  };
  EXPECT_TRUE(refuses(
      [](const Tensors &in) {
        return Tensors{in[0] * sum(in[0]).item<float>()};
      },
      "depends on"));
  EXPECT_TRUE(refuses(
      [](const Tensors &in) {
        Tensor twice = in[0] * 2;
        std::thread(barrier).join();
        return Tensors{twice + 1};
      },
      "depends on"));
  EXPECT_TRUE(refuses([](const Tensors &) { return Tensors(); }, "no result"));
  EXPECT_TRUE(holds(ones({2}) + 1, {2, 2}));
}

} // namespace
