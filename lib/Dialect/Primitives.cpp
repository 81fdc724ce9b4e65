//===- Primitives.cpp - Between the op table and MLIR ---------------------===//

#include "Primitives.h"

#include "latten/Ops/Collectives.h"
#include "latten/Ops/InferContext.h"
#include "latten/Ops/Layout.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

std::optional<DType> lazy::getDType(Type elementType) {
  if (auto integer = dyn_cast<IntegerType>(elementType)) {
    unsigned width = integer.getWidth();
    if (integer.isSignlessInteger(1))
      return DType::Bool;
    if (integer.isSigned() || !llvm::is_contained({8U, 16U, 32U, 64U}, width))
      return std::nullopt;
    return integerType(width / 8, integer.isSignless());
  }
  if (elementType.isF32())
    return DType::Float32;
  if (elementType.isF64())
    return DType::Float64;
  if (elementType.isF16())
    return DType::Float16;
  if (elementType.isBF16())
    return DType::BFloat16;
  return std::nullopt;
}

Type lazy::getElementType(MLIRContext *context, DType type) {
  switch (type) {
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::Float16:
    return Float16Type::get(context);
  case DType::BFloat16:
    return BFloat16Type::get(context);
  case DType::Float32:
    return Float32Type::get(context);
  case DType::Float64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, 8 * sizeOf(type),
                            isSignedInteger(type) ? IntegerType::Signless
                                                  : IntegerType::Unsigned);
  }
}

bool lazy::isLazyTensorType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.getEncoding() && isValidShape(tensor.getShape()) &&
         getDType(tensor.getElementType());
}

RankedTensorType lazy::getTensorType(MLIRContext *context,
                                     const TensorDesc &desc) {
  return RankedTensorType::get(desc.shape, getElementType(context, desc.dtype));
}

TensorDesc lazy::getDesc(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return {*getDType(tensor.getElementType()), Shape(tensor.getShape())};
}

bool lazy::isGeneratedFunction(Operation *function) {
  auto type = cast<FunctionType>(
      function->getAttrOfType<TypeAttr>("function_type").getValue());
  return function->hasAttr(KernelKeyAttrName) ||
         (SymbolTable::getSymbolVisibility(function) ==
              SymbolTable::Visibility::Private &&
          llvm::none_of(type.getResults(), llvm::IsaPred<TensorType>));
}

bool lazy::hasClass(Operation *op, OpClass opClass) {
  auto primitive = dyn_cast_or_null<PrimitiveOp>(op);
  return primitive && getOpInfo(primitive.getKind()).opClass == opClass;
}

std::optional<int64_t> lazy::getContiguousOffset(Operation *op) {
  if (!hasClass(op, OpClass::View) || isa<SplitByRefOp>(op))
    return std::nullopt;
  auto view = cast<PrimitiveOp>(op);
  std::optional<Layout> layout =
      Layout::dense(getDesc(op->getOperand(0)).shape)
          .apply(view.getKind(), packAttributes(view));
  if (!layout || !layout->isContiguous())
    return std::nullopt;
  return layout->offset;
}

std::pair<Value, int64_t> lazy::getPlace(Value value) {
  int64_t offset = 0;
  while (std::optional<int64_t> first =
             getContiguousOffset(value.getDefiningOp())) {
    offset += *first;
    value = value.getDefiningOp()->getOperand(0);
  }
  return {value, offset * sizeOf(getDesc(value).dtype)};
}

ArrayRef<int64_t> lazy::getReducedAxes(Operation *reduction) {
  return reduction->getAttrOfType<DenseI64ArrayAttr>("axes");
}

bool lazy::isShortReduction(Operation *op) {
  if (!hasClass(op, OpClass::Reduction))
    return false;
  TensorDesc input = getDesc(op->getOperand(0));
  return latten::isShortReduction(input.shape, getReducedAxes(op)) &&
         (!op->getDiscardableAttr(VaryingAttrName) ||
          input.numElements() <= getDesc(op->getResult(0)).numElements());
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

static bool packSplat(Attribute attribute, PackedAttrs &packed) {
  auto dense = dyn_cast_or_null<DenseElementsAttr>(attribute);
  if (!dense || !isLazyTensorType(dense.getType()) ||
      (!dense.empty() && !dense.isSplat()))
    return false;
  Splat splat{getDesc(dense.getType()), 0};
  if (!dense.empty())
    splat.bits = (isFloat(splat.desc.dtype)
                      ? dense.getSplatValue<APFloat>().bitcastToAPInt()
                      : dense.getSplatValue<APInt>())
                     .getZExtValue();
  packed.add(splat);
  return true;
}

/// Returns what `attribute` should have been, or null if it is of this `kind`.
static const char *pack(AttrKind kind, Attribute attribute,
                        PackedAttrs &packed) {
  switch (kind) {
  case AttrKind::Int: {
    auto integer = dyn_cast_or_null<IntegerAttr>(attribute);
    if (!integer || !integer.getType().isSignlessInteger(64))
      return "an i64";
    packed.add(integer.getInt());
    return nullptr;
  }
  case AttrKind::Ints: {
    auto list = dyn_cast_or_null<DenseI64ArrayAttr>(attribute);
    if (!list)
      return "an array of i64";
    packed.add(list.asArrayRef());
    return nullptr;
  }
  case AttrKind::DType: {
    auto type = dyn_cast_or_null<TypeAttr>(attribute);
    if (!type || !getDType(type.getValue()))
      return "a supported element type";
    packed.add(*getDType(type.getValue()));
    return nullptr;
  }
  case AttrKind::Flag:
    packed.add(attribute ? 1 : 0);
    return nullptr;
  case AttrKind::ReduceOp: {
    auto name = dyn_cast_or_null<StringAttr>(attribute);
    std::optional<ReduceOp> op = parseReduceOp(name ? name.getValue() : "");
    if (!op)
      return "sum, mean, prod, max or min";
    packed.add(*op);
    return nullptr;
  }
  case AttrKind::Splat:
    return packSplat(attribute, packed)
               ? nullptr
               : "a supported tensor whose elements are all equal";
  }
  llvm_unreachable("unknown kind of attribute");
}

PackedAttrs lazy::packAttributes(PrimitiveOp op) {
  PackedAttrs packed;
  for (const AttrInfo &attr : getOpInfo(op.getKind()).attributes)
    pack(attr.kind, op->getAttr(attr.name), packed);
  return packed;
}

Collective lazy::getCollective(Operation *op) {
  auto primitive = cast<PrimitiveOp>(op);
  return decodeCollective(primitive.getKind(), packAttributes(primitive),
                          getDesc(op->getOperand(0)));
}

static Attribute unpackSplat(MLIRContext *context, const Splat &splat) {
  RankedTensorType type = getTensorType(context, splat.desc);
  APInt bits(type.getElementTypeBitWidth(), splat.bits);
  size_t count = splat.desc.numElements() == 0 ? 0 : 1;
  if (auto real = dyn_cast<FloatType>(type.getElementType())) {
    APFloat value(real.getFloatSemantics(), bits);
    return DenseElementsAttr::get(type, ArrayRef(&value, count));
  }
  return DenseElementsAttr::get(type, ArrayRef(&bits, count));
}

static Attribute unpack(Builder &builder, const AttrInfo &attr,
                        const Attributes &attrs) {
  MLIRContext *context = builder.getContext();
  switch (attr.kind) {
  case AttrKind::Int:
    return builder.getI64IntegerAttr(attrs.getInt(attr.name));
  case AttrKind::Ints:
    return builder.getDenseI64ArrayAttr(attrs.getInts(attr.name));
  case AttrKind::DType:
    return TypeAttr::get(getElementType(context, attrs.getDType(attr.name)));
  case AttrKind::Flag:
    return attrs.getFlag(attr.name) ? builder.getUnitAttr() : nullptr;
  case AttrKind::ReduceOp:
    return builder.getStringAttr(nameOf(attrs.getReduceOp(attr.name)));
  case AttrKind::Splat:
    return unpackSplat(context, attrs.getSplat(attr.name));
  }
  llvm_unreachable("unknown kind of attribute");
}

//===----------------------------------------------------------------------===//
// Result types
//===----------------------------------------------------------------------===//

static LogicalResult runShapeRule(const OpInfo &info, MLIRContext *context,
                                  std::optional<Location> location,
                                  ValueRange operands,
                                  ArrayRef<int64_t> attributes,
                                  SmallVectorImpl<Type> &types) {
  SmallVector<TensorDesc, 3> descs;
  for (Type type : operands.getTypes()) {
    if (!isLazyTensorType(type))
      return emitOptionalError(location, "'lazy.", StringRef(info.name),
                               "' op does not support the type ", type);
    descs.push_back(getDesc(type));
  }
  SmallVector<const TensorDesc *, 3> inputs(llvm::make_pointer_range(descs));
  InferContext ctx(info, inputs, attributes);
  if (!ctx.run())
    return emitOptionalError(location, "'lazy.", StringRef(info.name), "' op ",
                             ctx.getReason());
  for (size_t i = 0; i < ctx.numResults(); ++i)
    types.push_back(getTensorType(context, ctx.result(i)));
  return success();
}

LogicalResult lazy::inferPrimitive(OpKind kind, MLIRContext *context,
                                   std::optional<Location> location,
                                   ValueRange operands,
                                   const NamedAttrList &attributes,
                                   SmallVectorImpl<Type> &types) {
  const OpInfo &info = getOpInfo(kind);
  PackedAttrs packed;
  for (const AttrInfo &attr : info.attributes)
    if (const char *wanted = pack(attr.kind, attributes.get(attr.name), packed))
      return emitOptionalError(location, "'lazy.", StringRef(info.name),
                               "' op needs '", StringRef(attr.name), "' to be ",
                               wanted);
  return runShapeRule(info, context, location, operands, packed, types);
}

Operation *lazy::createPrimitive(OpBuilder &builder, Location loc, OpKind kind,
                                 ValueRange operands,
                                 ArrayRef<int64_t> attributes) {
  const OpInfo &info = getOpInfo(kind);
  OperationState state(loc, "lazy." + std::string(info.name));
  state.addOperands(operands);
  for (const AttrInfo &attr : info.attributes)
    if (Attribute value = unpack(builder, attr, Attributes(info, attributes)))
      state.addAttribute(attr.name, value);
  [[maybe_unused]] LogicalResult inferred = runShapeRule(
      info, builder.getContext(), loc, operands, attributes, state.types);
  assert(succeeded(inferred) && "invalid primitive");
  return builder.create(state);
}

Value lazy::createConstant(OpBuilder &builder, Location loc,
                           const Splat &splat) {
  return createPrimitive(builder, loc, OpKind::Constant, {}, PackedAttrs(splat))
      ->getResult(0);
}
