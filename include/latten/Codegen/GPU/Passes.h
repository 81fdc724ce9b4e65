//===- Passes.h - GPU code generation ---------------------------*- C++ -*-===//

#ifndef LATTEN_CODEGEN_GPU_PASSES_H
#define LATTEN_CODEGEN_GPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Codegen/GPU/Passes.h.inc"

/// A pass that only declares the functions for whose key `isCompiled` holds.
std::unique_ptr<mlir::Pass>
createCodegenGPUPass(std::function<bool(llvm::StringRef)> isCompiled);

} // namespace latten

#endif // LATTEN_CODEGEN_GPU_PASSES_H
