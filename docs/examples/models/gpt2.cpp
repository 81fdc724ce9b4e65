//===- gpt2.cpp - Continuing a text with GPT-2 ----------------------------===//
//
// It takes and prints token ids. gpt2_text.py makes them from text, and back.
//
//===----------------------------------------------------------------------===//

#include "GPT2.h"
#include "Arguments.h"

#include <iostream>
#include <unistd.h>

using namespace latten;

static constexpr const char *Usage = R"(usage: gpt2 [OPTION...] FOLDER TOKEN...
  -n COUNT  how many tokens to generate (50)
  -b        keep the weights as bfloat16
  -l FILE   save the logits of each step, in NumPy's format
  -v        after each token, print how many kernels have been compiled)";

int main(int argc, char **argv) try {
  int64_t count = 50;
  DType type = DType::Float32;
  std::string logitsPath;
  bool isVerbose = false;
  for (int option; (option = getopt(argc, argv, "n:bl:v")) != -1;) {
    if (option == 'n')
      count = parseCount(optarg);
    else if (option == 'b')
      type = DType::BFloat16;
    else if (option == 'l')
      logitsPath = optarg;
    else if (option == 'v')
      isVerbose = true;
    else
      throw std::invalid_argument(Usage);
  }
  if (argc < optind + 2)
    throw std::invalid_argument(Usage);
  std::vector<int64_t> tokens;
  for (int i = optind + 1; i < argc; ++i)
    tokens.push_back(parseCount(argv[i]));

  gpt2::Model model(argv[optind], type);
  gpt2::Text text(model, std::ssize(tokens) + count - 1);
  std::vector<Tensor> allLogits;
  for (int64_t step = 0; step < count; ++step) {
    Tensor logits = text.append(tokens);
    tokens = {argmax(logits).item<int64_t>()};
    std::cout << tokens[0] << std::endl;
    if (!logitsPath.empty())
      allLogits.push_back(logits);
    if (isVerbose)
      std::cerr << stats().kernels_compiled << '\n';
  }
  if (!allLogits.empty())
    saveNpy(logitsPath, stack(allLogits));
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
