//===- train_transformer.cpp - Training on a text, with checkpoints -------===//
//
// A step depends only on its number and on what a checkpoint holds, so a run
// that is killed and started again ends where an unbroken one does. Under
// mpirun the ranks share each batch, and their number may change between runs.
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "Progress.h"
#include "Transformer.h"

#include <cmath>
#include <iostream>
#include <numbers>
#include <unistd.h>

using namespace transformer;

static constexpr const char *Usage =
    R"(usage: train_transformer [OPTION...] TEXT FOLDER
Keeps checkpoint.safetensors and loss.svg in FOLDER, and resumes from there.
  -n STEPS  the length of the whole run (2000)
  -s STEP   stop early, after this step
  -c STEPS  the distance between checkpoints (100)
  -w WIDTH  the model's width (128))";

/// Rises for a twentieth of the run, and falls as a cosine.
static double scheduleRate(int64_t step, int64_t steps) {
  double done = static_cast<double>(step) / steps;
  return 3e-3 * std::min(1.0, 20.0 * (step + 1) / steps) *
         (1 + std::cos(std::numbers::pi * done)) / 2;
}

static std::string readText(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (std::ssize(text) <= Context)
    throw std::runtime_error("cannot read " + std::to_string(Context + 1) +
                             " bytes of " + path);
  return text;
}

int main(int argc, char **argv) try {
  int64_t steps = 2000, stop = INT64_MAX, interval = 100, width = 128;
  std::map<int, int64_t *> counts = {
      {'n', &steps}, {'s', &stop}, {'c', &interval}, {'w', &width}};
  for (int option; (option = getopt(argc, argv, "n:s:c:w:")) != -1;) {
    if (!counts.contains(option))
      throw std::invalid_argument(Usage);
    *counts[option] = parseCount(optarg);
  }
  if (argc != optind + 2 || interval == 0)
    throw std::invalid_argument(Usage);
  std::string bytes = readText(argv[optind]);
  Tensor text = fromBytes(std::as_bytes(std::span(bytes)), {std::ssize(bytes)},
                          DType::UInt8);
  std::filesystem::path folder = argv[optind + 1];
  std::filesystem::path checkpoint = folder / "checkpoint.safetensors";
  std::filesystem::create_directories(folder);

  distributed::init();
  bool isFirstRank = distributed::rank() == 0;
  if (distributed::worldSize() > BatchSize)
    throw std::invalid_argument("there are more ranks than windows in a batch");
  Model model(width);
  distributed::ShardedOptimizer optimizer(
      model, distributed::shard<optim::AdamW>(), {.maxNorm = 1});
  std::vector<float> losses;
  std::map<std::string, std::string> run = {
      {"steps", std::to_string(steps)},
      {"text", std::to_string(std::hash<std::string>()(bytes))}};
  if (std::filesystem::exists(checkpoint)) {
    if (loadMetadata(checkpoint) != run)
      throw std::runtime_error(checkpoint.string() +
                               " is for another text or number of steps");
    StateDict state = load(checkpoint);
    model.loadStateDict(state, {.prefix = "model."});
    optimizer.loadStateDict(state, {.prefix = "optimizer."});
    losses = state.at("losses").toVector<float>();
  }
  auto saveAll = [&] {
    StateDict state = model.stateDict("model.");
    state.merge(optimizer.stateDict("optimizer."));
    if (!isFirstRank)
      return;
    state["losses"] = fromVector(losses);
    save(checkpoint, state, run);
    drawLosses(folder / "loss.svg", losses);
  };

  CompiledFunction train = compile([&](const std::vector<Tensor> &,
                                       const std::vector<Number> &numbers) {
    random::seed(numbers[0]);
    optimizer.setLearningRate(numbers[1]);
    Tensor starts = random::integers(0, text.size(0) - Context, {BatchSize, 1});
    return std::vector{
        learn(model, optimizer, take(text, starts + arange(Context + 1)))};
  });
  for (int64_t step = std::ssize(losses); step < std::min(steps, stop);
       ++step) {
    // The first weights came from the seed 0.
    losses.push_back(
        train({}, {step + 1, scheduleRate(step, steps)})[0].item<float>());
    if (isFirstRank)
      showProgress(losses, steps);
    if (losses.size() % interval == 0)
      saveAll();
  }
  saveAll();
  if (isFirstRank)
    std::cerr << '\n';
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
