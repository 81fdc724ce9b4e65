//===- ToCPU.h - The pipeline from a program to CPU code --------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_TOCPU_H
#define LATTEN_PIPELINES_TOCPU_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <functional>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace latten {

struct CPUPipelineOptions {
  std::string cpu = "native";
  /// The threads to size blocks for; 0 for the host's.
  int numThreads = 0;
  /// Passes to leave out, from `getOptionalPasses`.
  std::vector<std::string> skippedPasses;
  /// Says whether the function with this key needs no code. May be null.
  std::function<bool(llvm::StringRef key)> isCompiled;
};

/// The passes without which a program is only slower or larger.
llvm::ArrayRef<llvm::StringLiteral> getOptionalPasses();

/// Adds the passes of `--lazy-to-cpu`, which the JIT runs too, to a module's
/// pass manager. They also accept what any of them leaves.
void buildToCPUPipeline(mlir::OpPassManager &manager,
                        const CPUPipelineOptions &options);

} // namespace latten

#endif // LATTEN_PIPELINES_TOCPU_H
