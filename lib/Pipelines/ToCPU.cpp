//===- ToCPU.cpp - The pipeline from a program to CPU code ----------------===//

#include "latten/Pipelines/ToCPU.h"
#include "latten/Codegen/CPU/Passes.h"
#include "latten/Conversion/Passes.h"
#include "latten/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace latten;

ArrayRef<StringLiteral> latten::getOptionalPasses() {
  static constexpr StringLiteral names[] = {
      "lazy-resolve-liveness", "lazy-fold-detach", "lazy-split-to-views",
      "lazy-simplify"};
  return names;
}

void latten::buildToCPUPipeline(OpPassManager &manager,
                                const CPUPipelineOptions &options) {
  OpPassManager &perFunction = manager.nest("func.func");
  auto add = [&](std::unique_ptr<Pass> pass) {
    if (!llvm::is_contained(options.skippedPasses, pass->getArgument()))
      perFunction.addPass(std::move(pass));
  };
  add(createAutodiffPass());
  // The caller computes a lazy value again from its own graph, so liveness must
  // see that graph before anything is folded or merged.
  add(createResolveLivenessPass());
  add(createFoldDetachPass());
  add(createSplitToViewsPass());
  add(createDecomposePass());
  add(createSimplifyPass());
  add(createFusePass());
  add(createPlanMemoryPass());

  manager.addPass(createCodegenCPUPass({options.cpu, options.numThreads},
                                       options.isCompiled));
  manager.addPass(createExpandMathPass());
  manager.addPass(createConvertToLLVMPass());
}
