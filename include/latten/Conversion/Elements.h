//===- Elements.h - Pointwise primitives on registers -----------*- C++ -*-===//
//
// The one lowering of each pointwise primitive to `arith` and `math`, for
// scalars and 1-D vectors, which every target and `--lazy-to-linalg` share.
//
// In registers, integers are signless, bool is `i1`, and a half type is the
// `i16` of its bits: back ends scalarize or flush `bf16` arithmetic.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_ELEMENTS_H
#define LATTEN_CONVERSION_ELEMENTS_H

#include "latten/Ops/OpInfo.h"

#include "mlir/IR/Builders.h"

namespace latten {

/// The type of `lanes` elements in registers; a scalar if `lanes` is 0.
mlir::Type getRegisterType(mlir::MLIRContext *context, DType type,
                           int64_t lanes = 0);

/// The element with these bits, in every lane.
mlir::Value emitConstant(mlir::ImplicitLocOpBuilder &builder, DType type,
                         uint64_t bits, int64_t lanes = 0);

mlir::Value emitCast(mlir::ImplicitLocOpBuilder &builder, mlir::Value value,
                     DType from, DType to);

/// Computes the pointwise primitive `kind`. `operandType` is the element type
/// of its last operand. All operands have the same number of lanes.
mlir::Value emitPointwise(mlir::ImplicitLocOpBuilder &builder, OpKind kind,
                          DType operandType, DType resultType,
                          mlir::ValueRange operands);

} // namespace latten

#endif // LATTEN_CONVERSION_ELEMENTS_H
