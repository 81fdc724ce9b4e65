//===- Registration.cpp - What a tool needs to read and run IR ------------===//

#include "latten/Pipelines/Registration.h"
#include "latten/Dialect/LazyOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void latten::registerDialects(DialectRegistry &registry) {
  registry.insert<lazy::LazyDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect>();
}

void latten::registerPassesAndPipelines() {
  registerCanonicalizerPass();
  registerCSEPass();
}
