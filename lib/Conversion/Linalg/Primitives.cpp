//===- Primitives.cpp - Each primitive as upstream ops --------------------===//

#include "Primitives.h"
#include "latten/Ops/DynamicWindow.h"
#include "latten/Ops/InferContext.h"
#include "latten/Ops/Softmax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace latten;
using Access = TensorBuilder::Access;
using arith::CmpIPredicate;

namespace {

/// Lowers one result of one primitive, which has at least one element.
struct Lowering {
  TypedTensor lower();

  TypedTensor iota();
  TypedTensor pointwise();
  TypedTensor permute();
  TypedTensor broadcast();
  TypedTensor slice();
  TypedTensor window();
  TypedTensor piece();
  TypedTensor reduction();
  TypedTensor cumsum();
  TypedTensor matmul();
  TypedTensor attend();
  TypedTensor concat();
  TypedTensor write();
  TypedTensor checkIndex();
  TypedTensor gather();
  TypedTensor scatter();

  /// Copies `input`, whose axis `i` is read at `positions[i]`.
  TypedTensor rearrange(const TypedTensor &input,
                        ArrayRef<AffineExpr> positions);
  Value getWindowStart();
  /// Where the op's offset and strides put the element at `indices`.
  Value getFlatPosition(ValueRange indices);
  /// `indices` with `index` on the op's axis, kept within the first input.
  SmallVector<Value> getIndexedPosition(ValueRange indices, Value index);
  Value combine(OpKind combiner, DType type, Value lhs, Value rhs) {
    return emitPointwise(b, combiner, type, type, {lhs, rhs});
  }

  TensorBuilder &b;
  OpKind kind;
  ArrayRef<TypedTensor> inputs;
  Attributes attrs;
  TensorDesc result;
  unsigned resultNumber;
};

} // namespace

//===----------------------------------------------------------------------===//
// Sources and pointwise ops
//===----------------------------------------------------------------------===//

TypedTensor Lowering::iota() {
  return b.generate(result, {}, [&](ValueRange) {
    return arith::IndexCastOp::create(b, b.getI64Type(),
                                      b.getLoopIndices(1)[0]);
  });
}

TypedTensor Lowering::pointwise() {
  SmallVector<Access, 3> accesses;
  for (const TypedTensor &input : inputs)
    accesses.push_back(b.inOrder(input));
  return b.generate(result, accesses, [&](ValueRange elements) {
    return emitPointwise(b, kind, inputs.back().desc.dtype, result.dtype,
                         elements.drop_back());
  });
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

TypedTensor Lowering::rearrange(const TypedTensor &input,
                                ArrayRef<AffineExpr> positions) {
  auto map = AffineMap::get(result.rank(), 0, positions, b.getContext());
  return b.generate(result, Access{input, map},
                    [](ValueRange elements) { return elements[0]; });
}

TypedTensor Lowering::permute() {
  SmallVector<AffineExpr> positions(result.rank());
  for (auto [axis, source] : llvm::enumerate(attrs.getInts("order")))
    positions[source] = b.getAffineDimExpr(axis);
  return rearrange(inputs[0], positions);
}

TypedTensor Lowering::broadcast() {
  int added = result.rank() - inputs[0].desc.rank();
  SmallVector<AffineExpr> positions;
  for (auto [axis, size] : llvm::enumerate(inputs[0].desc.shape))
    positions.push_back(size == 1 ? b.getAffineConstantExpr(0)
                                  : b.getAffineDimExpr(added + axis));
  return rearrange(inputs[0], positions);
}

/// Upstream slices only step forward, so a reversal is a second op.
TypedTensor Lowering::slice() {
  Dims starts = attrs.getDims("starts");
  Dims steps = attrs.getDims("steps");
  SmallVector<AffineExpr> positions;
  bool reverses = false;
  for (int axis = 0; axis < result.rank(); ++axis) {
    int64_t last = result.shape[axis] - 1;
    AffineExpr position = b.getAffineDimExpr(axis);
    if (last == 0) {
      steps[axis] = 1;
    } else if (steps[axis] < 0) {
      starts[axis] += last * steps[axis];
      steps[axis] = -steps[axis];
      position = last - position;
      reverses = true;
    }
    positions.push_back(position);
  }
  TypedTensor forward = b.extractSlice(inputs[0], starts, result.shape, steps);
  return reverses ? rearrange(forward, positions) : forward;
}

Value Lowering::getWindowStart() {
  if (kind == OpKind::Window || kind == OpKind::Write)
    return b.getIndex(attrs.getInt("offset"));
  DynamicWindow window(kind == OpKind::DynamicWindow ? result.shape
                                                     : inputs[2].desc.shape,
                       attrs.getDims("strides"));
  Value offset = arith::MinUIOp::create(
      b, b.extract(inputs[1], {}),
      b.getInt64(inputs[0].desc.numElements() - window.span));
  return arith::AddIOp::create(
      b, arith::IndexCastOp::create(b, b.getIndexType(), offset),
      b.getIndex(window.layout.offset));
}

Value Lowering::getFlatPosition(ValueRange indices) {
  Value position = getWindowStart();
  for (auto [index, stride] : llvm::zip(indices, attrs.getInts("strides"))) {
    Value distance = arith::MulIOp::create(b, index, b.getIndex(stride));
    position = arith::AddIOp::create(b, position, distance);
  }
  return position;
}

TypedTensor Lowering::window() {
  TypedTensor flat = b.flatten(inputs[0]);
  return b.generate(result, {}, [&](ValueRange) {
    return b.extract(flat, getFlatPosition(b.getLoopIndices(result.rank())));
  });
}

TypedTensor Lowering::piece() {
  Dims starts = Dims::filled(result.rank(), 0);
  starts[attrs.getInt("axis")] =
      llvm::sum_of(attrs.getInts("sections").take_front(resultNumber));
  return b.extractSlice(inputs[0], starts, result.shape,
                        Dims::filled(result.rank(), 1));
}

//===----------------------------------------------------------------------===//
// Reductions, scans and contractions
//===----------------------------------------------------------------------===//

TypedTensor Lowering::reduction() {
  OpKind combiner = getCombiner(kind);
  const TensorDesc &input = inputs[0].desc;
  if (input.numElements() == 0)
    return b.fill({result, kind == OpKind::Sum
                               ? 0
                               : getIdentity(combiner, result.dtype)});

  DType type = kind == OpKind::Sum && isFloat(input.dtype)
                   ? DType::Float64
                   : computeType(input.dtype);
  SmallVector<Access, 2> accesses;
  for (const TypedTensor &operand : inputs)
    accesses.push_back(b.inOrder(operand));
  Access output{b.fill({{type, result.shape}, getIdentity(combiner, type)}),
                accesses[0].map.dropResults(attrs.getInts("axes"))};
  TypedTensor totals = b.generic(accesses, output, [&](ValueRange elements) {
    Value term = emitCast(b, elements[0], input.dtype, type);
    if (inputs.size() == 2)
      term = combine(OpKind::Mul, type, term,
                     emitCast(b, elements[1], input.dtype, type));
    return combine(combiner, type, elements.back(), term);
  });
  return b.convert(totals, result.dtype);
}

TypedTensor Lowering::cumsum() {
  int64_t axis = attrs.getInt("axis");
  DType type = computeType(result.dtype);
  Shape steps = result.shape;
  --steps[axis];
  TypedTensor totals = b.updateInLoops(
      b.convert(inputs[0], type), steps,
      [&](const TypedTensor &partial, ValueRange indices) {
        SmallVector<Value> next(indices);
        next[axis] = arith::AddIOp::create(b, next[axis], b.getIndex(1));
        Value total = b.extract(partial, indices);
        total = combine(OpKind::Add, type, total, b.extract(partial, next));
        return b.insert(total, partial, next);
      });
  return b.convert(totals, result.dtype);
}

TypedTensor Lowering::matmul() {
  if (inputs[0].desc.numElements() == 0)
    return b.fill({result, 0});

  // Upstream's named ops have at most one batch axis.
  auto mergeBatchAxes = [](Shape shape) {
    for (; shape.size() > 3; shape.erase(0))
      shape[1] *= shape[0];
    return shape;
  };
  DType type = computeType(result.dtype);
  SmallVector<Value, 2> factors;
  for (const TypedTensor &input : inputs)
    factors.push_back(
        b.reshape(b.convert(input, type), mergeBatchAxes(input.desc.shape))
            .value);
  TypedTensor product = b.fill({{type, mergeBatchAxes(result.shape)}, 0});
  product.value =
      result.rank() == 2
          ? linalg::MatmulOp::create(b, factors, product.value).getResult(0)
          : linalg::BatchMatmulOp::create(b, factors, product.value)
                .getResult(0);
  return b.convert(b.reshape(product, result.shape), result.dtype);
}

namespace {
/// Lowers terms as they are emitted.
class LinalgEmitter : public Emitter {
public:
  explicit LinalgEmitter(TensorBuilder &builder) : builder(builder) {}

  Term wrap(const TypedTensor &tensor) {
    tensors.push_back(tensor);
    return {this, static_cast<unsigned>(tensors.size() - 1)};
  }
  const TypedTensor &unwrap(Term term) const { return tensors[term.id]; }
  TensorDesc describe(Term term) const override { return unwrap(term).desc; }
  Term emit(OpKind kind, ArrayRef<Term> operands,
            ArrayRef<int64_t> attributes) override {
    SmallVector<TypedTensor, 3> inputs;
    SmallVector<const TensorDesc *, 3> descs;
    for (Term operand : operands) {
      inputs.push_back(unwrap(operand));
      descs.push_back(&unwrap(operand).desc);
    }
    InferContext ctx(getOpInfo(kind), descs, attributes);
    [[maybe_unused]] bool isValid = ctx.run();
    assert(isValid && "invalid primitive");
    return wrap(
        Lowering{builder, kind, inputs, ctx.attrs(), ctx.result(), 0}.lower());
  }

private:
  TensorBuilder &builder;
  SmallVector<TypedTensor, 0> tensors;
};
} // namespace

TypedTensor Lowering::attend() {
  if (inputs[0].desc.numElements() == 0)
    return b.fill({result, 0});
  LinalgEmitter emitter(b);
  Term weights = terms::softmax(emitter.wrap(inputs[0]));
  return emitter.unwrap(
      terms::apply(OpKind::Matmul, {weights, emitter.wrap(inputs[1])}));
}

//===----------------------------------------------------------------------===//
// Assembling and indexing
//===----------------------------------------------------------------------===//

TypedTensor Lowering::concat() {
  int64_t axis = attrs.getInt("axis");
  Dims starts = Dims::filled(result.rank(), 0);
  TypedTensor whole = b.empty(result);
  for (const TypedTensor &part : inputs) {
    if (part.desc.numElements() != 0)
      whole = b.insertSlice(part, whole, starts);
    starts[axis] += part.desc.shape[axis];
  }
  return whole;
}

TypedTensor Lowering::write() {
  const TypedTensor &value = inputs.back();
  TypedTensor flat = b.updateInLoops(
      b.flatten(inputs[0]), value.desc.shape,
      [&](const TypedTensor &dest, ValueRange indices) {
        Value element = b.extract(value, indices);
        return b.insert(element, dest, getFlatPosition(indices));
      });
  return b.reshape(flat, result.shape);
}

void latten::assertIndexInRange(TensorBuilder &builder, Value isInRange) {
  cf::AssertOp::create(builder, isInRange, "an index is out of range");
}

TypedTensor Lowering::checkIndex() {
  Value size = b.getInt64(attrs.getInt("size"));
  Value zero = b.getInt64(0);
  return b.updateInLoops(
      b.empty(result), result.shape,
      [&](const TypedTensor &checked, ValueRange indices) {
        Value index = b.extract(inputs[0], indices);
        Value fromEnd = arith::AddIOp::create(b, index, size);
        index = arith::SelectOp::create(
            b, arith::CmpIOp::create(b, CmpIPredicate::slt, index, zero),
            fromEnd, index);
        assertIndexInRange(
            b, arith::CmpIOp::create(b, CmpIPredicate::ult, index, size));
        return b.insert(index, checked, indices);
      });
}

SmallVector<Value> Lowering::getIndexedPosition(ValueRange indices,
                                                Value index) {
  int64_t axis = attrs.getInt("axis");
  Value last = b.getInt64(inputs[0].desc.shape[axis] - 1);
  SmallVector<Value> position(indices);
  position[axis] = arith::IndexCastOp::create(
      b, b.getIndexType(), arith::MinUIOp::create(b, index, last));
  return position;
}

TypedTensor Lowering::gather() {
  return b.generate(result, b.inOrder(inputs[1]), [&](ValueRange elements) {
    return b.extract(
        inputs[0],
        getIndexedPosition(b.getLoopIndices(result.rank()), elements[0]));
  });
}

TypedTensor Lowering::scatter() {
  return b.updateInLoops(inputs[0], inputs[1].desc.shape,
                         [&](const TypedTensor &dest, ValueRange indices) {
                           SmallVector<Value> position = getIndexedPosition(
                               indices, b.extract(inputs[1], indices));
                           Value element = b.extract(inputs[2], indices);
                           if (attrs.getFlag("accumulate"))
                             element =
                                 combine(OpKind::Add, result.dtype,
                                         b.extract(dest, position), element);
                           return b.insert(element, dest, position);
                         });
}

//===----------------------------------------------------------------------===//
// Dispatch
//===----------------------------------------------------------------------===//

TypedTensor Lowering::lower() {
  OpClass opClass = getOpInfo(kind).opClass;
  if (opClass == OpClass::Pointwise)
    return pointwise();
  if (opClass == OpClass::Reduction)
    return reduction();
  switch (kind) {
  case OpKind::Constant:
    return b.fill(attrs.getSplat("value"));
  case OpKind::Iota:
    return iota();
  case OpKind::Detach:
  case OpKind::Reshape:
    return b.reshape(inputs[0], result.shape);
  case OpKind::Permute:
    return permute();
  case OpKind::Broadcast:
    return broadcast();
  case OpKind::Slice:
    return slice();
  case OpKind::Window:
  case OpKind::DynamicWindow:
    return window();
  case OpKind::SplitByRef:
    return piece();
  case OpKind::Cumsum:
    return cumsum();
  case OpKind::Matmul:
    return matmul();
  case OpKind::Attend:
    return attend();
  case OpKind::Concat:
    return concat();
  case OpKind::Write:
  case OpKind::DynamicWrite:
    return write();
  case OpKind::CheckIndex:
    return checkIndex();
  case OpKind::Gather:
    return gather();
  case OpKind::Scatter:
    return scatter();
  default:
    llvm_unreachable("a primitive has no lowering to linalg");
  }
}

Value latten::lowerToLinalg(TensorBuilder &builder, lazy::PrimitiveOp op,
                            ValueRange operands, unsigned result) {
  TensorDesc desc = lazy::getDesc(op->getResult(result));
  if (desc.numElements() == 0)
    return builder.empty(desc).value;
  SmallVector<TypedTensor, 3> inputs;
  for (auto [value, original] : llvm::zip_equal(operands, op->getOperands()))
    inputs.push_back({value, lazy::getDesc(original)});
  PackedAttrs packed = lazy::packAttributes(op);
  Attributes attrs(op.getKind(), packed);
  return Lowering{builder, op.getKind(), inputs, attrs, desc, result}
      .lower()
      .value;
}
