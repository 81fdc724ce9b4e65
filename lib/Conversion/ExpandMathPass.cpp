//===- ExpandMathPass.cpp - Latten's math functions as a pass -------------===//

#include "latten/Conversion/Math.h"
#include "latten/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace latten {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "latten/Conversion/Passes.h.inc"
} // namespace latten

namespace {
struct ExpandMathPass : latten::impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override { latten::expandMath(getOperation()); }
};
} // namespace
