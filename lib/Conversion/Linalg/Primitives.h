//===- Primitives.h - Each primitive as upstream ops ------------*- C++ -*-===//

#ifndef LATTEN_LIB_CONVERSION_LINALG_PRIMITIVES_H
#define LATTEN_LIB_CONVERSION_LINALG_PRIMITIVES_H

#include "TensorBuilder.h"

#include "latten/Dialect/LazyOps.h"

namespace latten {

/// Computes one result of `op` from the signless versions of its operands.
mlir::Value lowerToLinalg(TensorBuilder &builder, lazy::PrimitiveOp op,
                          mlir::ValueRange operands, unsigned result);

/// Stops the program with an index fault unless `isInRange` holds.
void assertIndexInRange(TensorBuilder &builder, mlir::Value isInRange);

} // namespace latten

#endif // LATTEN_LIB_CONVERSION_LINALG_PRIMITIVES_H
