//===- LazyOps.h - The lazy dialect -----------------------------*- C++ -*-===//

#ifndef LATTEN_DIALECT_LAZYOPS_H
#define LATTEN_DIALECT_LAZYOPS_H

#include "latten/Ops/Attributes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "latten/Dialect/LazyDialect.h.inc"
#include "latten/Dialect/LazyInterfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "latten/Dialect/LazyTypes.h.inc"

#define GET_OP_CLASSES
#include "latten/Dialect/LazyOps.h.inc"

namespace latten::lazy {

/// On a function argument: the caller has no further use for it, unless a
/// `lazy.live` says so.
inline constexpr llvm::StringLiteral OwnedAttrName = "lazy.owned";
/// On a function argument: the program may overwrite its memory.
inline constexpr llvm::StringLiteral DonatedAttrName = "lazy.donated";
/// On a function result: the `id` of the `lazy.live` that it stores.
inline constexpr llvm::StringLiteral LiveAttrName = "lazy.live";

/// On a reduction or a product: its length changes from run to run, so it gets
/// the code of a long one even while it is short.
inline constexpr llvm::StringLiteral VaryingAttrName = "lazy.varying";
/// On a generated function: text that determines its code.
inline constexpr llvm::StringLiteral KernelKeyAttrName = "lazy.key";

/// Whether `function` is a kernel's code, or a helper that such code calls. The
/// passes on programs leave those alone.
bool isGeneratedFunction(mlir::Operation *function);

bool isLazyTensorType(mlir::Type type);
std::optional<DType> getDType(mlir::Type elementType);
mlir::Type getElementType(mlir::MLIRContext *context, DType type);
mlir::RankedTensorType getTensorType(mlir::MLIRContext *context,
                                     const TensorDesc &desc);

/// The description of a type for which `isLazyTensorType` holds.
TensorDesc getDesc(mlir::Type type);
inline TensorDesc getDesc(mlir::Value value) {
  return getDesc(value.getType());
}

/// Whether `op` is a primitive of the class `opClass`. `op` may be null.
bool hasClass(mlir::Operation *op, OpClass opClass);

/// The attributes of `op` as the tracer would hold them.
PackedAttrs packAttributes(PrimitiveOp op);

/// What `op`, a primitive of the class `Collective`, does.
Collective getCollective(mlir::Operation *op);

/// Builds a primitive whose operands and attributes are known to be valid.
mlir::Operation *createPrimitive(mlir::OpBuilder &builder, mlir::Location loc,
                                 OpKind kind, mlir::ValueRange operands,
                                 llvm::ArrayRef<int64_t> attributes = {});

mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location loc,
                           const Splat &splat);

/// Whether `op` is a reduction for which `isShortReduction` holds, and whose
/// length does not vary.
bool isShortReduction(mlir::Operation *op);

/// If `op` is a view of consecutive elements in row-major order, the position
/// of the first in its input.
std::optional<int64_t> getContiguousOffset(mlir::Operation *op);

/// The value whose buffer holds `value`, through contiguous views, and the byte
/// offset in it.
std::pair<mlir::Value, int64_t> getPlace(mlir::Value value);

/// The axes that a reduction drops.
llvm::ArrayRef<int64_t> getReducedAxes(mlir::Operation *reduction);

} // namespace latten::lazy

#endif // LATTEN_DIALECT_LAZYOPS_H
