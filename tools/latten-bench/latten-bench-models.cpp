//===- latten-bench-models.cpp - Times the C++ examples -------------------===//
//
// models.py runs this. It prints the seconds of each call, and saves a result.
//
//===----------------------------------------------------------------------===//

#include "GPT2.h"
#include "Transformer.h"

#include <chrono>
#include <iostream>

using namespace latten;

using Work = std::function<Tensor()>;

static Work processPrompt(const std::string &folder, const Tensor &prompt) {
  auto model = std::make_shared<gpt2::Model>(folder, DType::Float32);
  return [model, tokens = prompt.toVector<int64_t>()] {
    return gpt2::Text(*model, std::ssize(tokens)).append(tokens);
  };
}

/// Each call makes one token.
static Work generate(const std::string &folder, const Tensor &prompt,
                     DType type) {
  auto model = std::make_shared<gpt2::Model>(folder, type);
  auto text = std::make_shared<gpt2::Text>(*model, model->config.positions);
  return [model, text, tokens = prompt.toVector<int64_t>()]() mutable {
    Tensor logits = text->append(tokens);
    tokens = {argmax(logits).item<int64_t>()};
    return logits;
  };
}

static auto loadTransformer(const std::string &weights) {
  auto model = std::make_shared<transformer::Model>(
      loadDescs(weights).at("norm.bias").shape[0]);
  model->load(weights);
  return model;
}

static Work train(const std::string &weights, const Tensor &windows,
                  bool isCompiled) {
  auto model = loadTransformer(weights);
  auto optimizer = std::make_shared<optim::AdamW>(model->parameters());
  TensorFunction step = [model, optimizer](const std::vector<Tensor> &in) {
    return std::vector{transformer::learn(*model, *optimizer, in[0])};
  };
  if (isCompiled)
    step = compile(step);
  return [step, windows] {
    Tensor loss = step({windows})[0];
    barrier();
    return loss;
  };
}

static Work trainOnRanks(const std::string &weights, const Tensor &windows) {
  auto model = loadTransformer(weights);
  auto optimizer = std::make_shared<distributed::ShardedOptimizer>(
      *model, distributed::shard<optim::AdamW>(),
      distributed::ShardedOptions{.maxNorm = 1});
  CompiledFunction step =
      compile([model, optimizer](const std::vector<Tensor> &in) {
        return std::vector{transformer::learn(*model, *optimizer, in[0])};
      });
  return [step, windows] { return step({windows})[0]; };
}

int main(int argc, char **argv) try {
  if (argc != 6 && argc != 7)
    throw std::invalid_argument("usage: latten-bench-models CASE WEIGHTS "
                                "INPUT.npy OUTPUT.npy CALLS [TRACE]");
  std::string name = argv[1], weights = argv[2];
  Tensor input = loadNpy(argv[3]);
  Work work;
  if (name == "prompt")
    work = processPrompt(weights, input);
  else if (name == "generate" || name == "generate-bfloat16")
    work = generate(weights, input,
                    name == "generate" ? DType::Float32 : DType::BFloat16);
  else if (name == "train" || name == "train-compile")
    work = train(weights, input, name != "train");
  else if (name == "train-ranks")
    work = trainOnRanks(weights, input);
  else
    throw std::invalid_argument("there is no case '" + name + "'");

  bool reports = distributed::rank() == 0;
  Tensor result;
  for (int call = std::stoi(argv[5]); call > 0; --call) {
    std::optional<ProfilerScope> profile;
    if (reports && argc == 7 && call == 1)
      profile.emplace(argv[6]);
    auto start = std::chrono::steady_clock::now();
    result = work();
    materialize(result);
    std::chrono::duration<double> seconds =
        std::chrono::steady_clock::now() - start;
    if (reports)
      std::cout << seconds.count() << '\n';
  }
  if (reports)
    saveNpy(argv[4], result);
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
