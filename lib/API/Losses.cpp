//===- Losses.cpp - Loss functions ----------------------------------------===//

#include "Composites.h"

using namespace latten;
using nn::Reduction;

namespace latten::composite {

static Tensor reduceLosses(const Tensor &losses, Reduction reduction) {
  return reduction == Reduction::None  ? losses
         : reduction == Reduction::Sum ? sum(losses)
                                       : mean(losses);
}

namespace {
/// Logits in wide floats, with their classes along `axis`.
struct Prediction {
  Prediction(const Tensor &logits, int axis, const Tensor &classWeights)
      : axis(axis), shifted(shiftBelowZero(logits, {axis})),
        logTotal(log(sum(exp(shifted), axis))) {
    if (classWeights.defined())
      weights =
          layAlong(castTo(classWeights, logits.dtype()), axis, logits.rank());
  }

  /// The weighted loss that each item would have for each class.
  Tensor getLossesByClass() const {
    Tensor losses = expandDims(logTotal, axis) - shifted;
    return weights.defined() ? losses * weights : losses;
  }
  /// `losses`, mixed with those of evenly spread targets.
  Tensor smooth(const Tensor &losses, double share) const {
    return share == 0
               ? losses
               : losses * (1 - share) + mean(getLossesByClass(), axis) * share;
  }

  int axis;
  Tensor shifted, logTotal, weights;
};
} // namespace

static Tensor compareWithLabels(const Call &call, const Prediction &prediction,
                                const Tensor &labels,
                                const nn::CrossEntropyOptions &options,
                                std::source_location caller) {
  const auto &[axis, shifted, logTotal, weights] = prediction;
  Tensor counts =
      Scalar(options.ignoreIndex).fits(labels.dtype())
          ? labels != constantLike(labels, options.ignoreIndex)
          : constant({DType::Bool, labels.shape()}, true, labels.device());
  Tensor checked =
      checkClasses(call, where(counts, labels, constantLike(labels, 0)),
                   shifted.size(axis), {"crossEntropy", caller, axis, false});
  Tensor classes = positions(shifted.size(axis), shifted.device());
  // A mask, unlike a gather, fuses into the row's passes, and so does its
  // gradient.
  Tensor isLabel = layAlong(classes, axis, shifted.rank()) ==
                   expandDims(castTo(checked, classes.dtype()), axis);
  Tensor zero = constantLike(shifted, 0);
  Tensor losses = logTotal - sum(where(isLabel, shifted, zero), axis);
  Tensor shares = constantLike(shifted, 1);
  if (weights.defined()) {
    shares = sum(where(isLabel, weights, zero), axis);
    losses = losses * shares;
  }
  losses =
      where(counts, prediction.smooth(losses, options.labelSmoothing), zero);
  if (options.reduction == Reduction::Mean)
    return sum(losses) / sum(where(counts, shares, zero));
  return reduceLosses(losses, options.reduction);
}

static Tensor crossEntropy(const Tensor &logits, const Tensor &labels,
                           const nn::CrossEntropyOptions &options,
                           std::source_location caller) {
  Call call("crossEntropy", {logits, labels, options.weight});
  int axis = call.axis(logits.rank() > 1 ? 1 : 0, logits.rank());
  Shape items = logits.shape();
  items.erase(axis);
  bool hasProbabilities =
      isFloat(labels.dtype()) && labels.shape() == logits.shape();
  if (!hasProbabilities && labels.shape() != items)
    call.reject("needs integer labels ", items, " or probabilities ",
                logits.shape());
  if (!hasProbabilities && !isInteger(labels.dtype()))
    call.reject<Error::Kind::Type>("labels must be integers, not ",
                                   labels.dtype());
  if (Shape classes = {logits.size(axis)};
      options.weight.defined() && options.weight.shape() != classes)
    call.reject("the weight must have the shape ", classes);
  checkFraction(call, "the label smoothing", options.labelSmoothing);
  return inWideFloats(logits, [&](const Tensor &x) {
    Prediction prediction(x, axis, options.weight);
    if (!hasProbabilities)
      return compareWithLabels(call, prediction, labels, options, caller);
    Tensor losses =
        sum(prediction.getLossesByClass() * castTo(labels, x.dtype()), axis);
    return reduceLosses(prediction.smooth(losses, options.labelSmoothing),
                        options.reduction);
  });
}

/// Applies `loss` to the elements of both, in wide floats.
static Tensor compareElements(std::string_view name, const Tensor &x,
                              const Tensor &target, Reduction reduction,
                              Tensor (*loss)(const Tensor &, const Tensor &)) {
  Call call(name, {x, target});
  // To broadcast [n, 1] with [n] would train on the wrong pairs.
  if (x.shape() != target.shape())
    call.reject("the target must have the shape ", x.shape());
  DType type = toFloat(call.promote());
  DType wide = computeType(type);
  return castTo(
      reduceLosses(loss(castTo(x, wide), castTo(target, wide)), reduction),
      type);
}

static Tensor mseLoss(const Tensor &x, const Tensor &target,
                      Reduction reduction) {
  return compareElements("mseLoss", x, target, reduction,
                         [](const Tensor &given, const Tensor &wanted) {
                           return square(given - wanted);
                         });
}

static Tensor binaryCrossEntropyWithLogits(const Tensor &logits,
                                           const Tensor &target,
                                           Reduction reduction) {
  return compareElements("binaryCrossEntropyWithLogits", logits, target,
                         reduction, [](const Tensor &x, const Tensor &chance) {
                           return (constantLike(x, 1) - chance) * x -
                                  nn::logSigmoid(x);
                         });
}

} // namespace latten::composite

LATTEN_NN_FUNCTOR(crossEntropy);
Tensor nn::crossEntropy(const Tensor &logits, const Tensor &labels,
                        const CrossEntropyOptions &options,
                        std::source_location caller) {
  return crossEntropyFunctor(logits, labels, options, caller);
}

LATTEN_NN_FUNCTOR(mseLoss);
Tensor nn::mseLoss(const Tensor &x, const Tensor &target, Reduction reduction) {
  return mseLossFunctor(x, target, reduction);
}

LATTEN_NN_FUNCTOR(binaryCrossEntropyWithLogits);
Tensor nn::binaryCrossEntropyWithLogits(const Tensor &logits,
                                        const Tensor &target,
                                        Reduction reduction) {
  return binaryCrossEntropyWithLogitsFunctor(logits, target, reduction);
}
