//===- Passes.h - CPU code generation ---------------------------*- C++ -*-===//

#ifndef LATTEN_CODEGEN_CPU_PASSES_H
#define LATTEN_CODEGEN_CPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Codegen/CPU/Passes.h.inc"

/// Says whether the function with this key already exists as machine code.
using KernelFilter = std::function<bool(llvm::StringRef key)>;

/// A pass that only declares the functions for which `isCompiled` holds.
std::unique_ptr<mlir::Pass> createCodegenCPUPass(CodegenCPUPassOptions options,
                                                 KernelFilter isCompiled);

} // namespace latten

#endif // LATTEN_CODEGEN_CPU_PASSES_H
