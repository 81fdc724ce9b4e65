//===- ShapeRules.cpp - The result types of each primitive ----------------===//

#include "latten/Ops/DynamicWindow.h"
#include "latten/Ops/InferContext.h"

#include <utility>

using namespace latten;
using llvm::ArrayRef;

static bool setResult(InferContext &ctx, const TensorDesc &desc) {
  ctx.outputTensorDesc("result") = desc;
  return true;
}

static bool checkSameType(InferContext &ctx, const TensorDesc &lhs,
                          const TensorDesc &rhs) {
  return lhs.dtype == rhs.dtype ||
         ctx.reject<Error::Kind::Type>("the element types ", lhs.dtype, " and ",
                                       rhs.dtype, " differ");
}

static bool checkSameShape(InferContext &ctx, const TensorDesc &lhs,
                           const TensorDesc &rhs) {
  return lhs.shape == rhs.shape ||
         ctx.reject("the shapes ", lhs.shape, " and ", rhs.shape, " differ");
}

static bool checkSame(InferContext &ctx, const TensorDesc &lhs,
                      const TensorDesc &rhs) {
  return checkSameType(ctx, lhs, rhs) && checkSameShape(ctx, lhs, rhs);
}

static bool checkAxis(InferContext &ctx, int64_t axis, const TensorDesc &desc) {
  return (axis >= 0 && axis < desc.rank()) ||
         ctx.reject("axis ", axis, " is out of range for rank ", desc.rank());
}

static bool checkSameOffAxis(InferContext &ctx, const TensorDesc &lhs,
                             const TensorDesc &rhs, int64_t axis) {
  Shape expected = lhs.shape;
  if (lhs.rank() == rhs.rank())
    expected[axis] = rhs.shape[axis];
  return expected == rhs.shape ||
         ctx.reject("the shapes ", lhs.shape, " and ", rhs.shape,
                    " may differ only on axis ", axis);
}

/// Checks that the list `name` has one item per axis.
static bool checkPerAxis(InferContext &ctx, std::string_view name, int rank) {
  size_t size = ctx.attrs().getInts(name).size();
  return size == static_cast<size_t>(rank) ||
         ctx.reject("'", name, "' has ", size, " items for ", rank, " axes");
}

static bool checkShapeAttr(InferContext &ctx) {
  ArrayRef<int64_t> shape = ctx.attrs().getInts("shape");
  if (shape.size() > MaxRank)
    return ctx.reject("a tensor has at most ", MaxRank, " axes");
  return isValidShape(shape) ||
         ctx.reject("the shape ", Shape(shape),
                    " has a negative size or more than 2^48 elements");
}

//===----------------------------------------------------------------------===//
// Sources and pointwise ops
//===----------------------------------------------------------------------===//

static bool inferConstant(InferContext &ctx) {
  return setResult(ctx, ctx.attrs().getSplat("value").desc);
}

static bool inferIota(InferContext &ctx) {
  return setResult(ctx, {DType::Int64, {ctx.attrs().getInt("size")}});
}

static bool inferPointwise(InferContext &ctx) {
  ArrayRef<const TensorDesc *> inputs = ctx.inputTensorDescs();
  for (const TensorDesc *other : inputs.drop_front())
    if (!checkSame(ctx, *inputs[0], *other))
      return false;
  return setResult(ctx, *inputs[0]);
}

static bool inferCompare(InferContext &ctx) {
  const TensorDesc &lhs = ctx.inputTensorDesc("lhs");
  return checkSame(ctx, lhs, ctx.inputTensorDesc("rhs")) &&
         setResult(ctx, {DType::Bool, lhs.shape});
}

static bool inferSelect(InferContext &ctx) {
  const TensorDesc &onTrue = ctx.inputTensorDesc("onTrue");
  return checkSameShape(ctx, ctx.inputTensorDesc("condition"), onTrue) &&
         checkSame(ctx, onTrue, ctx.inputTensorDesc("onFalse")) &&
         setResult(ctx, onTrue);
}

static bool inferCast(InferContext &ctx) {
  return setResult(
      ctx, {ctx.attrs().getDType("dtype"), ctx.inputTensorDesc("input").shape});
}

static bool inferBitcast(InferContext &ctx) {
  DType from = ctx.inputTensorDesc("input").dtype;
  DType to = ctx.attrs().getDType("dtype");
  if (to == DType::Bool || sizeOf(from) != sizeOf(to))
    return ctx.reject<Error::Kind::Type>(from, " and ", to, " differ in width");
  return inferCast(ctx);
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static bool inferReshape(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  if (!checkShapeAttr(ctx))
    return false;
  Shape shape = ctx.attrs().getDims("shape");
  if (shape.product() != input.numElements())
    return ctx.reject(input.numElements(), " elements do not fill the shape ",
                      shape);
  return setResult(ctx, {input.dtype, shape});
}

static bool inferPermute(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  if (!checkPerAxis(ctx, "order", input.rank()))
    return false;
  Dims order = ctx.attrs().getDims("order");
  for (int axis = 0; axis < input.rank(); ++axis)
    if (!order.contains(axis))
      return ctx.reject("the order ", order, " leaves out axis ", axis);
  Shape shape;
  for (int64_t axis : order)
    shape.append(input.shape[axis]);
  return setResult(ctx, {input.dtype, shape});
}

static bool inferBroadcast(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  if (!checkShapeAttr(ctx))
    return false;
  Shape shape = ctx.attrs().getDims("shape");
  if (broadcastShapes(input.shape, shape) != shape)
    return ctx.reject("the shape ", input.shape, " does not broadcast to ",
                      shape);
  return setResult(ctx, {input.dtype, shape});
}

static bool inferSlice(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  for (std::string_view name : {"starts", "sizes", "steps"})
    if (!checkPerAxis(ctx, name, input.rank()))
      return false;
  ArrayRef<int64_t> starts = ctx.attrs().getInts("starts");
  ArrayRef<int64_t> steps = ctx.attrs().getInts("steps");
  Shape sizes = ctx.attrs().getDims("sizes");
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (steps[axis] == 0)
      return ctx.reject("the step of axis ", axis, " is 0");
    Layout range{{sizes[axis]}, {steps[axis]}, starts[axis]};
    if (sizes[axis] < 0 || !range.isWithin(input.shape[axis]))
      return ctx.reject<Error::Kind::Index>(
          sizes[axis], " elements from ", starts[axis], " in steps of ",
          steps[axis], " do not fit axis ", axis, " of size ",
          input.shape[axis]);
  }
  return setResult(ctx, {input.dtype, sizes});
}

/// Checks the window that `shape` and the op's offset and strides describe. An
/// op with an operand for its offset must have room for the lowest.
static bool checkWindow(InferContext &ctx, const TensorDesc &base,
                        const Shape &shape, bool isDynamic, bool mayRepeat) {
  if (!checkPerAxis(ctx, "strides", shape.size()))
    return false;
  if (isDynamic &&
      ctx.inputTensorDesc("offset") != TensorDesc{DType::Int64, {}})
    return ctx.reject<Error::Kind::Type>("'offset' must be an int64 scalar");
  Dims strides = ctx.attrs().getDims("strides");
  Layout window = isDynamic
                      ? DynamicWindow(shape, strides).layout
                      : Layout{shape, strides, ctx.attrs().getInt("offset")};
  if (!window.isWithin(base.numElements()))
    return ctx.reject<Error::Kind::Index>("the window reaches outside the ",
                                          base.numElements(), " elements");
  if (!mayRepeat && (!window.isNested() || window.isBroadcast()))
    return ctx.reject("the strides ", window.strides, " overlap");
  return true;
}

static bool inferWindow(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  if (!checkShapeAttr(ctx))
    return false;
  Shape shape = ctx.attrs().getDims("shape");
  bool isDynamic = ctx.inputTensorDescs().size() == 2;
  return checkWindow(ctx, input, shape, isDynamic, /*mayRepeat=*/!isDynamic) &&
         setResult(ctx, {input.dtype, shape});
}

static bool inferSplitByRef(InferContext &ctx) {
  TensorDesc piece = ctx.inputTensorDesc("input");
  int64_t axis = ctx.attrs().getInt("axis");
  if (!checkAxis(ctx, axis, piece))
    return false;
  int64_t size = piece.shape[axis];
  int64_t remaining = size;
  ArrayRef<int64_t> sections = ctx.attrs().getInts("sections");
  if (sections.empty())
    return ctx.reject("there must be at least one section");
  for (auto [index, section] : llvm::enumerate(sections)) {
    if (section < 0)
      return ctx.reject("section ", index, " is negative");
    if (section > remaining)
      return ctx.reject("the sections add up to more than ", size,
                        ", the size of axis ", axis);
    remaining -= section;
    piece.shape[axis] = section;
    ctx.outputTensorDesc("pieces", index) = piece;
  }
  return remaining == 0 ||
         ctx.reject("the sections add up to ", size - remaining, ", but axis ",
                    axis, " has size ", size);
}

//===----------------------------------------------------------------------===//
// Reductions, scans and contractions
//===----------------------------------------------------------------------===//

static bool inferReduction(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  if (!checkSame(ctx, input, *ctx.inputTensorDescs().back()))
    return false;
  TensorDesc result = input;
  int64_t previous = input.rank();
  for (int64_t axis : llvm::reverse(ctx.attrs().getInts("axes"))) {
    if (!checkAxis(ctx, axis, input))
      return false;
    if (axis >= previous)
      return ctx.reject("the axes must be distinct and ascending");
    result.shape.erase(axis);
    previous = axis;
  }
  return setResult(ctx, result);
}

static bool inferCumsum(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  return checkAxis(ctx, ctx.attrs().getInt("axis"), input) &&
         setResult(ctx, input);
}

static bool inferSort(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  return checkAxis(ctx, 0, input) && setResult(ctx, input);
}

static bool inferMatmul(InferContext &ctx) {
  const TensorDesc &lhs = ctx.inputTensorDesc("lhs");
  const TensorDesc &rhs = ctx.inputTensorDesc("rhs");
  int rank = lhs.rank();
  if (!checkSameType(ctx, lhs, rhs))
    return false;
  if (rank < 2 || rhs.rank() != rank)
    return ctx.reject("the operands must have the same rank, of 2 or more");
  if (!std::equal(lhs.shape.begin(), lhs.shape.end() - 2, rhs.shape.begin()))
    return ctx.reject("the batch axes differ");
  if (lhs.shape[rank - 1] != rhs.shape[rank - 2])
    return ctx.reject("the left operand has ", lhs.shape[rank - 1],
                      " columns, but the right one has ", rhs.shape[rank - 2],
                      " rows");
  TensorDesc result = lhs;
  result.shape[rank - 1] = rhs.shape[rank - 1];
  return setResult(ctx, result);
}

//===----------------------------------------------------------------------===//
// Assembling and indexing
//===----------------------------------------------------------------------===//

static bool inferConcat(InferContext &ctx) {
  const TensorDesc &first = ctx.inputTensorDesc("inputs", 0);
  int64_t axis = ctx.attrs().getInt("axis");
  if (!checkAxis(ctx, axis, first))
    return false;
  TensorDesc result = first;
  for (size_t i = 1, e = ctx.inputSize("inputs"); i < e; ++i) {
    const TensorDesc &part = ctx.inputTensorDesc("inputs", i);
    if (!checkSameType(ctx, first, part) ||
        !checkSameOffAxis(ctx, first, part, axis))
      return false;
    result.shape[axis] =
        std::min(result.shape[axis] + part.shape[axis], MaxElements + 1);
  }
  return setResult(ctx, result);
}

static bool inferWrite(InferContext &ctx) {
  const TensorDesc &dest = ctx.inputTensorDesc("dest");
  const TensorDesc &value = ctx.inputTensorDesc("value");
  bool isDynamic = ctx.inputTensorDescs().size() == 3;
  return checkSameType(ctx, dest, value) &&
         checkWindow(ctx, dest, value.shape, isDynamic, /*mayRepeat=*/false) &&
         setResult(ctx, dest);
}

static bool inferCheckIndex(InferContext &ctx) {
  int64_t size = ctx.attrs().getInt("size");
  if (size < 0 || size > MaxElements)
    return ctx.reject(size, " is not the size of an axis");
  return setResult(ctx, ctx.inputTensorDesc("indices"));
}

static bool checkIndices(InferContext &ctx, const TensorDesc &indexed) {
  const TensorDesc &indices = ctx.inputTensorDesc("indices");
  int64_t axis = ctx.attrs().getInt("axis");
  if (indices.dtype != DType::Int64)
    return ctx.reject<Error::Kind::Type>("'indices' must hold int64, not ",
                                         indices.dtype);
  if (!checkAxis(ctx, axis, indexed) ||
      !checkSameOffAxis(ctx, indexed, indices, axis))
    return false;
  return indexed.shape[axis] != 0 || indices.numElements() == 0 ||
         ctx.reject<Error::Kind::Index>("axis ", axis,
                                        " is empty, so no index is in range");
}

static bool inferGather(InferContext &ctx) {
  const TensorDesc &input = ctx.inputTensorDesc("input");
  return checkIndices(ctx, input) &&
         setResult(ctx, {input.dtype, ctx.inputTensorDesc("indices").shape});
}

static bool inferScatter(InferContext &ctx) {
  const TensorDesc &dest = ctx.inputTensorDesc("dest");
  const TensorDesc &value = ctx.inputTensorDesc("value");
  if (ctx.attrs().getFlag("accumulate") && dest.dtype == DType::Bool)
    return ctx.reject<Error::Kind::Type>("bool elements cannot be added");
  return checkIndices(ctx, dest) && checkSameType(ctx, dest, value) &&
         checkSameShape(ctx, ctx.inputTensorDesc("indices"), value) &&
         setResult(ctx, dest);
}

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

static bool checkGroup(InferContext &ctx, int64_t numRanks) {
  return (numRanks >= 1 && std::in_range<int>(numRanks)) ||
         ctx.reject("a group cannot have ", numRanks, " ranks");
}

static bool checkRank(InferContext &ctx, std::string_view name,
                      int64_t numRanks) {
  int64_t rank = ctx.attrs().getInt(name);
  return checkGroup(ctx, numRanks) &&
         ((rank >= 0 && rank < numRanks) ||
          ctx.reject(name, ' ', rank, " is not in a group of ", numRanks));
}

static bool checkReduceOp(InferContext &ctx) {
  DType type = ctx.inputTensorDesc("input").dtype;
  return ctx.attrs().getReduceOp("op") != ReduceOp::Mean || isFloat(type) ||
         ctx.reject<Error::Kind::Type>("a mean needs floats, not ", type);
}

/// Gives the first axis of the input its size in the whole, or in the shard.
static bool inferSections(InferContext &ctx, bool gathers) {
  TensorDesc desc = ctx.inputTensorDesc("input");
  ArrayRef<int64_t> sections = ctx.attrs().getInts("sections");
  if (!checkRank(ctx, "rank", std::ssize(sections)) || !checkAxis(ctx, 0, desc))
    return false;
  int64_t total = 0;
  for (auto [index, section] : llvm::enumerate(sections)) {
    if (section < 0 || section > MaxElements)
      return ctx.reject("section ", index, " is not from 0 to 2^48");
    total = std::min(total + section, MaxElements + 1);
  }
  int64_t own = sections[ctx.attrs().getInt("rank")];
  if (desc.shape[0] != (gathers ? own : total))
    return ctx.reject(
        gathers ? "this rank's section is " : "the sections add up to ",
        gathers ? own : total, ", but axis 0 has size ", desc.shape[0]);
  desc.shape[0] = gathers ? total : own;
  return setResult(ctx, desc);
}

static bool inferAllReduce(InferContext &ctx) {
  return checkGroup(ctx, ctx.attrs().getInt("ranks")) && checkReduceOp(ctx) &&
         setResult(ctx, ctx.inputTensorDesc("input"));
}

static bool inferReduceScatter(InferContext &ctx) {
  return checkReduceOp(ctx) && inferSections(ctx, /*gathers=*/false);
}

static bool inferAllGather(InferContext &ctx) {
  return inferSections(ctx, /*gathers=*/true);
}

static bool inferCollectiveBroadcast(InferContext &ctx) {
  int64_t numRanks = ctx.attrs().getInt("ranks");
  return checkRank(ctx, "rank", numRanks) && checkRank(ctx, "root", numRanks) &&
         setResult(ctx, ctx.inputTensorDesc("input"));
}

constinit const OpInfo latten::OpTable[] = {
#define LATTEN_OP(Kind, ...) {__VA_ARGS__},
#include "latten/Ops/Ops.inc"
};
