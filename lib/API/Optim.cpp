//===- Optim.cpp - Optimizers and gradient clipping -----------------------===//

#include "Composites.h"

using namespace latten;
using namespace latten::optim;

using Tensors = std::vector<Tensor>;

static Tensor widen(const Tensor &x) {
  return castTo(x, computeType(x.dtype()));
}

static void checkNotNegative(std::string_view function, std::string_view name,
                             const Number &value) {
  if (!(value >= 0))
    fail(function, ": ", name, " must be 0 or more, not ", value.peek());
}

Optimizer::Optimizer(std::string_view name, Tensors parameters,
                     double learningRate)
    : name(name), targets(std::move(parameters)) {
  if (targets.empty())
    fail(name, ": there are no parameters");
  DeviceScope scope(Call(name, targets).getDevice());
  rate = zeros({}, DType::Float64);
  setLearningRate(learningRate);
  steps = zeros({std::ssize(targets)}, DType::Int64);
  state = {{"lr", rate}, {"steps", steps}};

  llvm::DenseSet<TensorImpl *> seen;
  for (auto [index, target] : llvm::enumerate(targets)) {
    if (!isFloat(target.dtype()))
      fail<Error::Kind::Type>(name, ": parameter ", index, " is ",
                              target.desc(), ", not a float");
    if (!seen.insert(&target.getImpl()).second)
      fail(name, ": parameter ", index, " is given twice");
    checkWritable(target.detach());
    Tensor &master = masters.emplace_back();
    if (isHalf(target.dtype())) {
      master = widen(target.detach());
      state.emplace_back(toText("state.", index, ".master"), master);
    }
  }
}

Tensors Optimizer::addState(const std::string &stateName) {
  Tensors added;
  for (auto [index, target] : llvm::enumerate(targets)) {
    added.push_back(
        zeros(target.shape(), computeType(target.dtype()), target.device()));
    state.emplace_back(toText("state.", index, '.', stateName), added.back());
  }
  return added;
}

double Optimizer::getLearningRate() const { return rate.item<double>(); }

void Optimizer::setLearningRate(const Operand &value) {
  if (value.isScalar())
    checkNotNegative(name, "the learning rate", value.number());
  NoGradScope noHistory;
  rate.assign(value);
}

void Optimizer::zeroGrad() const {
  for (const Tensor &target : targets)
    target.clearGrad();
}

void Optimizer::step() { step(gradientsOf(targets)); }

void Optimizer::step(const Tensors &gradients) {
  if (gradients.size() != targets.size())
    fail(name, ": ", gradients.size(), " gradients are given for ",
         targets.size(), " parameters");
  NoGradScope noHistory;
  Tensors values(targets.size()), wideGradients(targets.size());
  std::vector<bool> moves(targets.size());
  for (auto [i, target, gradient] : llvm::enumerate(targets, gradients)) {
    if (!gradient.defined())
      continue;
    if (Call call(name, {target, gradient}); gradient.shape() != target.shape())
      call.reject("gradient ", i, " must have the shape of its parameter");
    moves[i] = true;
    values[i] = widen(target);
    // The master is stale wherever something else has written the parameter.
    if (masters[i].defined())
      values[i] = where(castTo(masters[i], target.dtype()) == target,
                        masters[i], values[i]);
    // A copy, in case a gradient aliases a parameter or the state.
    wideGradients[i] = astype(gradient, values[i].dtype());
  }
  if (llvm::is_contained(moves, false))
    steps += fromVector(moves, {}, steps.device());
  else
    steps += constantLike(steps, 1);

  update(values, wideGradients);
  for (auto [target, master, value] : llvm::zip(targets, masters, values)) {
    if (!value.defined())
      continue;
    target.assign(value);
    if (master.defined())
      master.assign(value);
  }
}

SGD::SGD(Tensors parameters, const SGDOptions &options)
    : Optimizer("SGD", std::move(parameters), options.learningRate),
      options(options) {
  checkNotNegative("SGD", "the momentum", options.momentum);
  checkNotNegative("SGD", "the weight decay", options.weightDecay);
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
    fail("SGD: Nesterov's method needs momentum, and no dampening");
  if (options.momentum != 0)
    velocities = addState("momentum_buffer");
}

void SGD::update(Tensors &values, const Tensors &gradients) {
  for (auto [i, value, gradient] : llvm::enumerate(values, gradients)) {
    if (!gradient.defined())
      continue;
    Tensor slope = options.maximize ? -gradient : gradient;
    if (options.weightDecay != 0)
      slope = slope + value * options.weightDecay;
    if (options.momentum != 0) {
      // The first step is not dampened.
      Tensor push =
          options.dampening == 0
              ? slope
              : where(steps[i] == 1, slope, slope * (1 - options.dampening));
      velocities[i].assign(velocities[i] * options.momentum + push);
      slope = options.nesterov ? slope + velocities[i] * options.momentum
                               : velocities[i];
    }
    value = value - slope * castTo(rate, value.dtype());
  }
}

AdamW::AdamW(Tensors parameters, const AdamWOptions &options)
    : Optimizer("AdamW", std::move(parameters), options.learningRate),
      options(options) {
  for (double beta : {options.beta1, options.beta2})
    if (!(beta >= 0 && beta < 1))
      fail("AdamW: each beta must be from 0 to below 1, not ", beta);
  checkNotNegative("AdamW", "epsilon", options.epsilon);
  checkNotNegative("AdamW", "the weight decay", options.weightDecay);
  means = addState("exp_avg");
  squares = addState("exp_avg_sq");
  if (options.amsgrad)
    largestSquares = addState("max_exp_avg_sq");
}

void AdamW::update(Tensors &values, const Tensors &gradients) {
  // In float64, where 1 - beta^step does not cancel, for all parameters at
  // once.
  Tensor counts = castTo(steps, DType::Float64);
  Tensor stepSizes = rate / (1 - pow(options.beta1, counts));
  Tensor rootScales = rsqrt(1 - pow(options.beta2, counts));
  Tensor decay = 1 - rate * options.weightDecay;
  for (auto [i, value, gradient] : llvm::enumerate(values, gradients)) {
    if (!gradient.defined())
      continue;
    DType type = value.dtype();
    Tensor slope = options.maximize ? -gradient : gradient;
    means[i].assign(means[i] * options.beta1 + slope * (1 - options.beta1));
    squares[i].assign(squares[i] * options.beta2 +
                      square(slope) * (1 - options.beta2));
    if (options.amsgrad)
      largestSquares[i].assign(maximum(largestSquares[i], squares[i]));
    Tensor root = sqrt(options.amsgrad ? largestSquares[i] : squares[i]);
    value = value * castTo(decay, type) -
            means[i] * castTo(stepSizes[i], type) /
                (root * castTo(rootScales[i], type) + options.epsilon);
  }
}

Tensors optim::gradientsOf(const Tensors &parameters) {
  Tensors gradients;
  for (const Tensor &parameter : parameters)
    gradients.push_back(parameter.grad());
  return gradients;
}

static Tensors selectFloats(std::string_view function,
                            const Tensors &gradients) {
  Tensors selected;
  llvm::copy_if(gradients, std::back_inserter(selected),
                std::mem_fn(&Tensor::defined));
  Call call(function, selected);
  for (const Tensor &gradient : selected)
    if (!isFloat(gradient.dtype()))
      call.reject<Error::Kind::Type>("gradients must be floats, not ",
                                     gradient.dtype());
  return selected;
}

Tensor optim::clipNorm(const Tensors &gradients, const Number &maxNorm,
                       double order) {
  checkNotNegative("clipNorm", "the largest norm", maxNorm);
  if (!(order > 0))
    fail("clipNorm: the order must be positive, not ", order);
  Tensors selected = selectFloats("clipNorm", gradients);
  if (selected.empty())
    return zeros({});
  NoGradScope noHistory;
  Tensors wide;
  for (const Tensor &gradient : selected)
    wide.push_back(widen(gradient));
  Tensor norm = composite::normOf(wide, order, Axes::all(), /*keepDims=*/false);
  Tensor factor = composite::getClipFactor(norm, maxNorm);
  for (auto [gradient, value] : llvm::zip(selected, wide))
    gradient.assign(value * castTo(factor, value.dtype()));
  return norm;
}

void optim::clipValue(const Tensors &gradients, const Number &limit) {
  checkNotNegative("clipValue", "the limit", limit);
  NoGradScope noHistory;
  for (const Tensor &gradient : selectFloats("clipValue", gradients))
    gradient.assign(clip(gradient, -limit, limit));
}
