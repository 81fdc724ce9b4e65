//===- Math.h - Math functions that every target shares ---------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_MATH_H
#define LATTEN_CONVERSION_MATH_H

#include "llvm/ADT/StringRef.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace latten {

/// Replaces the transcendental `math` ops, `math.rsqrt` and `arith.remf` by
/// plain arithmetic, where they work on f32 or f64 scalars or 1-D vectors
/// inside a `func.func`. May add private functions to `module`. The arith,
/// func, math, scf and vector dialects must be loaded. docs/math.md gives the
/// accuracy.
void expandMath(mlir::ModuleOp module);

/// The start of the name of each function that `expandMath` adds for a rare,
/// costly path. The rest of the name decides its body.
inline constexpr llvm::StringLiteral MathRoutinePrefix = "__latten_";

inline bool isMathRoutine(llvm::StringRef name) {
  return name.starts_with(MathRoutinePrefix);
}

} // namespace latten

#endif // LATTEN_CONVERSION_MATH_H
