//===- Passes.td - CPU code generation ---------------------*- tablegen -*-===//

#ifndef LATTEN_CODEGEN_CPU_PASSES_TD
#define LATTEN_CODEGEN_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def CodegenCPUPass : Pass<"lazy-codegen-cpu", "::mlir::ModuleOp"> {
  let summary = "Schedule each kernel, and emit its loops and vector code";
  let description = [{
    Each function becomes a `lazy.plan` that launches the generated functions.
    Kernels that differ only in their operands' addresses share code. Runs after
    `--lazy-plan-memory`.
  }];
  let options = [
    Option<"cpu", "cpu", "std::string", "\"native\"",
           "native, avx512, avx2, sse4.2 or neon">,
    Option<"threads", "threads", "int", "0",
           "Threads to size matrix blocks for, 0 for the host's; never changes "
           "a result">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // LATTEN_CODEGEN_CPU_PASSES_TD
