//===- TensorBuilder.h - Shorthand for upstream ops on tensors --*- C++ -*-===//

#ifndef LATTEN_LIB_CONVERSION_LINALG_TENSORBUILDER_H
#define LATTEN_LIB_CONVERSION_LINALG_TENSORBUILDER_H

#include "latten/Conversion/Elements.h"
#include "latten/Ops/Attributes.h"

namespace latten {

/// A signless tensor, and the description that still knows its sign.
struct TypedTensor {
  mlir::Value value;
  TensorDesc desc;
};

/// Builds ops on whole tensors. Elements pass to and from its callers in the
/// register types of Elements.h.
class TensorBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// A tensor, and the map from loop indices to the element that is read.
  struct Access {
    TypedTensor tensor;
    mlir::AffineMap map;
  };
  /// Takes an element of each input and then of the output, and gives the
  /// output's new element.
  using Body = llvm::function_ref<mlir::Value(mlir::ValueRange)>;

  TypedTensor empty(const TensorDesc &desc);
  TypedTensor fill(const Splat &splat);

  /// A `linalg.generic`. The loops that `output` does not index are reductions.
  TypedTensor generic(llvm::ArrayRef<Access> inputs, const Access &output,
                      Body body);
  /// A new tensor, with one loop per axis.
  TypedTensor generate(const TensorDesc &desc, llvm::ArrayRef<Access> inputs,
                       Body body);
  /// Reads `tensor` at the loop indices themselves.
  Access inOrder(const TypedTensor &tensor);
  /// In a body: the indices of the first `count` loops.
  llvm::SmallVector<mlir::Value> getLoopIndices(int count);

  /// Passes `tensor` through `update` for each index of `shape`, in row-major
  /// order. For ops whose elements depend on each other or on that order.
  TypedTensor updateInLoops(
      const TypedTensor &tensor, const Shape &shape,
      llvm::function_ref<TypedTensor(const TypedTensor &, mlir::ValueRange)>
          update);
  mlir::Value extract(const TypedTensor &tensor, mlir::ValueRange indices);
  TypedTensor insert(mlir::Value element, const TypedTensor &tensor,
                     mlir::ValueRange indices);

  TypedTensor convert(const TypedTensor &tensor, DType type);
  TypedTensor reshape(const TypedTensor &tensor, const Shape &shape);
  TypedTensor flatten(const TypedTensor &tensor);
  /// `steps` are positive.
  TypedTensor extractSlice(const TypedTensor &tensor, const Dims &starts,
                           const Shape &sizes, const Dims &steps);
  TypedTensor insertSlice(const TypedTensor &part, const TypedTensor &tensor,
                          const Dims &starts);

  mlir::Value getIndex(int64_t value);
  mlir::Value getInt64(int64_t value);

private:
  mlir::Type getStoredType(DType type);
  mlir::RankedTensorType getTensorType(const TensorDesc &desc);
  mlir::Value toRegister(mlir::Value element, DType type);
  mlir::Value toStored(mlir::Value element, DType type);
};

} // namespace latten

#endif // LATTEN_LIB_CONVERSION_LINALG_TENSORBUILDER_H
