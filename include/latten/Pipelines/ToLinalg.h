//===- ToLinalg.h - The pipeline to upstream dialects -----------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_TOLINALG_H
#define LATTEN_PIPELINES_TOLINALG_H

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

/// Adds the passes of `--lazy-to-linalg` to a module's pass manager.
void buildToLinalgPipeline(mlir::OpPassManager &manager);

} // namespace latten

#endif // LATTEN_PIPELINES_TOLINALG_H
