//===- main.cpp - A program that is built outside the checkout ------------===//

#include <latten/Latten.h>

#include <iostream>

int main() {
  latten::Tensor w = latten::ones({4, 3}).requireGrad();
  std::vector<latten::Tensor> rows = latten::splitByRef(w * 2.0f, {1, 3}, 0);
  latten::Tensor loss = latten::sum(rows[1] * rows[1].detach());
  latten::Tensor total = latten::sum(latten::grad(loss, {w})[0]);
  std::cout << loss.item<float>() << " " << total.item<float>();
  try {
    latten::matmul(w, w);
  } catch (const latten::Error &) {
    std::cout << " caught\n";
  }
}
