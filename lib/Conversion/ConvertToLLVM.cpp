//===- ConvertToLLVM.cpp - Generated functions to the llvm dialect --------===//

#include "latten/Conversion/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace latten {
#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#include "latten/Conversion/Passes.h.inc"
} // namespace latten

using namespace mlir;

namespace {

class ConvertToLLVMPass
    : public latten::impl::ConvertToLLVMPassBase<ConvertToLLVMPass> {
public:
  LogicalResult initialize(MLIRContext *context) override {
    converter = std::make_shared<LLVMTypeConverter>(context);
    RewritePatternSet set(context);
    populateSCFToControlFlowConversionPatterns(set);
    arith::populateArithToLLVMConversionPatterns(*converter, set);
    populateMathToLLVMConversionPatterns(*converter, set);
    populateVectorToLLVMConversionPatterns(*converter, set);
    cf::populateControlFlowToLLVMConversionPatterns(*converter, set);
    populateFuncToLLVMConversionPatterns(*converter, set);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    ConversionTarget target(getContext());
    target.addLegalDialect<LLVM::LLVMDialect>();
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    // Plans stay as they are, beside the functions that they launch.
    SmallVector<Operation *> functions(getOperation().getOps<func::FuncOp>());
    if (failed(applyFullConversion(functions, target, patterns, config)))
      signalPassFailure();
  }

private:
  std::shared_ptr<LLVMTypeConverter> converter;
  FrozenRewritePatternSet patterns;
};

} // namespace
