//===- ConvertToLinalg.cpp - Lowers the lazy dialect to linalg ------------===//

#include "Primitives.h"

#include "latten/Conversion/Linalg/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/DialectConversion.h"

#include <limits>

namespace latten {
#define GEN_PASS_DEF_CONVERTTOLINALGPASS
#include "latten/Conversion/Linalg/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// Removes what only guides Latten's own compiler.
static void dropPlanning(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](LiveOp live) { rewriter.eraseOp(live); });
  module.walk([&](KernelOp kernel) {
    Operation *yield = kernel.getBody()->getTerminator();
    rewriter.inlineBlockBefore(kernel.getBody(), kernel, kernel.getInputs());
    rewriter.replaceOp(kernel, yield->getOperands());
    rewriter.eraseOp(yield);
  });
  module.walk([](FunctionOpInterface function) {
    for (unsigned i = 0; i < function.getNumArguments(); ++i) {
      function.removeArgAttr(i, OwnedAttrName);
      function.removeArgAttr(i, DonatedAttrName);
    }
    for (unsigned i = 0; i < function.getNumResults(); ++i)
      function.removeResultAttr(
          i, StringAttr::get(function.getContext(), LiveAttrName));
  });
}

static Type makeSignless(Type type) {
  if (auto tensor = dyn_cast<TensorType>(type))
    return tensor.clone(makeSignless(tensor.getElementType()));
  return type.isUnsignedInteger()
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
             : type;
}

static LogicalResult lowerEmpty(EmptyOp op, PatternRewriter &rewriter) {
  TensorBuilder builder(op.getLoc(), rewriter);
  rewriter.replaceOp(op, builder.empty(getDesc(op.getType())).value);
  return success();
}

static LogicalResult lowerReport(ReportIndexOp op, PatternRewriter &rewriter) {
  TensorBuilder builder(op.getLoc(), rewriter);
  Value worst = builder.extract({op.getWorst(), getDesc(op.getWorst())}, {});
  Value none = builder.getInt64(std::numeric_limits<int64_t>::min());
  assertIndexInRange(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, worst, none));
  rewriter.eraseOp(op);
  return success();
}

namespace {

struct LowerPrimitive : OpInterfaceConversionPattern<PrimitiveOp> {
  using OpInterfaceConversionPattern::OpInterfaceConversionPattern;

  LogicalResult
  matchAndRewrite(PrimitiveOp op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    TensorBuilder builder(op.getLoc(), rewriter);
    if (hasClass(op, OpClass::Collective)) {
      if (getCollective(op).numRanks > 1)
        return op.emitOpError("has no counterpart in linalg");
      rewriter.replaceOp(op, operands);
      return success();
    }
    if (isa<SortOp>(op))
      return op.emitOpError(
          "has no counterpart in linalg; run --lazy-expand-sort first");
    SmallVector<Value> results;
    for (unsigned i = 0; i < op->getNumResults(); ++i)
      results.push_back(lowerToLinalg(builder, op, operands, i));
    rewriter.replaceOp(op, results);
    return success();
  }
};

/// Gives calls, returns and other upstream ops the signless types.
struct RetypeUpstreamOp : ConversionPattern {
  RetypeUpstreamOp(const TypeConverter &converter, MLIRContext *context)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), 0, context) {}

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (isa_and_present<LazyDialect>(op->getDialect()) || op->getNumRegions())
      return failure();
    Operation *copy = op->clone();
    copy->setOperands(operands);
    for (Value result : copy->getResults())
      result.setType(makeSignless(result.getType()));
    rewriter.replaceOp(op, rewriter.insert(copy));
    return success();
  }
};

struct ConvertToLinalgPass
    : latten::impl::ConvertToLinalgPassBase<ConvertToLinalgPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    dropPlanning(getOperation());

    TypeConverter converter;
    converter.addConversion(makeSignless);
    ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal([&](Operation *op) {
      if (auto function = dyn_cast<FunctionOpInterface>(op))
        return converter.isLegal(function.getArgumentTypes()) &&
               converter.isLegal(function.getResultTypes());
      return !isa_and_present<LazyDialect>(op->getDialect()) &&
             converter.isLegal(op);
    });

    RewritePatternSet patterns(context);
    patterns.add<LowerPrimitive, RetypeUpstreamOp>(converter, context);
    patterns.add(lowerEmpty);
    patterns.add(lowerReport);
    populateAnyFunctionOpInterfaceTypeConversionPattern(patterns, converter);
    if (failed(
            applyFullConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
