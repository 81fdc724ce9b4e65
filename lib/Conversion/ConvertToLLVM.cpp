//===- ConvertToLLVM.cpp - Generated functions to the llvm dialect --------===//

#include "latten/Conversion/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace latten {
#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#define GEN_PASS_DEF_CONVERTTONVVMPASS
#include "latten/Conversion/Passes.h.inc"
} // namespace latten

using namespace mlir;

namespace {

/// Patterns that are built once, and the converter that they point to.
class Lowering {
public:
  Lowering(MLIRContext *context, bool isForGPU) : converter(context) {
    RewritePatternSet set(context);
    populateSCFToControlFlowConversionPatterns(set);
    arith::populateArithToLLVMConversionPatterns(converter, set);
    populateMathToLLVMConversionPatterns(converter, set);
    populateVectorToLLVMConversionPatterns(converter, set);
    cf::populateControlFlowToLLVMConversionPatterns(converter, set);
    populateFuncToLLVMConversionPatterns(converter, set);
    // The lower benefit keeps the calls into libdevice from ever being chosen.
    if (isForGPU)
      populateGpuToNVVMConversionPatterns(converter, set, /*benefit=*/0);
    patterns = std::move(set);
  }

  /// Plans stay as they are, beside the functions that they launch.
  LogicalResult convertFunctions(Block &body) const {
    ConversionTarget target(converter.getContext());
    target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    config.allowPatternRollback = false;
    SmallVector<Operation *> functions(body.getOps<func::FuncOp>());
    return applyFullConversion(functions, target, patterns, config);
  }

private:
  LLVMTypeConverter converter;
  FrozenRewritePatternSet patterns;
};

struct ConvertToLLVMPass
    : latten::impl::ConvertToLLVMPassBase<ConvertToLLVMPass> {
  LogicalResult initialize(MLIRContext *context) override {
    lowering = std::make_shared<Lowering>(context, /*isForGPU=*/false);
    return success();
  }
  void runOnOperation() override {
    if (failed(lowering->convertFunctions(*getOperation().getBody())))
      signalPassFailure();
  }
  std::shared_ptr<Lowering> lowering;
};

struct ConvertToNVVMPass
    : latten::impl::ConvertToNVVMPassBase<ConvertToNVVMPass> {
  LogicalResult initialize(MLIRContext *context) override {
    lowering = std::make_shared<Lowering>(context, /*isForGPU=*/true);
    return success();
  }
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto kernels = module.lookupSymbol<gpu::GPUModuleOp>("kernels");
    if (!kernels) {
      auto builder = OpBuilder::atBlockEnd(module.getBody());
      kernels = gpu::GPUModuleOp::create(builder, module.getLoc(), "kernels");
    }
    for (Operation &op : llvm::make_early_inc_range(module.getOps()))
      if (isa<func::FuncOp, LLVM::GlobalOp>(op))
        op.moveBefore(kernels.getBody(), kernels.getBody()->end());
    if (failed(lowering->convertFunctions(*kernels.getBody())))
      return signalPassFailure();
    // A function that knows its block size is a kernel.
    for (auto function : kernels.getOps<LLVM::LLVMFuncOp>()) {
      if (Attribute size = function->removeAttr(
              gpu::GPUDialect::KnownBlockSizeAttrHelper::getNameStr())) {
        function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                          UnitAttr::get(&getContext()));
        function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(), size);
      }
    }
  }
  std::shared_ptr<Lowering> lowering;
};

} // namespace
