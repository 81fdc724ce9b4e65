//===- Recording.cpp - What the public functions are written with ---------===//

#include "Recording.h"

using namespace latten;
using llvm::ArrayRef;

Traced latten::fillWith(const Number &number, const TensorDesc &desc,
                        Device device) {
  Traced value{
      Node::createScalar(desc, number.peek().toBits(desc.dtype), device)};
  if (Recorder *recorder = Recorder::get()) [[unlikely]]
    recorder->noteFill(number, value);
  return value;
}

Tensor latten::makeTensor(Traced &&value) {
  int slot = value.slot;
  Tensor result(TensorImpl::createBase(std::move(value)));
  if (Recorder *recorder = Recorder::get()) [[unlikely]]
    recorder->noteTensor(slot, result);
  return result;
}

Tensor latten::wrap(Traced value) {
  Node *node = value.node.get();
  Tensor result = makeTensor(std::move(value));
  cutIfDue(*node);
  return result;
}

Tensor latten::wrapStored(const TensorDesc &desc, Memory memory) {
  Traced value{Node::createStored(desc, std::move(memory))};
  if (Recorder *recorder = Recorder::get())
    recorder->noteStored(value);
  return makeTensor(std::move(value));
}

Tensor latten::record(OpKind kind, ArrayRef<Tensor> operands,
                      ArrayRef<int64_t> attributes) {
  PooledVector<Traced> values;
  values.reserve(operands.size());
  for (const Tensor &operand : operands)
    values.push_back(readValue(operand));
  return wrap(applyOp(kind, values, attributes));
}

Tensor latten::viewOf(const Tensor &x, OpKind kind,
                      ArrayRef<int64_t> attributes, unsigned resultIndex) {
  Tensor view(implOf(x).createView(kind, attributes, resultIndex));
  if (Recorder *recorder = Recorder::get(); recorder && view.defined())
    recorder->noteView(x, kind, attributes, resultIndex, view);
  return view;
}

static Tensor recordSource(OpKind kind, ArrayRef<int64_t> attributes,
                           Device device) {
  Traced value{Node::createOp(kind, {}, attributes, 0, device)};
  if (Recorder *recorder = Recorder::get())
    recorder->noteSource(kind, attributes, value);
  return wrap(std::move(value));
}

Tensor latten::constant(const TensorDesc &desc, Scalar value, Device device) {
  return recordSource(OpKind::Constant,
                      PackedAttrs(Splat{desc, value.toBits(desc.dtype)}),
                      device);
}

Tensor latten::iota(int64_t count, Device device) {
  return recordSource(OpKind::Iota, PackedAttrs(count), device);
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

bool latten::fitsType(const Number &number, DType type) {
  if (!isInteger(type))
    return true;
  auto check = [](Scalar value, Scalar code) -> std::optional<Scalar> {
    return value.fits(static_cast<DType>(code.as<int>()));
  };
  return Number::apply(check, number, static_cast<int>(type))->as<bool>();
}

std::string Call::describe() const {
  constexpr size_t mostShown = 6;
  std::string text = toText(name, '(');
  for (auto [index, operand] :
       llvm::enumerate(ArrayRef(operands).take_front(mostShown))) {
    text += index ? ", " : "";
    text += operand.isScalar()           ? toText(operand.number().peek())
            : operand.tensor().defined() ? toText(operand.tensor().desc())
                                         : "undefined";
  }
  return text + (operands.size() > mostShown ? ", ...)" : ")");
}

void Call::findDevice() {
  for (const Operand &operand : operands) {
    if (operand.isScalar() || !operand.tensor().defined())
      continue;
    Device own = implOf(operand.tensor()).getDevice();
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
      ofNumbers = std::max(ofNumbers, operand.number().peek().defaultType());
      continue;
    }
    DType own = implOf(operand.tensor()).getDesc().dtype;
    std::optional<DType> common = promoteTypes(type, own);
    if (!common)
      reject<Error::Kind::Type>("no type holds both ", type, " and ", own,
                                "; cast one of them");
    type = *common;
  }
  bool raisesCategory =
      type == DType::Bool || (isFloat(ofNumbers) && !isFloat(type));
  return raisesCategory ? ofNumbers : type;
}

Shape Call::broadcast() const {
  Shape shape;
  for (const Operand &operand : operands) {
    if (operand.isScalar())
      continue;
    const Shape &own = implOf(operand.tensor()).getDesc().shape;
    if (own == shape)
      continue;
    std::optional<Shape> common = broadcastShapes(shape, own);
    if (!common)
      reject("the shapes ", shape, " and ", own, " do not broadcast");
    shape = *common;
  }
  checkShape(shape);
  return shape;
}

Traced Call::coerce(const Operand &operand, const TensorDesc &desc) const {
  if (operand.isScalar()) {
    Number number = operand.number();
    if (!fitsType(number, desc.dtype))
      reject(number.peek(), " does not fit ", desc.dtype);
    return fillWith(number, desc, getDevice());
  }
  const TensorDesc &own = implOf(operand.tensor()).getDesc();
  Traced value = readValue(operand.tensor());
  if (own.dtype != desc.dtype)
    value = applyOp(OpKind::Cast, value, PackedAttrs(desc.dtype));
  if (own.shape == desc.shape)
    return value;
  if (broadcastShapes(own.shape, desc.shape) != desc.shape)
    reject("the shape ", own.shape, " does not broadcast to ", desc.shape);
  return applyOp(OpKind::Broadcast, value, PackedAttrs(desc.shape));
}
