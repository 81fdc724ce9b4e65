//===- Passes.td - Lowerings that all targets share --------*- tablegen -*-===//

#ifndef LATTEN_CONVERSION_PASSES_TD
#define LATTEN_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMathPass : Pass<"lazy-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replace `math` functions by Latten's own implementations";
  let description = [{
    Handles scalars and vectors of `f32` and `f64`, and calls no library.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def ConvertToLLVMPass : Pass<"lazy-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower generated functions to the `llvm` dialect";
  let description = [{
    Does the work of upstream's `scf`, `arith`, `math`, `vector`, `cf` and `func`
    conversions in one walk, with patterns that are built once.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect"
  ];
}

def ConvertToNVVMPass : Pass<"lazy-convert-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lower generated GPU functions to the `llvm` and `nvvm` dialects";
  let description = [{
    Moves them into one `gpu.module`, and does what `--lazy-convert-to-llvm` does,
    and upstream's `gpu` conversion too. Nothing calls `libdevice`.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::gpu::GPUDialect"
  ];
}

#endif // LATTEN_CONVERSION_PASSES_TD
