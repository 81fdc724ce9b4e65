//===- ToCPU.h - The pipeline from a program to CPU code --------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_TOCPU_H
#define LATTEN_PIPELINES_TOCPU_H

#include "latten/Pipelines/Options.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

/// Adds the passes of `--lazy-to-cpu`, which the JIT runs too, to a module's
/// pass manager. They also accept what any of them leaves.
void buildToCPUPipeline(mlir::OpPassManager &manager,
                        const PipelineOptions &options);

} // namespace latten

#endif // LATTEN_PIPELINES_TOCPU_H
