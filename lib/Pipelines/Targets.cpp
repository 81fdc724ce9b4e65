//===- Targets.cpp - The pipelines from a program to machine code ---------===//

#include "latten/Codegen/CPU/Passes.h"
#include "latten/Codegen/GPU/Passes.h"
#include "latten/Conversion/Passes.h"
#include "latten/Pipelines/Stages.h"
#include "latten/Pipelines/ToCPU.h"
#include "latten/Pipelines/ToGPU.h"
#include "latten/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace latten;

ArrayRef<StringLiteral> latten::getOptionalPasses() {
  static constexpr StringLiteral names[] = {
      "lazy-resolve-liveness", "lazy-fold-detach",   "lazy-split-to-views",
      "lazy-simplify",         "lazy-sink-permutes", "lazy-form-attention"};
  return names;
}

void latten::addPlanningPasses(OpPassManager &manager, Processor processor,
                               const PipelineOptions &options) {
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
  if (processor == Processor::GPU)
    add(createExpandSortPass());
  add(createDecomposePass());
  add(createSimplifyPass());
  add(createSinkPermutesPass());
  add(createFormAttentionPass());
  add(createFusePass());
  add(createPlanMemoryPass());
}

void latten::addGenerationPasses(OpPassManager &manager, Processor processor,
                                 const PipelineOptions &options) {
  addPlanningPasses(manager, processor, options);
  manager.addPass(
      processor == Processor::GPU
          ? createCodegenGPUPass(options.hooks)
          : createCodegenCPUPass({options.target, options.numThreads},
                                 options.hooks));
  manager.addPass(createExpandMathPass());
}

void latten::addLoweringPasses(OpPassManager &manager, Processor processor) {
  manager.addPass(processor == Processor::GPU ? createConvertToNVVMPass()
                                              : createConvertToLLVMPass());
}

void latten::buildToGPUPipeline(OpPassManager &manager,
                                const PipelineOptions &options) {
  addGenerationPasses(manager, Processor::GPU, options);
  addLoweringPasses(manager, Processor::GPU);
}

void latten::buildToCPUPipeline(OpPassManager &manager,
                                const PipelineOptions &options) {
  addGenerationPasses(manager, Processor::CPU, options);
  addLoweringPasses(manager, Processor::CPU);
}
