//===- nbody.cpp - An n-body simulation, beside the plain loop ------------===//

#include <latten/Latten.h>

#include <chrono>
#include <cmath>
#include <cstdio>

using namespace latten;

static constexpr int64_t Bodies = 2000;
static constexpr int Steps = 20;
static constexpr float TimeStep = 1e-4F;
static constexpr float Softening = 0.01F;

/// Ordinary array code. `delta` would take 48 MB, but it is never stored.
static void step(Tensor &position, Tensor &velocity, const Tensor &mass) {
  Tensor delta = position[NewAxis] - position[Slice{}, NewAxis];
  Tensor r2 = sum(delta * delta, -1) + Softening;
  Tensor pull = mass / (r2 * sqrt(r2));
  velocity += TimeStep * sum(delta * pull[Ellipsis, NewAxis], 1);
  position += TimeStep * velocity;
}

static void step(std::vector<float> &position, std::vector<float> &velocity,
                 const std::vector<float> &mass) {
  for (int64_t i = 0; i < Bodies; ++i) {
    float force[3] = {};
    for (int64_t j = 0; j < Bodies; ++j) {
      float delta[3];
      float r2 = Softening;
      for (int c = 0; c < 3; ++c) {
        delta[c] = position[3 * j + c] - position[3 * i + c];
        r2 += delta[c] * delta[c];
      }
      float pull = mass[j] / (r2 * std::sqrt(r2));
      for (int c = 0; c < 3; ++c)
        force[c] += delta[c] * pull;
    }
    for (int c = 0; c < 3; ++c)
      velocity[3 * i + c] += TimeStep * force[c];
  }
  for (size_t k = 0; k < position.size(); ++k)
    position[k] += TimeStep * velocity[k];
}

template <typename Function>
static double millisecondsPerStep(int steps, Function function) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i)
    function();
  std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  return time.count() / steps;
}

int main() {
  Tensor position = random::normal({Bodies, 3});
  Tensor velocity = zeros({Bodies, 3});
  Tensor mass = random::uniform({Bodies}) + 0.5;
  std::vector<float> plainPosition = position.toVector<float>();
  std::vector<float> plainVelocity = velocity.toVector<float>();
  std::vector<float> plainMass = mass.toVector<float>();

  auto lattenStep = [&] {
    step(position, velocity, mass);
    materialize({position, velocity});
  };
  Stats before = stats();
  lattenStep();
  Stats after = stats();
  double fused = millisecondsPerStep(Steps - 1, lattenStep);
  double plain = millisecondsPerStep(
      Steps, [&] { step(plainPosition, plainVelocity, plainMass); });

  Tensor expected = fromVector(plainVelocity, Shape{Bodies, 3});
  auto error =
      (max(abs(velocity - expected)) / max(abs(expected))).item<double>();
  std::printf("%ld bodies, %d steps\n", Bodies, Steps);
  std::printf("kernels per step  %ld, compiled once in %.1f ms\n",
              after.kernels_launched - before.kernels_launched,
              1e-6 * static_cast<double>(after.compile_nanoseconds -
                                         before.compile_nanoseconds));
  std::printf("Latten            %.3f ms per step, on %d threads\n", fused,
              numThreads());
  std::printf("plain loop        %.3f ms per step, %.1f times as long\n", plain,
              plain / fused);
  std::printf("difference        %.1e of the largest velocity\n", error);
  return error < 1e-4 ? 0 : 1;
}
