//===- Planning.h - The passes that every target shares ---------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_PLANNING_H
#define LATTEN_PIPELINES_PLANNING_H

#include "latten/Pipelines/Options.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

/// Adds the passes up to kernels with their memory to a module's pass manager.
void addPlanningPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

} // namespace latten

#endif // LATTEN_PIPELINES_PLANNING_H
