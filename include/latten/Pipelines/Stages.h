//===- Stages.h - The halves of a pipeline to machine code ------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_STAGES_H
#define LATTEN_PIPELINES_STAGES_H

#include "latten/Pipelines/Options.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

enum class Processor : uint8_t { CPU, GPU };

/// Adds the passes up to kernels with their memory to a module's pass manager.
void addPlanningPasses(mlir::OpPassManager &manager, Processor processor,
                       const PipelineOptions &options);

/// Adds the passes up to a plan and the functions that it launches.
void addGenerationPasses(mlir::OpPassManager &manager, Processor processor,
                         const PipelineOptions &options);

/// Adds the passes from there to the `llvm` dialect, which can take each
/// function on its own.
void addLoweringPasses(mlir::OpPassManager &manager, Processor processor);

} // namespace latten

#endif // LATTEN_PIPELINES_STAGES_H
