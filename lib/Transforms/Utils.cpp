//===- Utils.cpp - What the passes on functions share ---------------------===//

#include "Utils.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

bool latten::verifyProgram(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getArgumentTypes(), isLazyTensorType)) {
    function.emitOpError("must be one block over statically shaped tensors");
    return false;
  }
  for (Operation &op : function.getOps()) {
    if (!isa_and_nonnull<LazyDialect>(op.getDialect()) &&
        !isa<func::ReturnOp>(op)) {
      op.emitOpError("cannot be compiled: it is not in the lazy dialect");
      return false;
    }
  }
  return true;
}

void latten::eraseDeadOps(func::FuncOp function) {
  for (Block &block : function.getBody())
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isOpTriviallyDead(&op))
        op.erase();
}

void latten::storeLiveValues(func::FuncOp function, ArrayRef<LiveOp> marks) {
  if (marks.empty())
    return;
  Builder builder(function.getContext());
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> attributes;
  for (LiveOp mark : marks) {
    values.push_back(mark.getValue());
    attributes.push_back(builder.getDictionaryAttr(
        builder.getNamedAttr(LiveAttrName, mark.getIdAttr())));
    mark.erase();
  }
  Operation *terminator = function.front().getTerminator();
  terminator->insertOperands(terminator->getNumOperands(), values);
  (void)function.insertResults(
      SmallVector<unsigned>(values.size(), function.getNumResults()),
      ValueRange(values).getTypes(), attributes);
}

KernelOp
latten::createKernel(OpBuilder &builder, Location loc, Type type,
                     ValueRange inputs,
                     function_ref<Value(OpBuilder &, ValueRange)> build) {
  auto kernel = KernelOp::create(builder, loc, type, inputs, ValueRange());
  OpBuilder inner(builder.getContext());
  Block *body = inner.createBlock(&kernel.getRegion(), {}, inputs.getTypes(),
                                  SmallVector<Location>(inputs.size(), loc));
  YieldOp::create(inner, loc, build(inner, body->getArguments()));
  return kernel;
}

bool latten::isComputedOnce(Operation *op) {
  return (hasClass(op, OpClass::Reduction) && !lazy::isShortReduction(op)) ||
         hasClass(op, OpClass::Contraction) || hasClass(op, OpClass::Scan) ||
         hasClass(op, OpClass::Update) || hasClass(op, OpClass::Assembly) ||
         hasClass(op, OpClass::Sort) || hasClass(op, OpClass::Collective);
}

void RecomputeCosts::add(Operation *op) {
  auto primitive = dyn_cast<PrimitiveOp>(op);
  if (!primitive)
    return;
  int64_t cost = getOpInfo(primitive.getKind()).cost;
  llvm::SmallPtrSet<Value, 4> seen;
  for (Value operand : op->getOperands())
    if (seen.insert(operand).second)
      cost += lookup(operand);
  if (isComputedOnce(op))
    cost = Prohibitive;
  else if (lazy::isShortReduction(op))
    cost *= std::max<int64_t>(
        getDesc(op->getOperand(0)).numElements() /
            std::max<int64_t>(getDesc(op->getResult(0)).numElements(), 1),
        1);
  for (Value result : op->getResults())
    costs[result] = static_cast<int>(std::min<int64_t>(cost, Prohibitive));
}
