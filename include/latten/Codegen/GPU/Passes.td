//===- Passes.td - GPU code generation ---------------------*- tablegen -*-===//

#ifndef LATTEN_CODEGEN_GPU_PASSES_TD
#define LATTEN_CODEGEN_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def CodegenGPUPass : Pass<"lazy-codegen-gpu", "::mlir::ModuleOp"> {
  let summary = "Schedule each kernel over blocks and threads, and emit its code";
  let description = [{
    The GPU's counterpart of `--lazy-codegen-cpu`. The code is the same for every
    architecture from sm_80 on.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // LATTEN_CODEGEN_GPU_PASSES_TD
