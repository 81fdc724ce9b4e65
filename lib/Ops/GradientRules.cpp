//===- GradientRules.cpp - The gradient of each primitive -----------------===//

#include "latten/Ops/Collectives.h"
#include "latten/Ops/Gradients.h"
#include "latten/Ops/Softmax.h"

#include "llvm/Support/ErrorHandling.h"

#include <numbers>

using namespace latten;
using namespace latten::terms;
using llvm::ArrayRef;

bool latten::isDifferentiable(OpKind kind) {
  return kind != OpKind::Detach && kind != OpKind::Bitcast;
}

SavedValues latten::getSavedValues(OpKind kind, ArrayRef<int64_t> attributes,
                                   unsigned needsGradient) {
  if (getOpInfo(kind).opClass == OpClass::View)
    return {};
  switch (kind) {
  case OpKind::Add:
  case OpKind::Sub:
  case OpKind::Neg:
  case OpKind::Cast:
  case OpKind::Copy:
  case OpKind::Cumsum:
  case OpKind::Concat:
  case OpKind::Write:
  case OpKind::AllGather:
  case OpKind::CollectiveBroadcast:
    return {};
  case OpKind::AllReduce:
  case OpKind::ReduceScatter: {
    ReduceOp op = Attributes(kind, attributes).getReduceOp("op");
    return {op != ReduceOp::Sum && op != ReduceOp::Mean, false};
  }
  case OpKind::Exp:
  case OpKind::Expm1:
  case OpKind::Tan:
  case OpKind::Tanh:
  case OpKind::Sqrt:
  case OpKind::Rsqrt:
  case OpKind::Sigmoid:
    return {0, true};
  case OpKind::Mul:
  case OpKind::Fma:
  case OpKind::Matmul:
  case OpKind::Sum:
    // Each factor is needed for the gradient of the other.
    return {(needsGradient & 1) << 1 | (needsGradient & 2) >> 1, false};
  case OpKind::Div:
    return {2, (needsGradient & 2) != 0};
  case OpKind::Select:
    return {1, false};
  case OpKind::Gather:
  case OpKind::Scatter:
  case OpKind::DynamicWindow:
  case OpKind::DynamicWrite:
    return {2, false};
  case OpKind::Pow:
  case OpKind::Hypot:
  case OpKind::Max:
  case OpKind::Min:
    return {~0U, true};
  default:
    return {~0U, false};
  }
}

static Term onlyWhere(Term condition, Term gradient) {
  return select(condition, gradient, gradient.like(0));
}

static Term signOf(Term x) { return apply(OpKind::CopySign, {x.like(1), x}); }

static Term pointwiseGradient(const TapeStep &step, size_t index, Term g) {
  Term x = step.operands[0].value;
  Term y = step.operands[step.operands.size() > 1].value;
  Term result = step.result;
  bool isFirst = index == 0;
  switch (step.kind) {
  case OpKind::Exp:
    return g * result;
  case OpKind::Expm1:
    return g * (result + 1);
  case OpKind::Log:
    return g / x;
  case OpKind::Log1p:
    return g / (x + 1);
  case OpKind::Log2:
    return g / (x * std::numbers::ln2);
  case OpKind::Log10:
    return g / (x * std::numbers::ln10);
  case OpKind::Sin:
    return g * apply(OpKind::Cos, x);
  case OpKind::Cos:
    return g * -apply(OpKind::Sin, x);
  case OpKind::Tan:
    return g * (result * result + 1);
  case OpKind::Asin:
    return g * apply(OpKind::Rsqrt, (1 - x) * (1 + x));
  case OpKind::Acos:
    return g * -apply(OpKind::Rsqrt, (1 - x) * (1 + x));
  case OpKind::Atan:
    return g / (x * x + 1);
  case OpKind::Sinh:
    return g * apply(OpKind::Cosh, x);
  case OpKind::Cosh:
    return g * apply(OpKind::Sinh, x);
  case OpKind::Tanh:
    return g * (1 - result * result);
  case OpKind::Asinh:
    return g / apply(OpKind::Hypot, {x, x.like(1)});
  case OpKind::Acosh:
    return g * apply(OpKind::Rsqrt, x - 1) * apply(OpKind::Rsqrt, x + 1);
  case OpKind::Atanh:
    return g / ((1 - x) * (1 + x));
  case OpKind::Erf:
    return g * (apply(OpKind::Exp, -(x * x)) * (2 * std::numbers::inv_sqrtpi));
  case OpKind::Sqrt:
    return g / (result * 2);
  case OpKind::Rsqrt:
    return g * (result * result * result * -0.5);
  case OpKind::Sigmoid:
    return g * (result * (1 - result));
  case OpKind::Floor:
  case OpKind::Ceil:
  case OpKind::Trunc:
  case OpKind::Round:
  case OpKind::FloorDiv:
    return g.like(0);
  case OpKind::Abs:
    return onlyWhere(x != 0, g * signOf(x));
  case OpKind::Neg:
    return -g;
  case OpKind::Copy:
  case OpKind::Add:
    return g;
  case OpKind::Sub:
    return isFirst ? g : -g;
  case OpKind::Mul:
  case OpKind::Fma:
    return index == 2 ? g : g * (isFirst ? y : x);
  case OpKind::Div:
    return isFirst ? g / y : -(g / y * result);
  case OpKind::Rem:
    return isFirst ? g : -(g * apply(OpKind::FloorDiv, {x, y}));
  case OpKind::Pow:
    // At 0 the textbook formulas multiply 0 by an infinity.
    if (isFirst)
      return g * y * apply(OpKind::Pow, {x, select(y == 0, y, y - 1)});
    return g * result *
           apply(OpKind::Log, select((x == 0) & (0 <= y), x.like(1), x));
  case OpKind::Atan2: {
    Term length = apply(OpKind::Hypot, {x, y});
    return g * ((isFirst ? y : -x) / length / length);
  }
  case OpKind::Hypot:
    return g * ((isFirst ? x : y) / result);
  case OpKind::CopySign:
    return isFirst ? onlyWhere(x != 0, g * (signOf(x) * signOf(y))) : g.like(0);
  case OpKind::NextAfter:
    return isFirst ? g : g.like(0);
  case OpKind::Maximum:
  case OpKind::Minimum: {
    Term loses = (step.kind == OpKind::Maximum) == isFirst ? x < y : y < x;
    return select(loses, g.like(0), select(x == y, g * 0.5, g));
  }
  case OpKind::Select:
    return index == 1 ? onlyWhere(x, g) : select(x, g.like(0), g);
  case OpKind::Cast:
    return convert(g, step.operands[0].desc.dtype);
  default:
    llvm_unreachable("a float op without a gradient");
  }
}

/// Adds up the copies that `layout` makes of each element, and takes them out
/// of `layout`.
static Term sumRepeats(Term g, Layout &layout) {
  Dims axes;
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.strides[axis] == 0 && layout.shape[axis] > 1) {
      axes.append(axis);
      layout.shape[axis] = 1;
    }
  }
  return reshape(reduce(OpKind::Sum, g, axes), layout.shape);
}

/// Adds `g` to the elements of `total` that `layout` reaches, which it may do
/// many times. Each step of a short axis that overlaps takes one write.
static Term addThrough(Term total, Term g, const Layout &layout) {
  if (layout.isNested())
    return write(total, window(total, layout) + g, layout);
  // The first axis that fails to step past those before it, or the last that
  // does if that is shorter.
  llvm::SmallVector<int, MaxRank> byStride;
  for (int axis = 0; axis < layout.shape.size(); ++axis)
    if (layout.shape[axis] > 1)
      byStride.push_back(axis);
  llvm::sort(byStride, [&](int lhs, int rhs) {
    return std::pair(std::abs(layout.strides[lhs]), lhs) <
           std::pair(std::abs(layout.strides[rhs]), rhs);
  });
  int shortest = byStride.front();
  int64_t span = 0;
  for (int axis : byStride) {
    int64_t stride = std::abs(layout.strides[axis]);
    if (stride > span || layout.shape[axis] < layout.shape[shortest])
      shortest = axis;
    if (stride <= span)
      break;
    span += stride * (layout.shape[axis] - 1);
  }
  Layout part = layout;
  part.shape[shortest] = 1;
  for (int64_t step = 0; step < layout.shape[shortest]; ++step) {
    total = addThrough(total, narrow(g, shortest, step, 1), part);
    part.offset += layout.strides[shortest];
  }
  return total;
}

static Term viewGradient(const TapeStep &step, Term g) {
  const TensorDesc &input = step.operands[0].desc;
  if (step.desc.numElements() == 0)
    return g.emitter->constant(input, 0);
  if (step.kind == OpKind::Reshape)
    return reshape(g, input.shape);
  if (step.kind == OpKind::Permute) {
    Dims inverse = input.shape;
    for (auto [axis, source] : llvm::enumerate(
             Attributes(step.kind, step.attributes).getInts("order")))
      inverse[source] = static_cast<int64_t>(axis);
    return apply(OpKind::Permute, g, PackedAttrs(inverse));
  }
  Layout layout = *Layout::dense(input.shape)
                       .apply(step.kind, step.attributes, step.resultIndex);
  g = sumRepeats(g, layout);
  if (step.kind == OpKind::Broadcast)
    return reshape(g, input.shape);
  Term zeros = g.emitter->constant(input, 0);
  return layout.isNested() ? write(zeros, g, layout)
                           : addThrough(zeros, g, layout);
}

/// For each element of `x`, the product of the others. `across` gives each
/// element the sum or the product of those that it is reduced with.
static Term productOfOthers(Term x,
                            llvm::function_ref<Term(OpKind, Term)> across) {
  Term isZero = x == 0;
  Term nonZero = select(isZero, x.like(1), x);
  Term ownZero = convert(isZero, DType::Int64);
  Term otherZeros = across(OpKind::Sum, ownZero) - ownZero;
  // A lone other zero stays a factor, so that a second gradient reaches it.
  Term zero = across(OpKind::Sum, onlyWhere(isZero, x)) - onlyWhere(isZero, x);
  Term rest = across(OpKind::Prod, nonZero) / nonZero;
  return select(otherZeros == 0, rest, onlyWhere(otherZeros == 1, rest * zero));
}

static Term reductionGradient(const TapeStep &step, size_t index, Term g) {
  ArrayRef<int64_t> axes =
      Attributes(step.kind, step.attributes).getInts("axes");
  const Shape &shape = step.operands[0].desc.shape;
  Term x = step.operands[0].value;
  if (step.kind == OpKind::Sum) {
    Term spread = unreduce(g, shape, axes);
    return step.operands.size() == 1 ? spread
                                     : spread * step.operands[1 - index].value;
  }
  auto across = [&](OpKind kind, Term terms) {
    return unreduce(reduce(kind, terms, axes), shape, axes);
  };
  if (step.kind == OpKind::Prod)
    return unreduce(g, shape, axes) * productOfOthers(x, across);

  // Equal extremes share the gradient.
  Term isExtreme = (x == unreduce(step.result, shape, axes)) | (x != x);
  DType wide = computeType(g.dtype());
  Term share =
      convert(g, wide) / reduce(OpKind::Sum, convert(isExtreme, wide), axes);
  return onlyWhere(isExtreme, unreduce(convert(share, g.dtype()), shape, axes));
}

/// The gradient of the sum of all ranks' outputs. Each collective here is a
/// statement of its own, so that every compiler records them in one order.
static Term collectiveGradient(const TapeStep &step, Term g) {
  Collective own =
      decodeCollective(step.kind, step.attributes, step.operands[0].desc);
  auto allReduce = [&](ReduceOp op, Term terms) {
    return apply(OpKind::AllReduce, terms, PackedAttrs(op, own.numRanks));
  };
  if (step.kind == OpKind::AllGather)
    return apply(OpKind::ReduceScatter, g,
                 PackedAttrs(ReduceOp::Sum, own.sections, *own.rank));
  Term total =
      step.kind == OpKind::ReduceScatter
          ? apply(OpKind::AllGather, g, PackedAttrs(own.sections, *own.rank))
          : allReduce(ReduceOp::Sum, g);
  if (step.kind == OpKind::CollectiveBroadcast)
    return own.onlySends() ? total : g.like(0);
  if (own.op == ReduceOp::Sum)
    return total;
  if (own.op == ReduceOp::Mean)
    return total / own.numRanks;

  Term x = step.operands[0].value;
  if (own.op == ReduceOp::Prod)
    return total * productOfOthers(x, [&](OpKind kind, Term terms) {
             return allReduce(
                 kind == OpKind::Sum ? ReduceOp::Sum : ReduceOp::Prod, terms);
           });
  Term isExtreme = (x == allReduce(own.op, x)) | (x != x);
  DType wide = computeType(g.dtype());
  Term count = allReduce(ReduceOp::Sum, convert(isExtreme, wide));
  return onlyWhere(isExtreme, convert(convert(total, wide) / count, g.dtype()));
}

static Term scatterGradient(const TapeStep &step, size_t index, Term g) {
  Attributes attrs(step.kind, step.attributes);
  int64_t axis = attrs.getInt("axis");
  Term indices = step.operands[1].value;
  auto gather = [&](Term input) {
    return apply(OpKind::Gather, {input, indices}, PackedAttrs(axis));
  };
  auto scatter = [&](Term dest, Term value) {
    return apply(OpKind::Scatter, {dest, indices, value}, step.attributes);
  };
  if (attrs.getFlag("accumulate"))
    return index == 0 ? g : gather(g);
  if (index == 0)
    return scatter(g, g.emitter->constant(step.operands[2].desc, 0));
  // Among equal indices, only the last value reached the result.
  Term positions = g.emitter->positions(indices.shape(), axis);
  Term winners =
      scatter(g.emitter->constant({DType::Int64, g.shape()}, 0), positions);
  return onlyWhere(gather(winners) == positions, gather(g));
}

static Term operandGradient(const TapeStep &step, size_t index, Term g) {
  Attributes attrs(step.kind, step.attributes);
  const TensorDesc &desc = step.operands[index].desc;
  switch (getOpInfo(step.kind).opClass) {
  case OpClass::Pointwise:
    return pointwiseGradient(step, index, g);
  case OpClass::View:
    return viewGradient(step, g);
  case OpClass::Reduction:
    return reductionGradient(step, index, g);
  case OpClass::Collective:
    return collectiveGradient(step, g);
  default:
    break;
  }

  switch (step.kind) {
  case OpKind::Cumsum: {
    int64_t axis = attrs.getInt("axis");
    int64_t size = desc.shape[axis];
    auto flip = [&](Term x) { return narrow(x, axis, size - 1, size, -1); };
    return flip(apply(OpKind::Cumsum, flip(g), step.attributes));
  }
  case OpKind::Matmul:
    return index == 0
               ? apply(OpKind::Matmul, {g, transpose(step.operands[1].value)})
               : apply(OpKind::Matmul, {transpose(step.operands[0].value), g});
  case OpKind::Attend: {
    Term weights = softmax(step.operands[0].value);
    if (index == 1)
      return apply(OpKind::Matmul, {transpose(weights), g});
    g = apply(OpKind::Matmul, {g, transpose(step.operands[1].value)});
    return weights * (g - acrossRows(OpKind::Sum, g * weights));
  }
  case OpKind::DynamicWindow:
    return apply(OpKind::DynamicWrite,
                 {g.emitter->constant(desc, 0), step.operands[1].value, g},
                 PackedAttrs(attrs.getInts("strides")));
  case OpKind::DynamicWrite: {
    Term offset = step.operands[1].value;
    const TensorDesc &value = step.operands[2].desc;
    return index == 0
               ? apply(OpKind::DynamicWrite,
                       {g, offset, g.emitter->constant(value, 0)},
                       step.attributes)
               : apply(OpKind::DynamicWindow, {g, offset},
                       PackedAttrs(value.shape, attrs.getInts("strides")));
  }
  case OpKind::Write: {
    const TensorDesc &value = step.operands[1].desc;
    Layout layout{value.shape, attrs.getDims("strides"),
                  attrs.getInt("offset")};
    return index == 0 ? write(g, g.emitter->constant(value, 0), layout)
                      : window(g, layout);
  }
  case OpKind::Gather:
    return apply(OpKind::Scatter,
                 {g.emitter->constant(desc, 0), step.operands[1].value, g},
                 PackedAttrs(attrs.getInt("axis"), /*accumulate=*/1));
  case OpKind::Scatter:
    return scatterGradient(step, index, g);
  default:
    llvm_unreachable("a float op without a gradient");
  }
}

llvm::SmallVector<Term> latten::applyGradientRule(const TapeStep &step,
                                                  Term g) {
  llvm::SmallVector<Term> gradients(step.operands.size());
  int64_t start = 0;
  for (auto [index, operand] : llvm::enumerate(step.operands)) {
    bool isWanted = operand.step != TapeStep::NoStep;
    if (step.kind == OpKind::Concat) {
      int64_t axis = Attributes(step.kind, step.attributes).getInt("axis");
      if (isWanted)
        gradients[index] = narrow(g, axis, start, operand.desc.shape[axis]);
      start += operand.desc.shape[axis];
    } else if (isWanted) {
      gradients[index] = operandGradient(step, index, g);
    }
  }
  return gradients;
}
