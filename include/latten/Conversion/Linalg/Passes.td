//===- Passes.td - The exit to upstream dialects -----------*- tablegen -*-===//

#ifndef LATTEN_CONVERSION_LINALG_PASSES_TD
#define LATTEN_CONVERSION_LINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToLinalgPass : Pass<"lazy-convert-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Lower the `lazy` dialect to `linalg` on tensors";
  let description = [{
    Leaves only upstream dialects, for `mlir-opt` and `mlir-runner`. Unsigned
    integers become signless, in signatures too. Kernels are inlined,
    `lazy.live` is dropped, and a bad index fails a `cf.assert`. Float sums
    accumulate in `f64`, since upstream adds their terms one by one. Runs after
    `--lazy-autodiff`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

#endif // LATTEN_CONVERSION_LINALG_PASSES_TD
