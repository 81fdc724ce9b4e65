//===- Registration.cpp - What a tool needs to read and run IR ------------===//

#include "latten/Pipelines/Registration.h"
#include "latten/Codegen/CPU/Passes.h"
#include "latten/Codegen/GPU/Passes.h"
#include "latten/Conversion/Linalg/Passes.h"
#include "latten/Conversion/Passes.h"
#include "latten/Dialect/LazyOps.h"
#include "latten/Pipelines/ToCPU.h"
#include "latten/Pipelines/ToGPU.h"
#include "latten/Pipelines/ToLinalg.h"
#include "latten/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace {
struct CPUOptions : PassPipelineOptions<CPUOptions> {
  Option<std::string> cpu{
      *this, "cpu", llvm::cl::init("native"),
      llvm::cl::desc("native, avx512, avx2, sse4.2 or neon")};
  Option<int> threads{
      *this, "threads", llvm::cl::init(0),
      llvm::cl::desc("Threads to size blocks for; 0 for the host's")};
};
} // namespace

void latten::registerDialects(DialectRegistry &registry) {
  registry.insert<lazy::LazyDialect, arith::ArithDialect,
                  bufferization::BufferizationDialect, cf::ControlFlowDialect,
                  func::FuncDialect, linalg::LinalgDialect, LLVM::LLVMDialect,
                  math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  tensor::TensorDialect, vector::VectorDialect,
                  mlir::gpu::GPUDialect, NVVM::NVVMDialect>();
}

void latten::registerPassesAndPipelines() {
  registerCanonicalizerPass();
  registerCSEPass();

  latten::registerTransformsPasses();
  registerConversionPasses();
  registerConversionLinalgPasses();
  registerCodegenCPUPasses();
  registerCodegenGPUPasses();
  PassPipelineRegistration<>(
      "lazy-to-gpu",
      "Compile to launch plans and NVVM kernels, as the JIT does",
      [](OpPassManager &manager) { buildToGPUPipeline(manager, {}); });
  PassPipelineRegistration<CPUOptions>(
      "lazy-to-cpu",
      "Compile to launch plans and LLVM functions, as the JIT does",
      [](OpPassManager &manager, const CPUOptions &options) {
        buildToCPUPipeline(manager, {options.cpu, options.threads});
      });
  PassPipelineRegistration<>("lazy-to-linalg",
                             "Lower to upstream dialects, for upstream's tools",
                             buildToLinalgPipeline);
}
