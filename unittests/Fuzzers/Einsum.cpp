//===- Einsum.cpp - Fuzzes the equations of einsum ------------------------===//

#include "Fuzzer.h"
#include "latten/Latten.h"

#include <cctype>

/// Operands that mostly suit the equation. A letter has the size 0 to 3, and
/// three dots stand for two axes.
static std::vector<latten::Tensor> makeOperands(std::string_view equation) {
  std::vector<std::vector<int64_t>> shapes(1);
  int dots = 0;
  for (unsigned char letter : equation.substr(0, equation.find('-'))) {
    if (letter == ',')
      shapes.emplace_back();
    else if (std::isalpha(letter))
      shapes.back().push_back(letter % 4);
    else if (letter == '.' && ++dots % 3)
      shapes.back().push_back(1 + dots % 2);
  }
  std::vector<latten::Tensor> operands;
  for (const std::vector<int64_t> &shape : shapes)
    operands.push_back(latten::ones(latten::Shape(shape)));
  return operands;
}

void fuzz(std::string_view input) {
  allowRefusal([&] { latten::einsum(input, makeOperands(input)); });
}
