//===- Passes.h - GPU code generation ---------------------------*- C++ -*-===//

#ifndef LATTEN_CODEGEN_GPU_PASSES_H
#define LATTEN_CODEGEN_GPU_PASSES_H

#include "latten/Conversion/CodegenHooks.h"
#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Codegen/GPU/Passes.h.inc"

std::unique_ptr<mlir::Pass> createCodegenGPUPass(CodegenHooks hooks);

} // namespace latten

#endif // LATTEN_CODEGEN_GPU_PASSES_H
