//===- ToLinalg.cpp - The pipeline that leaves only upstream dialects -----===//

#include "latten/Pipelines/ToLinalg.h"
#include "latten/Conversion/Linalg/Passes.h"
#include "latten/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void latten::buildToLinalgPipeline(OpPassManager &manager) {
  OpPassManager &perFunction = manager.nest("func.func");
  perFunction.addPass(createAutodiffPass());
  perFunction.addPass(createFoldDetachPass());
  perFunction.addPass(createExpandSortPass());
  manager.addPass(createConvertToLinalgPass());
  // Each scalar op brings its own constants and casts.
  manager.addPass(createCSEPass());
}
