//===- Recording.cpp - What the public functions are written with ---------===//

#include "Recording.h"

using namespace latten;
using llvm::ArrayRef;

Tensor latten::wrap(Traced value) {
  Node *node = value.node.get();
  Tensor result(TensorImpl::createBase(std::move(value)));
  cutIfDue(*node);
  return result;
}

Tensor latten::record(OpKind kind, ArrayRef<Tensor> operands,
                      ArrayRef<int64_t> attributes) {
  llvm::SmallVector<Traced, 3> values;
  for (const Tensor &operand : operands)
    values.push_back(operand.getImpl().read());
  Traced result = recordOp(kind, values, attributes);
  values.clear();
  return wrap(std::move(result));
}

Tensor latten::viewOf(const Tensor &x, OpKind kind,
                      ArrayRef<int64_t> attributes, unsigned resultIndex) {
  return Tensor(x.getImpl().createView(kind, attributes, resultIndex));
}

Tensor latten::constant(const TensorDesc &desc, Scalar value, Device device) {
  PackedAttrs attributes(Splat{desc, value.toBits(desc.dtype)});
  return wrap(
      {Node::createOp(OpKind::Constant, {}, attributes, 0, device), nullptr});
}

Tensor latten::iota(int64_t count, Device device) {
  return wrap({Node::createOp(OpKind::Iota, {}, PackedAttrs(count), 0, device),
               nullptr});
}

Tensor latten::castTo(const Tensor &x, DType dtype) {
  return x.dtype() == dtype ? x : record(OpKind::Cast, x, PackedAttrs(dtype));
}

Tensor latten::expandTo(const Tensor &x, const Shape &shape) {
  return x.shape() == shape ? x : broadcastTo(x, shape);
}

Tensor latten::positions(int64_t count, Device device) {
  return castTo(iota(count, device),
                Scalar(count).fits(DType::Int32) ? DType::Int32 : DType::Int64);
}

Tensor latten::sliceAxis(const Tensor &x, int axis, const Slice &slice) {
  llvm::SmallVector<Index, MaxRank> indices(axis, Slice());
  indices.emplace_back(slice);
  return x.index(indices);
}

Tensor latten::gatherKnown(const Tensor &x, int axis, const Tensor &places) {
  Shape shape = x.shape();
  shape[axis] = places.shape()[axis];
  return record(OpKind::Gather, {x, expandTo(places, shape)},
                PackedAttrs(axis));
}

std::string Call::describe() const {
  constexpr size_t mostShown = 6;
  std::string text = format(name, '(');
  for (auto [index, operand] :
       llvm::enumerate(ArrayRef(operands).take_front(mostShown))) {
    text += index ? ", " : "";
    text += operand.isScalar()           ? format(operand.scalar())
            : operand.tensor().defined() ? format(operand.tensor().desc())
                                         : "undefined";
  }
  return text + (operands.size() > mostShown ? ", ...)" : ")");
}

void Call::findDevice() {
  for (const Operand &operand : operands) {
    if (operand.isScalar() || !operand.tensor().defined())
      continue;
    Device own = operand.tensor().device();
    if (device && device != own)
      reject("the operands are on ", *device, " and ", own,
             "; move one with to()");
    device = own;
  }
}

int Call::axis(int64_t axis, int rank) const {
  if (axis < -rank || axis >= rank)
    reject("axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims Call::axes(const Axes &axes, int rank) const {
  Dims result;
  if (!axes.get()) {
    for (int next = 0; next < rank; ++next)
      result.append(next);
    return result;
  }
  for (int64_t given : *axes.get()) {
    if (result.contains(axis(given, rank)))
      reject("axis ", axis(given, rank), " is given twice");
    result.append(axis(given, rank));
  }
  llvm::sort(result);
  return result;
}

void Call::checkShape(const Shape &shape) const {
  if (!isValidShape(shape))
    reject("the shape ", shape,
           " has a negative size or more than 2^48 elements");
}

DType Call::promote(size_t first) const {
  DType type = DType::Bool;
  DType ofNumbers = DType::Bool;
  for (const Operand &operand : ArrayRef(operands).drop_front(first)) {
    if (operand.isScalar()) {
      ofNumbers = std::max(ofNumbers, operand.scalar().defaultType());
      continue;
    }
    std::optional<DType> common = promoteTypes(type, operand.tensor().dtype());
    if (!common)
      reject<Error::Kind::Type>("no type holds both ", type, " and ",
                                operand.tensor().dtype(), "; cast one of them");
    type = *common;
  }
  bool raisesCategory =
      type == DType::Bool || (isFloat(ofNumbers) && !isFloat(type));
  return raisesCategory ? ofNumbers : type;
}

Shape Call::broadcast() const {
  Shape shape;
  for (const Operand &operand : operands) {
    if (operand.isScalar() || operand.tensor().shape() == shape)
      continue;
    std::optional<Shape> common =
        broadcastShapes(shape, operand.tensor().shape());
    if (!common)
      reject("the shapes ", shape, " and ", operand.tensor().shape(),
             " do not broadcast");
    shape = *common;
  }
  checkShape(shape);
  return shape;
}

Traced Call::coerce(const Operand &operand, const TensorDesc &desc) const {
  if (operand.isScalar()) {
    Scalar number = operand.scalar();
    if (!number.fits(desc.dtype))
      reject(number, " does not fit ", desc.dtype);
    return {Node::createScalar({desc, number.toBits(desc.dtype)}, getDevice()),
            nullptr};
  }
  const TensorDesc &own = operand.tensor().desc();
  Traced value = operand.tensor().getImpl().read();
  if (own.dtype != desc.dtype)
    value = recordOp(OpKind::Cast, value, PackedAttrs(desc.dtype));
  if (own.shape == desc.shape)
    return value;
  if (broadcastShapes(own.shape, desc.shape) != desc.shape)
    reject("the shape ", own.shape, " does not broadcast to ", desc.shape);
  return recordOp(OpKind::Broadcast, value, PackedAttrs(desc.shape));
}
