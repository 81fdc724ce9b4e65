//===- DeviceTest.cpp - Programs on a GPU, beside the CPU -----------------===//

#include "Harness/Fixture.h"
#include "Workloads.h"

#include <cmath>
#include <thread>

namespace latten::test {
namespace {

using bench::Tensors;

class DeviceTest : public Fixture {
protected:
  void SetUp() override { setOption(&Options::device, cpu); }

  Tensors toGPU(Tensors tensors) const {
    for (Tensor &tensor : tensors)
      tensor = tensor.to(gpu);
    materialize(tensors);
    return tensors;
  }
  /// The bits are the same on both devices, except that a NaN may be any NaN.
  void expectSameBits(const Tensors &inputs,
                      const std::function<Tensors(const Tensors &)> &compute) {
    Tensors expected = compute(inputs), actual = compute(toGPU(inputs));
    materialize(expected);
    materialize(actual);
    for (size_t i = 0; i < expected.size(); ++i) {
      const Tensor &x = expected[i];
      EXPECT_EQ(actual[i].device(), gpu);
      if (bytesOf(actual[i]) == bytesOf(x))
        continue;
      Array array = Array::decode(
          x.dtype(), {x.shape().begin(), x.shape().end()}, bytesOf(x));
      EXPECT_TRUE(matches(actual[i], array)) << "result " << i;
    }
  }

  const Device cpu = Device::cpu(), gpu = Device::cuda(0);
};

//===----------------------------------------------------------------------===//
// Moving tensors
//===----------------------------------------------------------------------===//

TEST_F(DeviceTest, EveryTypeAndArrangementRoundTrips) {
  for (DType type : AllDTypes) {
    for (Arrangement arrangement : AllArrangements) {
      Twin x = sample(type, {3, 5}, arrangement, Values::Spread);
      Tensor there = x.tensor.to(gpu), back = there.to(cpu);
      EXPECT_EQ(there.device(), gpu);
      EXPECT_EQ(back.device(), cpu);
      check(x.text, there, x.array);
      check(x.text, back, x.array);
    }
  }
  EXPECT_TRUE(holds(ones({2, 0}).to(gpu) + 1, "float32[2, 0]", {}));
  EXPECT_TRUE(holds(ones({}).to(gpu) + 1, "float32[]", {2}));
}

TEST_F(DeviceTest, TransferLargerThanTheStagingBuffers) {
  Tensor x = arange(3'000'001);
  EXPECT_TRUE(bytesOf(x.to(gpu)) == bytesOf(x));
}

TEST_F(DeviceTest, ACopyIsNoAlias) {
  Tensor here = arange(3), there = here.to(gpu);
  here[0] = 7;
  there[1] = 8;
  EXPECT_TRUE(holds(here, {7, 1, 2}));
  EXPECT_TRUE(holds(there, {0, 8, 2}));
}

TEST_F(DeviceTest, GradientsCrossDevices) {
  Tensor x = upload(Float32, {1, 2, 3}).tensor.requireGrad();
  Tensor there = (x * 2).to(gpu);
  Tensor slope = grad(sum((there * there).to(cpu) * x), {x})[0];
  EXPECT_EQ(slope.device(), cpu);
  EXPECT_TRUE(holds(slope, {12, 48, 108}));
}

TEST_F(DeviceTest, MixedDevicesThrowAtTheCall) {
  Tensor here = ones({2, 2}), there = here.to(gpu);
  auto isRefused = [](const char *op, const std::function<void()> &call) {
    return fails(call, Error::Kind::Value, {op, "cpu", "cuda:0"});
  };
  EXPECT_TRUE(isRefused("add", [&] { here + there; }));
  EXPECT_TRUE(isRefused("matmul", [&] { matmul(there, here); }));
  EXPECT_TRUE(isRefused("concat", [&] { concat({here, there}, 0); }));
  EXPECT_TRUE(isRefused("take", [&] { take(there, arange(2), 0); }));
  EXPECT_TRUE(holds(there + 1, {2, 2, 2, 2}));
}

//===----------------------------------------------------------------------===//
// The same results
//===----------------------------------------------------------------------===//

TEST_F(DeviceTest, DrawsTheSameRandomBits) {
  auto draw = [&](Device device) {
    setOption(&Options::device, device);
    random::seed(11);
    std::vector<std::vector<std::byte>> draws;
    for (const Tensor &x :
         {random::uniform({1001}), random::normal({1001}),
          random::normal({77}, Float64), random::integers(-5, 1000, {1001})}) {
      EXPECT_EQ(x.device(), device);
      draws.push_back(bytesOf(x));
    }
    return draws;
  };
  EXPECT_EQ(draw(gpu), draw(cpu));
}

TEST_F(DeviceTest, PointwiseFunctionsGiveTheSameBits) {
  for (DType type : {Float32, Float64, Float16}) {
    auto operand = [&] {
      return concat({upload(type, edgeValues(type)).tensor,
                     sample(type, {200}, Values::Spread).tensor});
    };
    Tensors inputs = {operand(), flip(operand(), 0)};
    materialize(inputs);
    expectSameBits(inputs, [&](const Tensors &in) {
      Tensors out = {in[0] * in[1] + in[0]};
      for (const Function &each : allFunctions())
        if (each.accepts(type))
          out.push_back(each.unary ? each.unary(in[0])
                                   : each.binary(in[0], in[1]));
      return out;
    });
  }
}

// Small whole numbers make each sum exact, in whatever order it is taken.
TEST_F(DeviceTest, ProductsOfManyTiles) {
  for (DType type : {Float32, Float16, BFloat16})
    expectSameBits(
        {sample(type, {128, 67, 35}).tensor, sample(type, {35, 70}).tensor},
        [](const Tensors &in) {
          return Tensors{matmul(in[0], in[1]) + 1,
                         matmul(in[0], transpose(in[0])) + 1};
        });
}

TEST_F(DeviceTest, ProductsLargeEnoughForTheLibrary) {
  auto draw = [](const Shape &shape, DType type) {
    return astype(random::integers(-2, 3, shape), type);
  };
  for (DType type : {Float32, BFloat16}) {
    Tensors inputs = {draw({2, 520, 512}, type), draw({2, 512, 528}, type)};
    materialize(inputs);
    expectSameBits(inputs, [](const Tensors &in) {
      return Tensors{abs(matmul(in[0], in[1])),
                     matmul(transpose(in[1]), transpose(in[0])) + 1};
    });
  }
}

// Each query sees at most one key, whose weight is exact.
TEST_F(DeviceTest, AttentionWithEnoughHeadsForLargeTiles) {
  for (int64_t queries : {35, 67})
    expectSameBits({sample(Float32, {512, queries, 2}).tensor,
                    sample(Float32, {512, 67, 2}).tensor},
                   [&](const Tensors &in) {
                     Device device = in[0].device();
                     Tensor sees = expandDims(arange(queries).to(device), 1) ==
                                   arange(67).to(device);
                     return Tensors{
                         nn::attention(in[0], in[1], in[1], {.mask = sees})};
                   });
}

TEST_F(DeviceTest, LongScans) {
  for (const Sizes &shape : {Sizes{LongLength}, Sizes{3, 40000}})
    expectSameBits({sample(Float32, shape).tensor, sample(Int8, shape).tensor},
                   [](const Tensors &in) {
                     return Tensors{cumulativeSum(in[0] * 2, -1),
                                    cumulativeSum(in[1], -1)};
                   });
}

TEST_F(DeviceTest, WorkloadsAgreeWithTheCpu) {
  for (const bench::Workload &workload : bench::getWorkloads()) {
    // The simulator would take minutes for even the least of these.
    if (workload.flops && workload.flops(1) > 1e8 &&
        std::getenv("LATTEN_CUDA_DRIVER"))
      continue;
    Tensors inputs = workload.makeInputs(workload.size / 32 + 1);
    materialize(inputs);
    Tensors expected = workload.run(inputs);
    Tensors actual = workload.run(toGPU(inputs));
    materialize(expected);
    materialize(actual);
    for (size_t i = 0; i < expected.size(); ++i) {
      std::vector want = expected[i].toVector<float>();
      std::vector got = actual[i].toVector<float>();
      double error = 0, norm = 0;
      for (size_t j = 0; j < want.size(); ++j) {
        error += std::pow(got[j] - want[j], 2);
        norm += std::pow(want[j], 2);
      }
      EXPECT_LE(error, 1e-8 * norm) << workload.name << ", result " << i;
    }
  }
}

TEST_F(DeviceTest, RepeatsGiveTheSameBits) {
  Tensors in = toGPU({sample(Float32, {300, 401}, Values::Spread).tensor,
                      sampleIndices(5, {300, 401}).tensor});
  auto run = [&] {
    const Tensor &x = in[0], few = x[Slice{0, 5}];
    Tensors out = {sum(x),
                   sum(x, 0),
                   sum(x, 1),
                   cumulativeSum(reshape(x, {-1}), 0),
                   scatter(few, 0, in[1], x),
                   scatterAdd(few, 0, in[1], x),
                   matmul(reshape(x, {10, -1}), reshape(x, {-1, 10}))};
    materialize(out);
    std::vector<std::vector<std::byte>> bytes;
    for (const Tensor &result : out)
      bytes.push_back(bytesOf(result));
    return bytes;
  };
  auto first = run();
  for (int repeat = 0; repeat < 3; ++repeat)
    EXPECT_TRUE(run() == first);
}

TEST_F(DeviceTest, IndexFaultSpoilsBothDevices) {
  Tensor x = arange(3).to(gpu);
  Tensor bad = take(x, upload(Int64, {0, 3}).tensor.to(gpu));
  for (const Tensor &spoiled : {bad.to(cpu) + 1, bad})
    EXPECT_TRUE(fails([&] { bytesOf(spoiled); }, Error::Kind::Index,
                      {"take", "DeviceTest.cpp"}));
  EXPECT_TRUE(holds(x + 1, {1, 2, 3}));
}

//===----------------------------------------------------------------------===//
// Repeated plans
//===----------------------------------------------------------------------===//

TEST_F(DeviceTest, ReplaysSeeNewAddressesAndScalars) {
  // Nothing is read until the end, so every run is still queued.
  Tensors results;
  auto step = [&](int i) {
    Tensor x = toGPU({upload(Int64, {1, 2, Real(i)}).tensor})[0];
    results.push_back(flip(cumulativeSum(x * (i + 3), 0), 0) + sum(x));
    materialize(results.back());
  };
  for (int i = 0; i < 4; ++i)
    step(i);
  EXPECT_EQ(growthOf(&Stats::programs_compiled,
                     [&] {
                       for (int i = 4; i < 10; ++i)
                         step(i);
                     }),
            0);
  for (int i = 0; i < 10; ++i) {
    Real n = i + 3;
    EXPECT_TRUE(holds(results[i], {n * n + n, 4 * n, 2 * n})) << i;
  }
}

TEST_F(DeviceTest, CallersOnSeveralThreadsShareAPlan) {
  std::vector<std::jthread> threads;
  for (int64_t number = 2; number < 6; ++number)
    threads.emplace_back([this, number] {
      for (int64_t i = 0; i < 20; ++i) {
        Tensor x = fromVector(std::vector{number, i}).to(gpu);
        EXPECT_EQ(sum(cumulativeSum(x, 0)).item<int64_t>(), 2 * number + i);
      }
    });
}

} // namespace
} // namespace latten::test
