//===- TensorBuilder.cpp - Shorthand for upstream ops on tensors ----------===//

#include "TensorBuilder.h"

#include "latten/Dialect/LazyOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace latten;

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Type TensorBuilder::getStoredType(DType type) {
  return isHalf(type) ? lazy::getElementType(getContext(), type)
                      : getRegisterType(getContext(), type);
}

RankedTensorType TensorBuilder::getTensorType(const TensorDesc &desc) {
  return RankedTensorType::get(desc.shape, getStoredType(desc.dtype));
}

Value TensorBuilder::toRegister(Value element, DType type) {
  return isHalf(type) ? arith::BitcastOp::create(*this, getI16Type(), element)
                      : element;
}

Value TensorBuilder::toStored(Value element, DType type) {
  return isHalf(type)
             ? arith::BitcastOp::create(*this, getStoredType(type), element)
             : element;
}

Value TensorBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value TensorBuilder::getInt64(int64_t value) {
  return emitConstant(*this, DType::Int64, value);
}

Value TensorBuilder::extract(const TypedTensor &tensor, ValueRange indices) {
  return toRegister(tensor::ExtractOp::create(*this, tensor.value, indices),
                    tensor.desc.dtype);
}

TypedTensor TensorBuilder::insert(Value element, const TypedTensor &tensor,
                                  ValueRange indices) {
  return {tensor::InsertOp::create(*this, toStored(element, tensor.desc.dtype),
                                   tensor.value, indices),
          tensor.desc};
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

TypedTensor TensorBuilder::empty(const TensorDesc &desc) {
  return {tensor::EmptyOp::create(*this, getTensorType(desc), ValueRange()),
          desc};
}

TypedTensor TensorBuilder::fill(const Splat &splat) {
  DType type = splat.desc.dtype;
  Value element = toStored(emitConstant(*this, type, splat.bits), type);
  Value memory = empty(splat.desc).value;
  return {linalg::FillOp::create(*this, element, memory).getResult(0),
          splat.desc};
}

TypedTensor TensorBuilder::generic(ArrayRef<Access> inputs,
                                   const Access &output, Body body) {
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  SmallVector<DType> types;
  for (const Access &access :
       llvm::concat<const Access>(inputs, ArrayRef(output))) {
    values.push_back(access.tensor.value);
    maps.push_back(access.map);
    types.push_back(access.tensor.desc.dtype);
  }
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop = 0; loop < output.map.getNumDims(); ++loop)
    iterators.push_back(output.map.isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);

  Value init = values.pop_back_val();
  auto op = linalg::GenericOp::create(
      *this, init.getType(), values, init, maps, iterators,
      [&](OpBuilder &, Location, ValueRange stored) {
        SmallVector<Value> elements;
        for (auto [element, type] : llvm::zip_equal(stored, types))
          elements.push_back(toRegister(element, type));
        linalg::YieldOp::create(*this, toStored(body(elements), types.back()));
      });
  return {op.getResult(0), output.tensor.desc};
}

TypedTensor TensorBuilder::generate(const TensorDesc &desc,
                                    ArrayRef<Access> inputs, Body body) {
  return generic(inputs, inOrder(empty(desc)), body);
}

TensorBuilder::Access TensorBuilder::inOrder(const TypedTensor &tensor) {
  return {tensor, getMultiDimIdentityMap(tensor.desc.rank())};
}

SmallVector<Value> TensorBuilder::getLoopIndices(int count) {
  SmallVector<Value> indices;
  for (int loop = 0; loop < count; ++loop)
    indices.push_back(linalg::IndexOp::create(*this, loop));
  return indices;
}

TypedTensor TensorBuilder::updateInLoops(
    const TypedTensor &tensor, const Shape &shape,
    function_ref<TypedTensor(const TypedTensor &, ValueRange)> update) {
  SmallVector<Value> starts(shape.size(), getIndex(0));
  SmallVector<Value> steps(shape.size(), getIndex(1));
  SmallVector<Value> ends;
  for (int64_t size : shape)
    ends.push_back(getIndex(size));
  scf::LoopNest nest = scf::buildLoopNest(
      *this, getLoc(), starts, ends, steps, tensor.value,
      [&](OpBuilder &, Location, ValueRange indices, ValueRange carried) {
        return scf::ValueVector{
            update({carried[0], tensor.desc}, indices).value};
      });
  return {nest.results[0], tensor.desc};
}

//===----------------------------------------------------------------------===//
// Whole tensors
//===----------------------------------------------------------------------===//

TypedTensor TensorBuilder::convert(const TypedTensor &tensor, DType type) {
  if (tensor.desc.dtype == type)
    return tensor;
  return generate(
      {type, tensor.desc.shape}, inOrder(tensor), [&](ValueRange elements) {
        return emitCast(*this, elements[0], tensor.desc.dtype, type);
      });
}

TypedTensor TensorBuilder::reshape(const TypedTensor &tensor,
                                   const Shape &shape) {
  TensorDesc desc{tensor.desc.dtype, shape};
  int rank = tensor.desc.rank();
  if (desc == tensor.desc)
    return tensor;
  if (rank != 1 && desc.rank() != 1)
    return reshape(flatten(tensor), shape);

  // One side is a vector, which stands for all axes of the other.
  SmallVector<ReassociationIndices> groups;
  if (rank != 0 && desc.rank() != 0)
    groups.push_back(
        llvm::to_vector<2>(llvm::seq<int64_t>(std::max(rank, desc.rank()))));
  RankedTensorType type = getTensorType(desc);
  if (desc.rank() < rank)
    return {tensor::CollapseShapeOp::create(*this, type, tensor.value, groups),
            desc};
  return {tensor::ExpandShapeOp::create(*this, type, tensor.value, groups),
          desc};
}

TypedTensor TensorBuilder::flatten(const TypedTensor &tensor) {
  return reshape(tensor, {tensor.desc.numElements()});
}

TypedTensor TensorBuilder::extractSlice(const TypedTensor &tensor,
                                        const Dims &starts, const Shape &sizes,
                                        const Dims &steps) {
  return {tensor::ExtractSliceOp::create(
              *this, tensor.value, getAsIndexOpFoldResult(getContext(), starts),
              getAsIndexOpFoldResult(getContext(), sizes),
              getAsIndexOpFoldResult(getContext(), steps)),
          {tensor.desc.dtype, sizes}};
}

TypedTensor TensorBuilder::insertSlice(const TypedTensor &part,
                                       const TypedTensor &tensor,
                                       const Dims &starts) {
  SmallVector<OpFoldResult> steps(starts.size(), getIndexAttr(1));
  return {tensor::InsertSliceOp::create(
              *this, part.value, tensor.value,
              getAsIndexOpFoldResult(getContext(), starts),
              getAsIndexOpFoldResult(getContext(), part.desc.shape), steps),
          tensor.desc};
}
