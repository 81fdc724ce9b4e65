//===- Layers.cpp - Modules that wrap one function ------------------------===//

#include "Composites.h"
#include "Initialization.h"

using namespace latten;
using namespace latten::nn;

static int64_t getFanIn(const Shape &weight) {
  return weight.product() / weight[0];
}

static Tensor drawWeight(const Shape &shape) {
  return drawWeights(shape, getFanIn(shape));
}

static Tensor drawBias(const Tensor &weight, bool isWanted) {
  return isWanted ? drawWeights({weight.size(0)}, getFanIn(weight.shape()))
                  : Tensor();
}

Linear::Linear(int64_t inputs, int64_t outputs, bool hasBias)
    : weight(addParameter("weight",
                          drawWeight(checkSizes("Linear", {outputs, inputs})))),
      bias(addParameter("bias", drawBias(weight, hasBias))) {}

Tensor Linear::operator()(const Tensor &x) const {
  return linear(x, weight, bias);
}

Embedding::Embedding(int64_t count, int64_t width,
                     std::optional<int64_t> paddingIndex)
    : weight(addParameter(
          "weight", random::normal(checkSizes("Embedding", {count, width})))),
      paddingIndex(paddingIndex) {
  if (!paddingIndex)
    return;
  if (*paddingIndex < -count || *paddingIndex >= count)
    fail("Embedding: the padding index ", *paddingIndex,
         " is out of range for ", count, " rows");
  weight.detach()[*paddingIndex] = 0;
}

Tensor Embedding::operator()(const Tensor &indices,
                             std::source_location caller) const {
  return embedding(indices, weight, paddingIndex, caller);
}

static int64_t divideIntoGroups(std::string_view layer, int64_t channels,
                                int64_t groups) {
  if (groups < 1 || channels % groups)
    fail(layer, ": ", channels, " channels do not make ", groups, " groups");
  return channels / groups;
}

Conv2d::Conv2d(int64_t channels, int64_t filters, Pair size,
               const Conv2dOptions &options, bool hasBias)
    : weight(addParameter(
          "weight",
          drawWeight(checkSizes(
              "Conv2d",
              {filters, divideIntoGroups("Conv2d", channels, options.groups),
               size.height, size.width})))),
      bias(addParameter("bias", drawBias(weight, hasBias))), options(options) {
  divideIntoGroups("Conv2d", filters, options.groups);
}

Tensor Conv2d::operator()(const Tensor &x) const {
  return conv2d(x, weight, bias, options);
}

/// `count` times `value`, or an undefined tensor.
static Tensor fillIf(bool isWanted, std::string_view layer, int64_t count,
                     double value) {
  Shape shape = checkSizes(layer, {count});
  return isWanted ? full(shape, value) : Tensor();
}

LayerNorm::LayerNorm(int64_t width, double epsilon, bool isAffine, bool hasBias)
    : weight(addParameter("weight", fillIf(isAffine, "LayerNorm", width, 1))),
      bias(addParameter("bias",
                        fillIf(isAffine && hasBias, "LayerNorm", width, 0))),
      epsilon(epsilon) {}

Tensor LayerNorm::operator()(const Tensor &x) const {
  return layerNorm(x, weight, bias, epsilon);
}

RMSNorm::RMSNorm(int64_t width, std::optional<double> epsilon, bool isAffine)
    : weight(addParameter("weight", fillIf(isAffine, "RMSNorm", width, 1))),
      epsilon(epsilon) {}

Tensor RMSNorm::operator()(const Tensor &x) const {
  return rmsNorm(x, weight, epsilon);
}

GroupNorm::GroupNorm(int64_t groups, int64_t channels, double epsilon,
                     bool isAffine)
    : weight(
          addParameter("weight", fillIf(isAffine, "GroupNorm", channels, 1))),
      bias(addParameter("bias", fillIf(isAffine, "GroupNorm", channels, 0))),
      groups(groups), epsilon(epsilon) {
  divideIntoGroups("GroupNorm", channels, groups);
}

Tensor GroupNorm::operator()(const Tensor &x) const {
  return groupNorm(x, groups, weight, bias, epsilon);
}

BatchNorm::BatchNorm(int64_t channels, double epsilon, double momentum,
                     bool isAffine, bool tracksStatistics)
    : weight(
          addParameter("weight", fillIf(isAffine, "BatchNorm", channels, 1))),
      bias(addParameter("bias", fillIf(isAffine, "BatchNorm", channels, 0))),
      runningMean(addBuffer(
          "running_mean", fillIf(tracksStatistics, "BatchNorm", channels, 0))),
      runningVar(addBuffer("running_var",
                           fillIf(tracksStatistics, "BatchNorm", channels, 1))),
      numBatchesTracked(
          addBuffer("num_batches_tracked",
                    tracksStatistics ? zeros({}, DType::Int64) : Tensor())),
      epsilon(epsilon), momentum(momentum) {}

Tensor BatchNorm::operator()(const Tensor &x) const {
  Tensor result =
      batchNorm(x, runningMean, runningVar, weight, bias,
                {isTraining() || !runningMean.defined(), momentum, epsilon});
  if (isTraining() && numBatchesTracked.defined())
    numBatchesTracked += 1;
  return result;
}

Dropout::Dropout(double probability) : probability(probability) {
  composite::checkFraction(Call("Dropout", {}), "the probability", probability);
}

Tensor Dropout::operator()(const Tensor &x) const {
  return dropout(x, probability, isTraining());
}
