//===- train.cpp - Fitting a small network to a spiral --------------------===//

#include <latten/Latten.h>

#include <cstdio>

using namespace latten;

int main() {
  // Two interleaved spirals, one for each label.
  Tensor labels = arange(256) % 2;
  Tensor radius = linspace(0.1, 1, 256);
  Tensor angle = radius * 6 + labels * 3.14159;
  Tensor points = stack({radius * cos(angle), radius * sin(angle)}, 1);

  std::vector<Tensor> weights = {random::normal({2, 64}) * 2,
                                 random::normal({64}),
                                 random::normal({64, 2}) * 0.1};
  for (const Tensor &weight : weights)
    weight.requireGrad();
  auto predict = [&] {
    return matmul(tanh(matmul(points, weights[0]) + weights[1]), weights[2]);
  };

  // No step says when to run: forward, backward and update fuse by themselves.
  for (int step = 0; step <= 4000; ++step) {
    Tensor loss = nn::crossEntropy(predict(), labels);
    std::vector<Tensor> gradients = grad(loss, weights);
    if (step % 1000 == 0)
      std::printf("step %4d  loss %.4f\n", step, loss.item<double>());
    NoGradScope noHistory;
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] -= 0.2 * gradients[i];
  }

  auto accuracy = mean(argmax(predict(), 1) == labels).item<double>();
  std::printf("accuracy %.2f, from %ld programs of which %ld were compiled\n",
              accuracy, stats().programs_run, stats().programs_compiled);
  return accuracy > 0.95 ? 0 : 1;
}
