//===- Workloads.cpp - The reference workloads ----------------------------===//
//
// Each is written as a user would write it, with named intermediates.
//
//===----------------------------------------------------------------------===//

#include "Workloads.h"

#include <cmath>

using namespace latten;
using namespace latten::bench;
using random::normal;

static Tensor uniform(double low, double high, const Shape &shape) {
  return random::uniform(shape) * (high - low) + low;
}

static Tensors join(std::initializer_list<Tensors> lists) {
  Tensors all;
  for (const Tensors &list : lists)
    all.insert(all.end(), list.begin(), list.end());
  return all;
}

static Tensors dense(int64_t rows, int64_t columns) {
  return {normal({rows, columns}) / std::sqrt(rows), normal({columns}) * 0.1};
}

//===----------------------------------------------------------------------===//
// Fusion
//===----------------------------------------------------------------------===//

static Tensors blackScholes(const Tensors &in) {
  const Tensor &spot = in[0], &strike = in[1], &years = in[2];
  auto cdf = [](const Tensor &z) { return 0.5 + 0.5 * erf(z * 0.70710678); };
  Tensor spread = 0.3 * sqrt(years);
  Tensor d1 = (log(spot / strike) + 0.065 * years) / spread;
  Tensor discounted = strike * exp(-0.02 * years);
  Tensor call = spot * cdf(d1) - discounted * cdf(d1 - spread);
  return {call, call - spot + discounted};
}

static Tensors makeAdamState(int64_t n) {
  Tensors state;
  for (int layer = 0; layer < 8; ++layer)
    for (const Shape &shape : {Shape{n, n}, {n}, {n, n / 4}, {n / 4}})
      state = join({state,
                    {normal(shape), normal(shape), normal(shape),
                     uniform(0.1, 1, shape)}});
  return state;
}

static Tensors adam(const Tensors &in) {
  Tensors out;
  for (size_t i = 0; i < in.size(); i += 4) {
    const Tensor &gradient = in[i + 1];
    Tensor first = 0.9 * in[i + 2] + 0.1 * gradient;
    Tensor second = 0.999 * in[i + 3] + 0.001 * gradient * gradient;
    out.insert(out.end(),
               {in[i] - 1e-3 * first / (sqrt(second) + 1e-8), first, second});
  }
  return out;
}

static Tensors nbody(const Tensors &in) {
  Tensor delta = expandDims(in[0], 0) - expandDims(in[0], 1);
  Tensor r2 = sum(delta * delta, -1) + 0.01;
  return {sum(delta * expandDims(in[1] / (r2 * sqrt(r2)), -1), 1)};
}

static Tensors heat(const Tensors &in) {
  Slice inner{1, -1}, ahead{2}, behind{0, -2};
  Tensor u = in[0];
  for (int step = 0; step < 8; ++step)
    u = 0.2 * (u[inner, inner] + u[ahead, inner] + u[behind, inner] +
               u[inner, ahead] + u[inner, behind]);
  return {u};
}

static Tensors nearestCentre(const Tensors &in) {
  Tensor delta = expandDims(in[0], 1) - expandDims(in[1], 0);
  return {min(sum(delta * delta, -1), 1)};
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

static Tensors product(const Tensors &in) { return {matmul(in[0], in[1])}; }

static Tensors residualConv(const Tensors &in) {
  Tensor hidden = nn::relu(nn::conv2d(in[0], in[1], in[2], {.padding = 1}));
  return {nn::relu(nn::conv2d(hidden, in[3], in[4], {.padding = 1}) + in[0])};
}

static Tensors makeBlockWeights(int64_t width) {
  auto norm = [&] {
    return Tensors{uniform(0.5, 1.5, {width}), normal({width}) * 0.1};
  };
  return join({norm(), dense(width, 3 * width), dense(width, width), norm(),
               dense(width, 4 * width), dense(4 * width, width)});
}

static Tensor linear(const Tensor &x, const Tensor *weights) {
  return matmul(x, weights[0]) + weights[1];
}

static Tensor block(const Tensor &x, const Tensor *weights, int64_t heads) {
  Tensors qkv = split(
      linear(nn::layerNorm(x, weights[0], weights[1]), weights + 2), 3, -1);
  for (Tensor &part : qkv)
    part = transpose(reshape(part, {x.size(0), x.size(1), heads, -1}), 1, 2);
  Tensor mixed =
      transpose(nn::attention(qkv[0], qkv[1], qkv[2], /*causal=*/true), 1, 2);
  Tensor y = x + linear(reshape(mixed, x.shape()), weights + 4);
  Tensor hidden =
      nn::gelu(linear(nn::layerNorm(y, weights[6], weights[7]), weights + 8));
  return y + linear(hidden, weights + 10);
}

//===----------------------------------------------------------------------===//
// Training
//===----------------------------------------------------------------------===//

/// The loss, and the inputs from `first` on after one step of gradient descent.
template <typename Loss>
static Tensors descend(const Tensors &in, size_t first, Loss computeLoss) {
  Tensors parameters;
  for (size_t i = first; i < in.size(); ++i)
    parameters.push_back(in[i].detach().requireGrad());
  Tensor loss = computeLoss(parameters.data());
  Tensors out = {loss.detach()};
  for (const Tensor &gradient : grad(loss, parameters))
    out.push_back(in[first++] - 0.1 * gradient);
  return out;
}

static Tensors trainMlp(const Tensors &in) {
  return descend(in, 2, [&](const Tensor *p) {
    Tensor hidden = nn::relu(linear(nn::relu(linear(in[0], p)), p + 2));
    return nn::crossEntropy(linear(hidden, p + 4), in[1]);
  });
}

static Tensors trainLstm(const Tensors &in) {
  return descend(in, 4, [&](const Tensor *p) {
    Tensor hidden = in[1], cell = in[2];
    for (int64_t t = 0; t < in[0].size(0); ++t) {
      Tensors gates = split(
          matmul(in[0][t], p[0]) + matmul(hidden, p[2]) + p[1] + p[3], 4, -1);
      cell = sigmoid(gates[1]) * cell + sigmoid(gates[0]) * tanh(gates[2]);
      hidden = sigmoid(gates[3]) * tanh(cell);
    }
    return nn::crossEntropy(linear(hidden, p + 4), in[3]);
  });
}

static Tensors trainGpt(const Tensors &in) {
  return descend(in, 2, [&](const Tensor *p) {
    Tensor hidden = in[0];
    for (int layer = 0; layer < 3; ++layer, p += 12)
      hidden = block(hidden, p, 4);
    return nn::crossEntropy(reshape(linear(hidden, p), {-1, 96}), in[1]);
  });
}

//===----------------------------------------------------------------------===//
// Small programs
//===----------------------------------------------------------------------===//

static Tensors pendulums(const Tensors &in) {
  Tensor angle = in[0], speed = in[1];
  for (int step = 0; step < 20; ++step) {
    speed = speed - 0.01 * sin(angle);
    angle = angle + 0.01 * speed;
  }
  return {angle, speed};
}

static Tensors logisticStep(const Tensors &in) {
  return descend(in, 2, [&](const Tensor *p) {
    return mean(pow(sigmoid(matmul(in[0], p[0])) - in[1], 2));
  });
}

static Tensors normals(std::initializer_list<Shape> shapes) {
  Tensors tensors;
  for (const Shape &shape : shapes)
    tensors.push_back(normal(shape));
  return tensors;
}

static const Workload Workloads[] = {
    {"bias_gelu", 2048, 49152,
     [](int64_t n) { return normals({{n, 1024}, {1024}, {n, 1024}}); },
     [](const Tensors &in) {
       return Tensors{nn::gelu(in[0] + in[1]) + in[2]};
     }},
    {"softmax", 2048, 65536,
     [](int64_t n) { return normals({{n, 1000}, {1000}}); },
     [](const Tensors &in) {
       return Tensors{nn::softmax(in[0] * 0.125 + in[1])};
     }},
    {"layer_norm", 2048, 65536,
     [](int64_t n) { return normals({{n, 768}, {n, 768}, {768}, {768}}); },
     [](const Tensors &in) {
       return Tensors{nn::layerNorm(in[0] + in[1], in[2], in[3])};
     }},
    {"black_scholes", 1 << 20, 1 << 25,
     [](int64_t n) {
       return Tensors{uniform(5, 30, {n}), uniform(1, 100, {n}),
                      uniform(0.25, 10, {n})};
     },
     blackScholes},
    {"adam", 256, 1536, makeAdamState, adam},
    // A pair of bodies costs about 20 operations.
    {"nbody", 2000, 72000,
     [](int64_t n) { return Tensors{normal({n, 3}), uniform(0.5, 2, {n})}; },
     nbody},
    {"heat", 1500, 8192, [](int64_t n) { return normals({{n, n}}); }, heat},
    {"nearest_centre", 50000, 10000000,
     [](int64_t n) { return normals({{n, 12}, {40, 12}}); }, nearestCentre},
    {"matmul", 1024, 4096, [](int64_t n) { return normals({{n, n}, {n, n}}); },
     product, [](double n) { return 2 * n * n * n; }},
    {"small_matmuls", 512, 40960,
     [](int64_t n) { return normals({{n, 24, 40}, {n, 40, 36}}); }, product,
     [](double n) { return 2 * n * 24 * 40 * 36; }},
    {"attention", 1, 64,
     [](int64_t n) {
       Shape shape = {n, 12, 1024, 64};
       return normals({shape, shape, shape});
     },
     [](const Tensors &in) {
       return Tensors{nn::attention(in[0], in[1], in[2], /*causal=*/true)};
     },
     [](double n) { return 2 * n * 12 * 1024 * 1024 * 64; }},
    {"residual_conv", 4, 224,
     [](int64_t n) {
       auto layer = [] {
         return Tensors{normal({64, 64, 3, 3}) * 0.04, normal({64})};
       };
       return join({{normal({n, 64, 56, 56})}, layer(), layer()});
     },
     residualConv, [](double n) { return 2 * n * 2 * 56 * 56 * 64 * 64 * 9; }},
    {"transformer_block", 1, 28,
     [](int64_t n) {
       return join({{normal({n, 256, 768})}, makeBlockWeights(768)});
     },
     [](const Tensors &in) { return Tensors{block(in[0], &in[1], 12)}; },
     [](double n) { return 2 * n * 256 * 768 * (12 * 768 + 256); }},
    {"train_mlp", 64, 0,
     [](int64_t n) {
       return join({{normal({n, 784}), random::integers(0, 10, {n})},
                    dense(784, 256),
                    dense(256, 128),
                    dense(128, 10)});
     },
     trainMlp},
    {"train_lstm", 16, 0,
     [](int64_t n) {
       return join({normals({{24, n, 32}, {n, 64}, {n, 64}}),
                    {random::integers(0, 10, {n})},
                    dense(32, 256),
                    dense(64, 256),
                    dense(64, 10)});
     },
     trainLstm},
    {"train_gpt", 8, 0,
     [](int64_t n) {
       return join({{normal({n, 64, 128}), random::integers(0, 96, {n * 64})},
                    makeBlockWeights(128),
                    makeBlockWeights(128),
                    makeBlockWeights(128),
                    dense(128, 96)});
     },
     trainGpt},
    {"pendulums", 64, 0, [](int64_t n) { return normals({{n}, {n}}); },
     pendulums},
    {"logistic_step", 256, 0,
     [](int64_t n) {
       return Tensors{normal({n, 32}), uniform(0, 1, {n}), normal({32}) * 0.2};
     },
     logisticStep}};

std::span<const Workload> bench::getWorkloads() { return Workloads; }

Tensor latten::bench::recordDistinctProgram(const Tensor &x, int64_t number) {
  // Each digit of the number is an op on a value that no other op reads.
  Tensor y = sqrt(x);
  for (; number > 0; number /= 6) {
    int64_t digit = number % 6;
    y = digit == 0   ? y + x
        : digit == 1 ? y - x
        : digit == 2 ? x - y
        : digit == 3 ? y / x
        : digit == 4 ? x / y
                     : sqrt(y);
  }
  return y;
}
