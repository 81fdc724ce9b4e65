//===- Pointwise.cpp - Functions of single elements -----------------------===//

#include "Recording.h"

#include <cmath>

using namespace latten;

/// The type in which `kind` takes operands whose common type is `type`.
static DType getOperandType(const Call &call, OpKind kind, DType type) {
  TypeSet accepted = getOpInfo(kind).types;
  if (accepted == TypeSet::Float)
    return toFloat(type);
  if (!contains(accepted, type))
    call.reject<Error::Kind::Type>("takes ", describe(accepted), ", not ",
                                   type);
  return type;
}

static Tensor applyUnary(std::string_view name, OpKind kind, const Tensor &x) {
  if (contains(getOpInfo(kind).types, implOf(x).getDesc().dtype))
    return wrap(applyOp(kind, {readValue(x)}));
  Call call(name, {x});
  TensorDesc desc{getOperandType(call, kind, x.dtype()), x.shape()};
  return wrap(applyOp(kind, {call.coerce(x, desc)}));
}

/// The commonest calls have nothing to promote, broadcast or reject: tensors of
/// one type, or floats with a number. For those, this gives one of the tensors.
static const TensorImpl *findCommonType(OpKind kind, const Operand &lhs,
                                        const Operand &rhs) {
  auto getTensor = [](const Operand &operand) -> const TensorImpl * {
    return operand.isScalar() || !operand.tensor().defined()
               ? nullptr
               : &implOf(operand.tensor());
  };
  const TensorImpl *left = getTensor(lhs);
  const TensorImpl *right = getTensor(rhs);
  const TensorImpl *model = left ? left : right;
  if (!model || !contains(getOpInfo(kind).types, model->getDesc().dtype))
    return nullptr;
  bool agree = left && right ? left->getDesc() == right->getDesc() &&
                                   left->getDevice() == right->getDevice()
                             : (lhs.isScalar() || rhs.isScalar()) &&
                                   isFloat(model->getDesc().dtype);
  return agree ? model : nullptr;
}

static Tensor promoteAndApply(const Call &call, OpKind kind, const Operand &lhs,
                              const Operand &rhs) {
  if (lhs.isScalar() && rhs.isScalar())
    call.reject<Error::Kind::Type>("one operand must be a tensor");
  TensorDesc desc{getOperandType(call, kind, call.promote()), call.broadcast()};
  // A comparison can answer for a number that the tensor's type cannot hold.
  const Operand &maybeNumber = lhs.isScalar() ? lhs : rhs;
  if (maybeNumber.isScalar() && !fitsType(maybeNumber.number(), desc.dtype) &&
      desc.dtype != DType::UInt64 &&
      llvm::is_contained({OpKind::Eq, OpKind::Ne, OpKind::Lt, OpKind::Le},
                         kind))
    desc.dtype = DType::Int64;
  return wrap(applyOp(kind, {call.coerce(lhs, desc), call.coerce(rhs, desc)}));
}

static Tensor applyBinary(std::string_view name, OpKind kind,
                          const Operand &lhs, const Operand &rhs) {
  const TensorImpl *model = findCommonType(kind, lhs, rhs);
  if (!model)
    return promoteAndApply(Call(name, {lhs, rhs}), kind, lhs, rhs);
  auto getValue = [&](const Operand &operand) {
    return operand.isScalar() ? fillWith(operand.number(), model->getDesc(),
                                         model->getDevice())
                              : readValue(operand.tensor());
  };
  return wrap(applyOp(kind, {getValue(lhs), getValue(rhs)}));
}

#define LATTEN_UNARY_FUNCTION(name, Kind)                                      \
  Tensor latten::name(const Tensor &x) {                                       \
    return applyUnary(#name, OpKind::Kind, x);                                 \
  }
#define LATTEN_BINARY_FUNCTION(name, Kind)                                     \
  Tensor latten::name(const Operand &lhs, const Operand &rhs) {                \
    return applyBinary(#name, OpKind::Kind, lhs, rhs);                         \
  }
#include "latten/Ops/Ops.inc"

[[gnu::constructor(101)]] static void registerPointwiseFunctors() {
  auto add = []<typename Signature>(std::string_view name,
                                    Signature *function) {
    registerFunctor<Signature>(name, [function] { return function; });
  };
#define LATTEN_UNARY_FUNCTION(name, Kind) add(#name, &latten::name);
#define LATTEN_BINARY_FUNCTION(name, Kind) add(#name, &latten::name);
#include "latten/Ops/Ops.inc"
}

Tensor latten::pow(const Operand &base, const Operand &exponent) {
  Call call("pow", {base, exponent});
  if (exponent.isScalar() && !exponent.number().isVariable() &&
      !base.isScalar()) {
    auto power = exponent.number().as<double>();
    DType type = getOperandType(call, OpKind::Pow, call.promote());
    if (power == 2 || (power == 3 && !isHalf(type))) {
      Tensor x = castTo(base.tensor(), type);
      return power == 2 ? x * x : x * x * x;
    }
  }
  return promoteAndApply(call, OpKind::Pow, base, exponent);
}

Tensor latten::logaddexp(const Operand &lhs, const Operand &rhs) {
  Call call("logaddexp", {lhs, rhs});
  if (lhs.isScalar() && rhs.isScalar())
    call.reject<Error::Kind::Type>("one operand must be a tensor");
  TensorDesc desc{toFloat(call.promote()), call.broadcast()};
  Tensor a = castTo(wrap(call.coerce(lhs, desc)), computeType(desc.dtype));
  Tensor b = castTo(wrap(call.coerce(rhs, desc)), computeType(desc.dtype));
  // Unlike `maximum` and `abs`, a choice is smooth to every order at a tie.
  Tensor isFirst = a >= b;
  Tensor larger = where(isFirst, a, b);
  // Equal infinities have no difference.
  Tensor gap = where((a == b) & isinf(a), constantLike(a, 0),
                     where(isFirst, b, a) - larger);
  return castTo(larger + log1p(exp(gap)), desc.dtype);
}

Tensor latten::greater(const Operand &lhs, const Operand &rhs) {
  return promoteAndApply(Call("greater", {lhs, rhs}), OpKind::Lt, rhs, lhs);
}

Tensor latten::greaterEqual(const Operand &lhs, const Operand &rhs) {
  return promoteAndApply(Call("greaterEqual", {lhs, rhs}), OpKind::Le, rhs,
                         lhs);
}

static Tensor applyLogical(std::string_view name, OpKind kind,
                           const Operand &lhs, const Operand &rhs) {
  Call call(name, {lhs, rhs});
  if (lhs.isScalar() && rhs.isScalar())
    call.reject<Error::Kind::Type>("one operand must be a tensor");
  TensorDesc desc{DType::Bool, call.broadcast()};
  return wrap(applyOp(kind, {call.coerce(lhs, desc), call.coerce(rhs, desc)}));
}

Tensor latten::logicalAnd(const Operand &lhs, const Operand &rhs) {
  return applyLogical("logicalAnd", OpKind::And, lhs, rhs);
}

Tensor latten::logicalOr(const Operand &lhs, const Operand &rhs) {
  return applyLogical("logicalOr", OpKind::Or, lhs, rhs);
}

Tensor latten::logicalXor(const Operand &lhs, const Operand &rhs) {
  return applyLogical("logicalXor", OpKind::Xor, lhs, rhs);
}

Tensor latten::logicalNot(const Tensor &x) { return ~castTo(x, DType::Bool); }

static void checkNumeric(std::string_view name, const Tensor &x) {
  getOperandType(Call(name, {x}), OpKind::Neg, x.dtype());
}

Tensor latten::positive(const Tensor &x) {
  checkNumeric("positive", x);
  return clone(x);
}

Tensor latten::square(const Tensor &x) {
  checkNumeric("square", x);
  return x * x;
}

Tensor latten::reciprocal(const Tensor &x) { return constantLike(x, 1) / x; }

Tensor latten::sign(const Tensor &x) {
  checkNumeric("sign", x);
  Tensor zero = constantLike(x, 0);
  // Rounding changes neither 0 nor NaN, and has the gradient 0.
  return where(x > zero, constantLike(x, 1),
               where(x < zero, constantLike(x, -1), trunc(x)));
}

Tensor latten::signbit(const Tensor &x) {
  Tensor bits = isFloat(x.dtype())
                    ? record(OpKind::Bitcast, x,
                             PackedAttrs(integerType(sizeOf(x.dtype()), true)))
                    : x;
  return bits < constantLike(bits, 0);
}

Tensor latten::isnan(const Tensor &x) { return notEqual(x, x); }

Tensor latten::isinf(const Tensor &x) {
  return isFloat(x.dtype()) ? abs(x) == constantLike(x, INFINITY)
                            : zeros(x.shape(), DType::Bool, x.device());
}

Tensor latten::isfinite(const Tensor &x) {
  return isFloat(x.dtype()) ? abs(x) < constantLike(x, INFINITY)
                            : ones(x.shape(), DType::Bool, x.device());
}

Tensor latten::clip(const Tensor &x, const std::optional<Operand> &min,
                    const std::optional<Operand> &max) {
  Call call("clip", {x, min.value_or(x), max.value_or(x)});
  TensorDesc desc{x.dtype(), call.broadcast()};
  if (isFloat(call.promote()) && !isFloat(desc.dtype))
    call.reject<Error::Kind::Type>("the bounds of integers cannot be floats");
  // An element on a bound keeps its whole gradient, unlike a tie in `maximum`.
  Tensor result = clone(expandTo(x, desc.shape));
  auto limit = [&](const std::optional<Operand> &given, bool isLower) {
    if (!given)
      return;
    Tensor bound = given->isScalar()
                       ? full({}, given->number(), desc.dtype, x.device())
                       : given->tensor();
    Tensor isBeyond = isLower ? result < bound : result > bound;
    result = where(isBeyond | isnan(bound), castTo(bound, desc.dtype), result);
  };
  limit(min, true);
  limit(max, false);
  return result;
}

Tensor latten::where(const Tensor &condition, const Operand &onTrue,
                     const Operand &onFalse) {
  Call call("where", {condition, onTrue, onFalse});
  if (condition.dtype() != DType::Bool)
    call.reject<Error::Kind::Type>("the condition must be bool");
  TensorDesc desc{call.promote(), call.broadcast()};
  Traced result = applyOp(
      OpKind::Select, {call.coerce(condition, {DType::Bool, desc.shape}),
                       call.coerce(onTrue, desc), call.coerce(onFalse, desc)});
  return wrap(std::move(result));
}

Tensor latten::astype(const Tensor &x, DType dtype) {
  return x.dtype() == dtype ? clone(x) : castTo(x, dtype);
}

Tensor latten::clone(const Tensor &x) { return record(OpKind::Copy, x); }
