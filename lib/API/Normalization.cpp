//===- Normalization.cpp - Layer, RMS, group and batch norm ---------------===//

#include "Composites.h"

#include <cmath>

using namespace latten;

namespace latten::composite {

/// Each defined one of `vectors` must have an element for each item of `axis`.
static void checkVectors(const Call &call, const Tensor &x, int axis,
                         std::initializer_list<Tensor> vectors,
                         std::string_view names) {
  Shape shape = {x.size(axis)};
  for (const Tensor &vector : vectors)
    if (vector.defined() && vector.shape() != shape)
      call.reject(names, " must have the shape ", shape);
}

static void checkChannels(const Call &call, const Tensor &x) {
  if (x.rank() < 2)
    call.reject("needs an input [batch, channels, ...]");
}

/// `vector`, ready to meet the items of `axis` in `x`.
static Tensor spreadOver(const Tensor &x, int axis, const Tensor &vector) {
  Tensor wide = castTo(vector, x.dtype());
  return axis == x.rank() - 1 ? wide : layAlong(wide, axis, x.rank());
}

static Tensor scaleAndShift(Tensor x, int axis, const Tensor &weight,
                            const Tensor &bias) {
  if (weight.defined())
    x = x * spreadOver(x, axis, weight);
  return bias.defined() ? x + spreadOver(x, axis, bias) : x;
}

static Tensor divideRowsByRMS(const Tensor &x, double epsilon) {
  return x * rsqrt(mean(square(x), -1, /*keepDims=*/true) + epsilon);
}

static Tensor standardizeRows(const Tensor &x, double epsilon) {
  return divideRowsByRMS(x - mean(x, -1, /*keepDims=*/true), epsilon);
}

static Tensor layerNorm(const Tensor &input, const Tensor &weight,
                        const Tensor &bias, double epsilon) {
  Call call("layerNorm", {input, weight, bias});
  int last = call.axis(-1, input.rank());
  checkVectors(call, input, last, {weight, bias}, "the weight and bias");
  return inWideFloats(input, [&](const Tensor &x) {
    return scaleAndShift(standardizeRows(x, epsilon), last, weight, bias);
  });
}

static Tensor rmsNorm(const Tensor &input, const Tensor &weight,
                      std::optional<double> epsilon) {
  Call call("rmsNorm", {input, weight});
  int last = call.axis(-1, input.rank());
  checkVectors(call, input, last, {weight}, "the weight");
  double ofType = input.dtype() == DType::Float64
                      ? std::numeric_limits<double>::epsilon()
                      : std::numeric_limits<float>::epsilon();
  return inWideFloats(input, [&](const Tensor &x) {
    return scaleAndShift(divideRowsByRMS(x, epsilon.value_or(ofType)), last,
                         weight, {});
  });
}

static Tensor groupNorm(const Tensor &input, int64_t groups,
                        const Tensor &weight, const Tensor &bias,
                        double epsilon) {
  Call call("groupNorm", {input, weight, bias});
  checkChannels(call, input);
  if (groups < 1 || input.size(1) % groups)
    call.reject(input.size(1), " channels do not make ", groups, " groups");
  checkVectors(call, input, 1, {weight, bias}, "the weight and bias");
  Shape item = input.shape();
  item.erase(0);
  return inWideFloats(input, [&](const Tensor &x) {
    Tensor rows = reshape(x, {x.size(0), groups, item.product() / groups});
    return scaleAndShift(reshape(standardizeRows(rows, epsilon), x.shape()), 1,
                         weight, bias);
  });
}

static void moveTowards(const Tensor &running, const Tensor &value,
                        double momentum) {
  running.assign(castTo(running, computeType(running.dtype())) *
                     (1 - momentum) +
                 value * momentum);
}

static Tensor batchNorm(const Tensor &input, const Tensor &runningMean,
                        const Tensor &runningVar, const Tensor &weight,
                        const Tensor &bias,
                        const nn::BatchNormOptions &options) {
  Call call("batchNorm", {input, runningMean, runningVar, weight, bias});
  checkChannels(call, input);
  checkVectors(call, input, 1, {runningMean, runningVar, weight, bias},
               "the running statistics, weight and bias");
  bool tracks = runningMean.defined();
  if (tracks != runningVar.defined())
    call.reject("needs both running statistics or neither");
  if (tracks && !(isFloat(runningMean.dtype()) && isFloat(runningVar.dtype())))
    call.reject<Error::Kind::Type>("the running statistics must be floats");
  if (!tracks && !options.training)
    call.reject("needs running statistics unless it is training");
  Dims others = call.axes(Axes::all(), input.rank());
  others.erase(1);
  Shape ofChannel = input.shape();
  ofChannel.erase(1);
  auto count = static_cast<double>(ofChannel.product());
  if (options.training && count == 1)
    call.reject("training needs more than one value for each channel");

  return inWideFloats(input, [&](const Tensor &x) {
    Tensor centre = options.training ? mean(x, others) : runningMean.detach();
    Tensor centred = x - spreadOver(x, 1, centre);
    Tensor variance = options.training ? mean(square(centred), others)
                                       : castTo(runningVar.detach(), x.dtype());
    if (options.training && tracks && count > 0) {
      NoGradScope noHistory;
      moveTowards(runningMean, centre, options.momentum);
      moveTowards(runningVar, variance * (count / (count - 1)),
                  options.momentum);
    }
    Tensor factor =
        scaleAndShift(rsqrt(variance + options.epsilon), 0, weight, {});
    return scaleAndShift(centred, 1, factor, bias);
  });
}

static Tensor normalize(const Tensor &input, double order, int64_t axis,
                        double epsilon) {
  Call call("normalize", {input});
  Dims axes = call.axes(axis, input.rank());
  if (!(order > 0))
    call.reject("the order must be positive, not ", order);
  return inWideFloats(input, [&](const Tensor &x) {
    return x / maximum(normOf(x, order, axes, /*keepDims=*/true), epsilon);
  });
}

} // namespace latten::composite

Tensor composite::normOf(llvm::ArrayRef<Tensor> parts, double order,
                         const Axes &axes, bool keepDims) {
  bool takesLargest = std::isinf(order);
  Tensor total;
  for (const Tensor &x : parts) {
    Tensor share =
        takesLargest && x.numElements()
            ? max(abs(x), axes, keepDims)
            : sum(order == 2 ? square(x) : pow(abs(x), order), axes, keepDims);
    total = !total.defined() ? share
            : takesLargest   ? maximum(total, share)
                             : total + share;
  }
  if (takesLargest)
    return total;
  // A root has no finite gradient at 0.
  Tensor isZero = total == constantLike(total, 0);
  Tensor tame = where(isZero, constantLike(total, 1), total);
  return where(isZero, total, order == 2 ? sqrt(tame) : pow(tame, 1 / order));
}

LATTEN_NN_FUNCTOR(layerNorm);
Tensor nn::layerNorm(const Tensor &x, const Tensor &weight, const Tensor &bias,
                     double epsilon) {
  return layerNormFunctor(x, weight, bias, epsilon);
}

LATTEN_NN_FUNCTOR(rmsNorm);
Tensor nn::rmsNorm(const Tensor &x, const Tensor &weight,
                   std::optional<double> epsilon) {
  return rmsNormFunctor(x, weight, epsilon);
}

LATTEN_NN_FUNCTOR(groupNorm);
Tensor nn::groupNorm(const Tensor &x, int64_t groups, const Tensor &weight,
                     const Tensor &bias, double epsilon) {
  return groupNormFunctor(x, groups, weight, bias, epsilon);
}

LATTEN_NN_FUNCTOR(batchNorm);
Tensor nn::batchNorm(const Tensor &x, const Tensor &runningMean,
                     const Tensor &runningVar, const Tensor &weight,
                     const Tensor &bias, const BatchNormOptions &options) {
  return batchNormFunctor(x, runningMean, runningVar, weight, bias, options);
}

LATTEN_NN_FUNCTOR(normalize);
Tensor nn::normalize(const Tensor &x, double order, int64_t axis,
                     double epsilon) {
  return normalizeFunctor(x, order, axis, epsilon);
}
