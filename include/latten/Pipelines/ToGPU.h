//===- ToGPU.h - The pipeline from a program to GPU code --------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_TOGPU_H
#define LATTEN_PIPELINES_TOGPU_H

#include "latten/Pipelines/Options.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

/// Adds the passes of `--lazy-to-gpu`, which the JIT runs too, to a module's
/// pass manager. They also accept what any of them leaves.
void buildToGPUPipeline(mlir::OpPassManager &manager,
                        const PipelineOptions &options);

} // namespace latten

#endif // LATTEN_PIPELINES_TOGPU_H
