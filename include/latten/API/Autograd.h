//===- Autograd.h - Gradients -----------------------------------*- C++ -*-===//

#ifndef LATTEN_API_AUTOGRAD_H
#define LATTEN_API_AUTOGRAD_H

#include "latten/API/Tensor.h"

#include <functional>

namespace latten {

struct GradOptions {
  /// Keeps the history, so that it can be swept again.
  bool retainGraph = false;
  /// Gives the gradients a history of their own. Implies `retainGraph`.
  bool createGraph = false;
};

/// The gradient of the one-element `output` with respect to each of `inputs`,
/// which need a gradient; zeros where the output does not depend on one.
std::vector<Tensor> grad(const Tensor &output,
                         const std::vector<Tensor> &inputs,
                         GradOptions options = {});

inline Tensor detach(const Tensor &x) { return x.detach(); }

/// While one exists, its thread records no history, and may write to leaves.
class NoGradScope {
public:
  NoGradScope();
  ~NoGradScope();
  NoGradScope(const NoGradScope &) = delete;
  NoGradScope &operator=(const NoGradScope &) = delete;

private:
  bool wasEnabled;
};

bool isGradEnabled();

/// Maps the gradient of a function's output to one for each input; an undefined
/// tensor stands for zeros. It also gets the values that the inputs and the
/// output had in the call.
using GradientFunction = std::function<std::vector<Tensor>(
    const std::vector<Tensor> &inputs, const Tensor &output,
    const Tensor &outputGrad)>;

/// Returns `forward(inputs)`, with `gradient` in place of the history of the
/// ops that it used. Both are ordinary array code, and fuse as such.
Tensor
withGradient(const std::vector<Tensor> &inputs,
             const std::function<Tensor(const std::vector<Tensor> &)> &forward,
             GradientFunction gradient);

} // namespace latten

#endif // LATTEN_API_AUTOGRAD_H
