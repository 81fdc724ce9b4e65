//===- Optim.h - Optimizers and gradient clipping ---------------*- C++ -*-===//
//
// Arguments and results are those of PyTorch's. Everything that changes between
// steps is a tensor that is written in place, so a step can be compiled.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_OPTIM_H
#define LATTEN_API_OPTIM_H

#include "latten/API/State.h"

namespace latten::optim {

/// Its state is "lr", the vector "steps", and "state.<index>.<name>" for each
/// parameter. A parameter of a half type has float32 state, and a float32
/// "master" copy in which updates too small for it add up.
class Optimizer : public Stateful {
public:
  /// Updates each parameter that has a `grad`.
  void step();
  /// The same with a gradient for each parameter, or an undefined tensor. The
  /// parameters may then be any writable floats, such as pieces of a tensor.
  void step(const std::vector<Tensor> &gradients);
  void zeroGrad() const;

  const std::vector<Tensor> &parameters() const { return targets; }
  double getLearningRate() const;
  /// Takes a number, or a tensor with no axes. Compiled steps see the change.
  void setLearningRate(const Operand &value);

protected:
  /// The parameters must be distinct floats on one device.
  Optimizer(std::string_view name, std::vector<Tensor> parameters,
            double learningRate);

  /// A tensor of zeros for each parameter, which is saved under `name`.
  std::vector<Tensor> addState(const std::string &name);
  /// Replaces each of `values` whose gradient is defined with its next value.
  /// Both are float32 or float64, and `steps` counts this step already.
  virtual void update(std::vector<Tensor> &values,
                      const std::vector<Tensor> &gradients) = 0;
  NamedTensors listState() const override { return state; }

  /// A float64 number.
  Tensor rate;
  /// How many updates each parameter has had.
  Tensor steps;

private:
  std::string_view name;
  std::vector<Tensor> targets, masters;
  NamedTensors state;
};

struct SGDOptions {
  double learningRate = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weightDecay = 0;
  bool nesterov = false;
  bool maximize = false;
};

class SGD : public Optimizer {
public:
  using OptionsType = SGDOptions;
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions &options = {});

private:
  void update(std::vector<Tensor> &values,
              const std::vector<Tensor> &gradients) override;

  SGDOptions options;
  std::vector<Tensor> velocities;
};

struct AdamWOptions {
  double learningRate = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;
  double epsilon = 1e-8;
  double weightDecay = 1e-2;
  bool amsgrad = false;
  bool maximize = false;
};

class AdamW : public Optimizer {
public:
  using OptionsType = AdamWOptions;
  explicit AdamW(std::vector<Tensor> parameters,
                 const AdamWOptions &options = {});

private:
  void update(std::vector<Tensor> &values,
              const std::vector<Tensor> &gradients) override;

  AdamWOptions options;
  std::vector<Tensor> means, squares, largestSquares;
};

/// The `grad` of each of `parameters`, defined or not.
std::vector<Tensor> gradientsOf(const std::vector<Tensor> &parameters);

// These write to the defined ones of `gradients`.

/// Scales them so that their joint norm of the given `order` is at most
/// `maxNorm`, and returns the norm that they had.
Tensor clipNorm(const std::vector<Tensor> &gradients, const Number &maxNorm,
                double order = 2);
/// Limits each element to the range from `-limit` to `limit`.
void clipValue(const std::vector<Tensor> &gradients, const Number &limit);

} // namespace latten::optim

#endif // LATTEN_API_OPTIM_H
