//===- PlanMemory.cpp - Give each result its memory -----------------------===//

#include "Utils.h"

#include "Arena.h"
#include "KernelOrder.h"
#include "latten/Transforms/LoopNest.h"
#include "latten/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace latten {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// Builds a kernel with one result, which `build` makes from the block
/// arguments.
static KernelOp
createKernel(OpBuilder &builder, Location loc, Type type, ValueRange inputs,
             function_ref<Value(OpBuilder &, ValueRange)> build) {
  auto kernel = KernelOp::create(builder, loc, type, inputs, ValueRange());
  OpBuilder inner(builder.getContext());
  Block *body = inner.createBlock(&kernel.getRegion(), {}, inputs.getTypes(),
                                  SmallVector<Location>(inputs.size(), loc));
  YieldOp::create(inner, loc, build(inner, body->getArguments()));
  return kernel;
}

/// Whether `kernel` may store result `index` over `buffer`, as far as its own
/// reads go.
static bool canOverwrite(KernelOp kernel, const KernelAccesses &accesses,
                         Value buffer, unsigned index) {
  return getDesc(buffer).numBytes() ==
             getDesc(kernel.getResult(index)).numBytes() &&
         llvm::all_of(kernel.getInputsMutable(), [&](OpOperand &input) {
           return getPlace(input.get()).first != buffer ||
                  (input.get() == buffer &&
                   accesses.canOverwrite(input.getOperandNumber(), index));
         });
}

/// Erases the ops and the inputs that the results of `kernel` do not need.
static void trim(KernelOp kernel) {
  Block *body = kernel.getBody();
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*body)))
    if (isOpTriviallyDead(&op))
      op.erase();
  for (unsigned index = body->getNumArguments(); index-- > 0;) {
    if (body->getArgument(index).use_empty()) {
      body->eraseArgument(index);
      kernel.getInputsMutable().erase(index);
    }
  }
}

/// Makes a kernel that updates what it reads compute its value first, which
/// costs the part that is written and not the whole destination.
static LogicalResult separateOverlappingUpdate(KernelOp kernel) {
  if (!kernel.getUpdatedInput())
    return success();
  // The other results of a scatter may be on the way to its indices.
  Operation *update = kernel.getYielded().front().getDefiningOp();
  OpOperand &value = update->getOpOperands().back();
  if (isa<ScatterOp>(update)
          ? kernel.getNumResults() > 1
          : llvm::is_contained(kernel.getYielded(), value.get()))
    return success();
  std::optional<KernelAccesses> accesses = KernelAccesses::analyze(kernel);
  if (!accesses)
    return failure();
  if (canOverwrite(kernel, *accesses, kernel.getUpdatedInput()->get(), 0))
    return success();

  OpBuilder builder(kernel.getContext());
  builder.setInsertionPointAfter(kernel);
  Value result = kernel.getResult(0);
  SmallVector<Value> inputs = kernel.getInputs();
  inputs.push_back(result);
  Type updatedType = result.getType();
  result.setType(value.get().getType());
  KernelOp second = createKernel(
      builder, kernel.getLoc(), updatedType, inputs,
      [&](OpBuilder &inner, ValueRange arguments) -> Value {
        IRMapping mapping;
        mapping.map(kernel.getBody()->getArguments(), arguments.drop_back());
        for (Operation &op : kernel.getBody()->without_terminator())
          inner.clone(op, mapping);
        Operation *copy = mapping.lookup(update);
        copy->setOperand(value.getOperandNumber(), arguments.back());
        return copy->getResult(0);
      });
  result.replaceAllUsesExcept(second.getResult(0), second);
  update->getResult(0).replaceAllUsesWith(value.get());
  trim(kernel);
  trim(second);
  return success();
}

namespace {

class MemoryPlanner {
public:
  explicit MemoryPlanner(func::FuncOp function)
      : function(function), uses(function) {}
  LogicalResult run();

private:
  LogicalResult plan(KernelOp kernel);
  Value findDeadInput(KernelOp kernel, const KernelAccesses &accesses,
                      unsigned index, ArrayRef<Value> taken) const;
  Value allocate(KernelOp kernel, Type type);
  void placeAllocations();

  func::FuncOp function;
  BufferUses uses;
};

} // namespace

Value MemoryPlanner::allocate(KernelOp kernel, Type type) {
  OpBuilder builder(kernel);
  return EmptyOp::create(builder, kernel.getLoc(), type);
}

Value MemoryPlanner::findDeadInput(KernelOp kernel,
                                   const KernelAccesses &accesses,
                                   unsigned index,
                                   ArrayRef<Value> taken) const {
  // Prefer the input that the result is a new version of: a parameter, say, and
  // not its gradient. That is the one with the shortest way to the result.
  SetVector<Value> sources;
  sources.insert(kernel.getYielded()[index]);
  Value fallback;
  for (size_t next = 0; next < sources.size(); ++next) {
    auto argument = dyn_cast<BlockArgument>(sources[next]);
    if (!argument) {
      Operation *op = sources[next].getDefiningOp();
      if (auto fma = dyn_cast<FmaOp>(op))
        sources.insert(fma.getAddend());
      sources.insert_range(op->getOperands());
      continue;
    }
    Value input = kernel.getInputs()[argument.getArgNumber()];
    if (!uses.isLastUse(input) || llvm::is_contained(taken, input) ||
        !canOverwrite(kernel, accesses, input, index))
      continue;
    if (isa<BlockArgument>(input))
      return input;
    if (!fallback)
      fallback = input;
  }
  return fallback;
}

LogicalResult MemoryPlanner::plan(KernelOp kernel) {
  std::optional<KernelAccesses> accesses = KernelAccesses::analyze(kernel);
  if (!accesses)
    return failure();
  SmallVector<Value> into;
  OpOperand *updated = kernel.getUpdatedInput();
  if (updated)
    into.push_back(updated->get());
  bool needsCopy = updated && !(uses.isLastUse(into[0]) &&
                                canOverwrite(kernel, *accesses, into[0], 0));
  for (unsigned index = into.size(); index < kernel.getNumResults(); ++index) {
    Value dead = findDeadInput(kernel, *accesses, index, into);
    into.push_back(dead ? dead
                        : allocate(kernel, kernel.getResult(index).getType()));
  }
  uses.markRun(kernel);

  if (needsCopy) {
    OpBuilder builder(kernel);
    KernelOp copy = createKernel(
        builder, kernel.getLoc(), into[0].getType(), into[0],
        [&](OpBuilder &inner, ValueRange arguments) -> Value {
          return CopyOp::create(inner, kernel.getLoc(), arguments[0]);
        });
    copy.getIntoMutable().assign(allocate(copy, into[0].getType()));
    // The kernel's own reads still go to the original.
    into[0] = copy.getResult(0);
    kernel.getInputsMutable().append(into[0]);
    kernel.getYielded().front().getDefiningOp()->setOperand(
        0, kernel.getBody()->addArgument(into[0].getType(), kernel.getLoc()));
  }
  kernel.getIntoMutable().assign(into);
  return success();
}

void MemoryPlanner::placeAllocations() {
  // Each value, by the allocation that it ends up in.
  DenseMap<Value, size_t> owners;
  SmallVector<EmptyOp> ops;
  SmallVector<Allocation, 0> allocations;
  auto lastStep =
      static_cast<unsigned>(llvm::range_size(function.getOps<KernelOp>()));
  unsigned step = 0;
  for (Operation &op : function.front()) {
    if (auto empty = dyn_cast<EmptyOp>(op)) {
      owners[empty] = ops.size();
      ops.push_back(empty);
      allocations.push_back({getDesc(empty).numBytes(), lastStep, 0});
      continue;
    }
    for (Value operand : op.getOperands()) {
      auto owner = owners.find(getPlace(operand).first);
      if (owner == owners.end() || isa<PrimitiveOp>(op))
        continue;
      Allocation &allocation = allocations[owner->second];
      allocation.isResult |= isa<func::ReturnOp, ReportIndexOp>(op);
      allocation.first = std::min(allocation.first, step);
      allocation.last = allocation.isResult ? lastStep : step;
    }
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel)
      continue;
    for (auto [result, memory] :
         llvm::zip(kernel.getResults(), kernel.getInto()))
      if (owners.contains(memory))
        owners.insert({result, owners.lookup(memory)});
    ++step;
  }
  for (Allocation &allocation : allocations)
    allocation.last = std::max(allocation.first, allocation.last);

  MemoryTotals totals = placeTemporaries(allocations);
  for (auto [empty, allocation] : llvm::zip(ops, allocations)) {
    if (allocation.isResult)
      continue;
    empty.setArena(allocation.offset);
    if (!allocation.host)
      continue;
    EmptyOp host = ops[*allocation.host];
    host->moveBefore(&function.front(), function.front().begin());
    empty.getHostMutable().assign(host);
  }
  Builder builder(function.getContext());
  function->setAttr("lazy.planned_bytes",
                    builder.getI64IntegerAttr(totals.planned));
  function->setAttr("lazy.live_bytes", builder.getI64IntegerAttr(totals.live));
}

LogicalResult MemoryPlanner::run() {
  for (KernelOp kernel : llvm::to_vector(function.getOps<KernelOp>()))
    if (failed(plan(kernel)))
      return failure();
  placeAllocations();
  return success();
}

namespace {
struct PlanMemoryPass : latten::impl::PlanMemoryPassBase<PlanMemoryPass> {
  LogicalResult planFunction(func::FuncOp function) {
    if (!verifyProgram(function))
      return failure();
    for (Operation &op : function.front().without_terminator()) {
      if (!isa<KernelOp, EmptyOp, ReportIndexOp>(op) &&
          !getContiguousOffset(&op))
        return op.emitOpError("is not in a kernel; run --lazy-fuse first");
    }
    SmallVector<KernelOp> kernels(function.getOps<KernelOp>());
    auto isPlanned = [](KernelOp kernel) { return !kernel.getInto().empty(); };
    if (llvm::all_of(kernels, isPlanned))
      return success();
    for (KernelOp kernel : kernels) {
      if (isPlanned(kernel))
        return kernel.emitOpError("has its memory, but other kernels do not");
      if (failed(separateOverlappingUpdate(kernel)))
        return failure();
    }
    orderKernels(function);
    return MemoryPlanner(function).run();
  }

  void runOnOperation() override {
    if (!isGeneratedFunction(getOperation()) &&
        failed(planFunction(getOperation())))
      signalPassFailure();
  }
};
} // namespace
