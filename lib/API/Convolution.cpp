//===- Convolution.cpp - Composites over patches of images ----------------===//
//
// The patches are an overlapping window on the padded image, which no kernel
// stores. Results are made with their channels innermost wherever those fill a
// vector, and `--lazy-sink-permutes` keeps them so from one layer to the next.
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"
#include "Recording.h"

#include <cmath>

using namespace latten;
using nn::Pair;

/// With fewer channels than this, vectors run along the rows of an image.
static constexpr int64_t MinVectorChannels = 8;
static constexpr int64_t MaxDistance = 1 << 14;

namespace {

/// Where the patches lie along one axis.
struct Sweep {
  int64_t taps, stride, padding, dilation;

  int64_t span() const { return dilation * (taps - 1) + 1; }
  int64_t count(int64_t size) const {
    return (size + 2 * padding - span()) / stride + 1;
  }
};
using Sweeps = std::array<Sweep, 2>;

class Patches {
public:
  enum Axis : uint8_t { Batch, Group, Row, Column, Channel, TapRow, TapColumn };

  /// `channelsLast` is the order of the padded copy, if there is one.
  Patches(const Tensor &x, const Sweeps &sweeps, int64_t groups, Scalar fill,
          bool channelsLast);

  /// A tensor with these axes.
  Tensor arrange(std::initializer_list<Axis> order) const;
  int64_t size(Axis axis) const { return sizes[axis]; }
  int64_t countPixels() const { return size(Batch) * size(Row) * size(Column); }
  int64_t countTerms() const {
    return size(Channel) * size(TapRow) * size(TapColumn);
  }

private:
  Tensor image;
  Dims sizes, strides;
};

} // namespace

static Tensor toChannelsLast(const Tensor &x) {
  return permuteDims(x, {0, 2, 3, 1});
}

static Tensor fromChannelsLast(const Tensor &x) {
  return clone(permuteDims(x, {0, 3, 1, 2}));
}

Patches::Patches(const Tensor &x, const Sweeps &sweeps, int64_t groups,
                 Scalar fill, bool channelsLast)
    : image(channelsLast ? toChannelsLast(x) : x) {
  auto [down, across] = sweeps;
  Dims widths = {0, down.padding, across.padding};
  widths.insert(channelsLast ? 3 : 1, 0);
  if (down.padding || across.padding)
    image = pad(image, widths, widths, fill);
  else if (channelsLast && down.taps * across.taps > 1)
    image = clone(image);
  Dims steps = rowMajorStrides(image.shape());
  int64_t channel = steps[channelsLast ? 3 : 1];
  int64_t row = steps[channelsLast ? 1 : 2];
  int64_t column = steps[channelsLast ? 2 : 3];
  sizes = {x.size(0),
           groups,
           down.count(x.size(2)),
           across.count(x.size(3)),
           x.size(1) / groups,
           down.taps,
           across.taps};
  strides = {steps[0],
             channel * size(Channel),
             row * down.stride,
             column * across.stride,
             channel,
             row * down.dilation,
             column * across.dilation};
}

Tensor Patches::arrange(std::initializer_list<Axis> order) const {
  Layout layout;
  for (Axis axis : order) {
    layout.shape.append(sizes[axis]);
    layout.strides.append(strides[axis]);
  }
  return record(OpKind::Window, image,
                PackedAttrs(0, layout.shape, layout.strides));
}

static Sweeps checkSweeps(const Call &call, const Tensor &x, Pair taps,
                          Pair stride, Pair padding, Pair dilation) {
  Sweeps sweeps = {
      {{taps.height, stride.height, padding.height, dilation.height},
       {taps.width, stride.width, padding.width, dilation.width}}};
  for (auto [sweep, size] : llvm::zip(sweeps, Dims{x.size(2), x.size(3)})) {
    if (std::min({sweep.stride, sweep.dilation}) < 1 || sweep.padding < 0 ||
        std::max({sweep.stride, sweep.padding, sweep.dilation}) > MaxDistance)
      call.reject("the stride and dilation must be positive, the padding not "
                  "negative, and all at most ",
                  MaxDistance);
    if (sweep.taps < 1 || sweep.taps > MaxElements ||
        sweep.span() > size + 2 * sweep.padding)
      call.reject("the filter is empty, or larger than the padded input");
  }
  return sweeps;
}

//===----------------------------------------------------------------------===//
// Convolution
//===----------------------------------------------------------------------===//

using enum Patches::Axis;

/// For few filters in a group, whose vectors would be mostly idle.
static Tensor correlateAsSum(const Tensor &x, const Tensor &weight,
                             const Sweeps &sweeps, int64_t groups) {
  // Vectors along a row need no transposes, so only short rows give way.
  constexpr int64_t minVectorColumns = 7;
  bool channelsLast = groups >= MinVectorChannels &&
                      sweeps[1].count(x.size(3)) < minVectorColumns;
  Patches patches(x, sweeps, groups, 0, channelsLast);
  Shape filters = {groups, weight.size(0) / groups, weight.size(1),
                   weight.size(2), weight.size(3)};
  Tensor taps = reshape(weight, filters);
  DType wide = computeType(x.dtype());
  auto total = [&](const Tensor &lhs, const Tensor &rhs, const Dims &axes) {
    return castTo(reduce(OpKind::Sum, castTo(lhs, wide) * castTo(rhs, wide),
                         axes,
                         /*keepDims=*/false),
                  x.dtype());
  };
  if (channelsLast) {
    Tensor pixels = patches.arrange(
        {Batch, Row, Column, Channel, TapRow, TapColumn, Group});
    return fromChannelsLast(reshape(
        total(expandDims(pixels, 7), clone(permuteDims(taps, {2, 3, 4, 0, 1})),
              {3, 4, 5}),
        {x.size(0), patches.size(Row), patches.size(Column), weight.size(0)}));
  }
  Tensor pixels =
      patches.arrange({Batch, Group, Channel, TapRow, TapColumn, Row, Column});
  return reshape(
      total(expandDims(pixels, 2), taps[Ellipsis, NewAxis, NewAxis], {3, 4, 5}),
      {x.size(0), weight.size(0), patches.size(Row), patches.size(Column)});
}

static Tensor correlate(const Tensor &x, const Tensor &weight,
                        const Sweeps &sweeps, int64_t groups) {
  int64_t filters = weight.size(0) / groups;
  if (filters < MinVectorChannels)
    return correlateAsSum(x, weight, sweeps, groups);
  Patches patches(x, sweeps, groups, 0, /*channelsLast=*/true);
  // A GPU fetches consecutive terms at once, so there the channels come last.
  bool isOnGPU = x.device().isCUDA();
  Tensor pixels = isOnGPU ? patches.arrange({Group, Batch, Row, Column, TapRow,
                                             TapColumn, Channel})
                          : patches.arrange({Group, Batch, Row, Column, Channel,
                                             TapRow, TapColumn});
  Tensor taps = isOnGPU ? clone(toChannelsLast(weight)) : weight;
  Tensor products = record(
      OpKind::Matmul,
      {reshape(pixels, {groups, patches.countPixels(), patches.countTerms()}),
       transpose(reshape(taps, {groups, filters, patches.countTerms()}))});
  return fromChannelsLast(reshape(
      transpose(products, 0, 1),
      {x.size(0), patches.size(Row), patches.size(Column), weight.size(0)}));
}

/// With a stride of 1, the gradient of the image is a convolution too. That of
/// the patches would be as large as all of them.
static Tensor findImageGradient(const Tensor &gradient, const Tensor &weight,
                                Sweeps sweeps, int64_t groups) {
  for (Sweep &sweep : sweeps)
    sweep.padding = sweep.span() - 1 - sweep.padding;
  Tensor turned =
      transpose(reshape(flip(weight, {2, 3}),
                        {groups, weight.size(0) / groups, weight.size(1),
                         weight.size(2), weight.size(3)}),
                1, 2);
  return correlate(
      gradient,
      reshape(turned, {groups * weight.size(1), weight.size(0) / groups,
                       weight.size(2), weight.size(3)}),
      sweeps, groups);
}

static Tensor findWeightGradient(const Tensor &gradient, const Tensor &x,
                                 const Sweeps &sweeps, int64_t groups) {
  Patches patches(x, sweeps, groups, 0, /*channelsLast=*/true);
  int64_t filters = gradient.size(1) / groups;
  Tensor products =
      record(OpKind::Matmul,
             {reshape(patches.arrange({Group, TapRow, TapColumn, Channel, Batch,
                                       Row, Column}),
                      {groups, patches.countTerms(), patches.countPixels()}),
              transpose(reshape(toChannelsLast(gradient),
                                {patches.countPixels(), groups, filters}),
                        0, 1)});
  Shape shape = {groups, patches.size(TapRow), patches.size(TapColumn),
                 patches.size(Channel), filters};
  return clone(reshape(permuteDims(reshape(products, shape), {0, 4, 3, 1, 2}),
                       {gradient.size(1), shape[3], shape[1], shape[2]}));
}

Tensor composite::conv2d(const Tensor &x, const Tensor &weight,
                         const Tensor &bias, const nn::Conv2dOptions &options) {
  Call call("conv2d", {x, weight, bias});
  int64_t groups = options.groups;
  if (groups < 1 || x.rank() != 4 || weight.rank() != 4 ||
      x.size(1) % groups != 0 || x.size(1) / groups != weight.size(1) ||
      weight.size(0) % groups != 0)
    call.reject("needs an input [batch, channels, height, width] and a weight "
                "[filters, channels / groups, height, width], with ",
                groups, " groups");
  int64_t filters = weight.size(0);
  if (bias.defined() && bias.shape() != Shape{filters})
    call.reject("the bias must have one element for each of the ", filters,
                " filters");
  Sweeps sweeps =
      checkSweeps(call, x, {weight.size(2), weight.size(3)}, options.stride,
                  options.padding, options.dilation);
  DType type = Call("conv2d", {x, weight}).promote();
  if (type == DType::Bool)
    call.reject<Error::Kind::Type>("takes numbers, not bool");

  std::vector<Tensor> operands = {castTo(x, type), castTo(weight, type)};
  auto forward = [&](const std::vector<Tensor> &inputs) {
    return correlate(inputs[0], inputs[1], sweeps, groups);
  };
  auto backward = [sweeps, groups](const std::vector<Tensor> &inputs,
                                   const Tensor &, const Tensor &gradient) {
    return std::vector{findImageGradient(gradient, inputs[1], sweeps, groups),
                       findWeightGradient(gradient, inputs[0], sweeps, groups)};
  };
  bool isReversible = llvm::all_of(sweeps, [](const Sweep &sweep) {
    return sweep.stride == 1 && sweep.padding < sweep.span();
  });
  Tensor result = isReversible && x.numElements() != 0 && filters != 0
                      ? withPureGradient(operands, forward, backward)
                      : forward(operands);
  return bias.defined() ? result + reshape(bias, {filters, 1, 1}) : result;
}

//===----------------------------------------------------------------------===//
// Pooling
//===----------------------------------------------------------------------===//

static Tensor pool(std::string_view name, OpKind kind, const Tensor &x,
                   Pair size, const nn::Pool2dOptions &options) {
  Call call(name, {x});
  if (x.rank() != 4)
    call.reject("needs an input [batch, channels, height, width]");
  Sweeps sweeps = checkSweeps(call, x, size, options.stride.value_or(size),
                              options.padding, 1);
  for (const Sweep &sweep : sweeps)
    if (2 * sweep.padding > sweep.taps)
      call.reject("the padding must be at most half of the window");
  bool channelsLast = x.size(1) >= MinVectorChannels;
  bool isPadded = sweeps[0].padding || sweeps[1].padding;
  Patches patches(
      x, sweeps, 1,
      Scalar::fromBits(x.dtype(), getIdentity(getCombiner(kind), x.dtype())),
      channelsLast && isPadded);
  if (channelsLast)
    return fromChannelsLast(reduce(
        kind, patches.arrange({Batch, Row, Column, TapRow, TapColumn, Channel}),
        {3, 4}, /*keepDims=*/false));
  return reduce(
      kind, patches.arrange({Batch, Channel, Row, Column, TapRow, TapColumn}),
      {4, 5}, /*keepDims=*/false);
}

Tensor composite::maxPool2d(const Tensor &x, Pair size,
                            const nn::Pool2dOptions &options) {
  return pool("maxPool2d", OpKind::Max, x, size, options);
}

Tensor composite::avgPool2d(const Tensor &x, Pair size,
                            const nn::Pool2dOptions &options) {
  return inWideFloats(x, [&](const Tensor &wide) {
    Tensor totals = pool("avgPool2d", OpKind::Sum, wide, size, options);
    return totals / constantLike(wide, size.height * size.width);
  });
}
