//===- Passes.h - CPU code generation ---------------------------*- C++ -*-===//

#ifndef LATTEN_CODEGEN_CPU_PASSES_H
#define LATTEN_CODEGEN_CPU_PASSES_H

#include "latten/Conversion/CodegenHooks.h"
#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Codegen/CPU/Passes.h.inc"

std::unique_ptr<mlir::Pass> createCodegenCPUPass(CodegenCPUPassOptions options,
                                                 CodegenHooks hooks);

} // namespace latten

#endif // LATTEN_CODEGEN_CPU_PASSES_H
