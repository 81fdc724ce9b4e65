//===- KernelAccesses.cpp - Where a kernel needs each value ---------------===//

#include "latten/Transforms/LoopNest.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

KernelAccesses::KernelAccesses(KernelOp kernel)
    : kernel(kernel), nest(kernel.getYielded().front()) {}

std::optional<KernelAccesses> KernelAccesses::analyze(KernelOp kernel) {
  auto reject = [](Operation *op, const char *reason) {
    op->emitOpError(reason);
    return std::nullopt;
  };
  for (Operation &op : *kernel.getBody())
    for (Value operand : op.getOperands())
      if (getDesc(operand).numElements() == 0)
        return reject(&op, "is empty; run --lazy-decompose before fusing");
  OperandRange extras = kernel.getYielded().drop_front();
  for (Value extra : extras)
    if (isa<BlockArgument>(extra) || extra == kernel.getYielded().front())
      return reject(kernel, "must compute each of its results");

  KernelAccesses analysis(kernel);
  LoopNest &nest = analysis.nest;
  analysis.uses[kernel.getYielded().front()].accesses.push_back(
      nest.getAnchorAccess());

  // This is the order in which `--lazy-fuse` grew the same nest.
  for (Operation &op : llvm::reverse(kernel.getBody()->without_terminator())) {
    for (OpResult result : llvm::reverse(op.getResults())) {
      Uses own = analysis.uses.lookup(result);
      bool isOnce =
          hasClass(&op, OpClass::Contraction) ||
          (hasClass(&op, OpClass::Reduction) && !lazy::isShortReduction(&op));
      if (isOnce && own.accesses.size() > 1)
        return reject(&op, "would be computed more than once in its kernel");
      if (llvm::is_contained(extras, result) &&
          (own.accesses.size() != 1 || !nest.addStore(result, own.accesses[0])))
        return reject(&op, "is a result, but the kernel does not compute each "
                           "of its elements exactly once");
      for (const Access &access : own.accesses) {
        std::optional<LoopNest::Operands> operands = nest.enter(result, access);
        if (!operands)
          return reject(&op, "does not fit the loops of its kernel");
        own.reduced.push_back(operands->reduced);
        own.operands.emplace_back();
        for (auto [operand, needed] :
             llvm::zip(op.getOperands(), operands->accesses))
          own.operands.back().push_back(
              addAccess(analysis.uses[operand].accesses, needed));
      }
      if (!own.accesses.empty())
        analysis.uses[result] = std::move(own);
    }
  }
  return analysis;
}

const KernelAccesses::Uses *KernelAccesses::lookup(Value value) const {
  auto found = uses.find(value);
  return found == uses.end() ? nullptr : &found->second;
}

IndexExpr KernelAccesses::getStorePosition(unsigned index) const {
  Value value = kernel.getYielded()[index];
  Shape shape = getDesc(value).shape;
  IndexTuple at = lookup(value)->accesses[0].index;
  if (auto write = value.getDefiningOp<WriteOp>())
    return linearize(at, write.getStrides(), write.getOffset());
  if (auto write = value.getDefiningOp<DynamicWriteOp>()) {
    Layout layout = getDynamicWindow(write).layout;
    return linearize(at, layout.strides, layout.offset);
  }
  if (auto scatter = value.getDefiningOp<ScatterOp>())
    at[scatter.getAxis()] =
        IndexExpr::variable(IndirectAxis, shape[scatter.getAxis()]);
  return linearize(at, shape);
}

bool KernelAccesses::canOverwrite(unsigned input, unsigned index) const {
  Value argument = kernel.getBody()->getArgument(input);
  TensorDesc desc = getDesc(argument);
  const Uses *reads = lookup(argument);
  if (!reads)
    return true;
  IndexExpr stored = getStorePosition(index);
  bool isScatter = kernel.getYielded()[index].getDefiningOp<ScatterOp>();
  bool isShifted = kernel.getYielded()[index].getDefiningOp<DynamicWriteOp>();
  // Only the anchor is sure to be stored after every pass over its row.
  bool isLast = index == 0 || !nest.hasLongReduction();
  return sizeOf(desc.dtype) == sizeOf(getDesc(kernel.getResult(index)).dtype) &&
         llvm::all_of(reads->accesses, [&](const Access &access) {
           if (access.role == Access::Updated)
             return true;
           if (access.role == Access::Shifted || isShifted)
             return false;
           IndexExpr read = linearize(access.index, desc.shape);
           if (read.max() < stored.min() || read.min() > stored.max())
             return true;
           return access.role == Access::Direct && !isScatter && isLast &&
                  read == stored;
         });
}
