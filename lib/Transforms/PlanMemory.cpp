//===- PlanMemory.cpp - Give each result its memory -----------------------===//

#include "Utils.h"

#include "Arena.h"
#include "KernelOrder.h"
#include "latten/Ops/Layout.h"
#include "latten/Transforms/LoopNest.h"
#include "latten/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

#include <deque>

namespace latten {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// How many collectives keep their memory from other uses while they travel. An
/// older one has had time to finish.
static constexpr size_t MaxInFlight = 2;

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

/// A kernel that writes consecutive bytes of its destination.
struct PartWrite {
  int64_t begin, end;
  /// The buffer that it only copies there, if any.
  Value source;
};

} // namespace

static std::optional<PartWrite> findPartWrite(KernelOp kernel) {
  auto write = kernel.getYielded().front().getDefiningOp<WriteOp>();
  if (!write)
    return std::nullopt;
  TensorDesc part = getDesc(write.getValue());
  if (!Layout{part.shape, write.getStrides()}.isContiguous())
    return std::nullopt;
  int64_t begin = write.getOffset() * sizeOf(part.dtype);
  PartWrite found{begin, begin + part.numBytes(), nullptr};
  auto input = dyn_cast<BlockArgument>(getPlace(write.getValue()).first);
  if (!input || kernel.getNumResults() != 1)
    return found;
  Value buffer = getPlace(kernel.getInputs()[input.getArgNumber()]).first;
  if (getDesc(buffer).numBytes() == part.numBytes())
    found.source = buffer;
  return found;
}

namespace {

class MemoryPlanner {
public:
  explicit MemoryPlanner(func::FuncOp function)
      : function(function), uses(function) {}
  LogicalResult run();

private:
  LogicalResult plan(KernelOp kernel);
  void planCollective(KernelOp kernel, const Collective &collective);
  Value findDeadInput(KernelOp kernel, const KernelAccesses &accesses,
                      unsigned index, ArrayRef<Value> taken) const;
  Value allocate(KernelOp kernel, Type type);
  void findLifetimes();
  void elideCopies();
  void placeAllocations();

  func::FuncOp function;
  BufferUses uses;
  SmallVector<EmptyOp> empties;
  /// One for each of `empties`.
  SmallVector<Allocation, 0> allocations;
  /// Each value, by the allocation that it ends up in.
  DenseMap<Value, size_t> owners;
  /// An allocation that is a part of another.
  struct Part {
    size_t part, whole;
    int64_t offset;
  };
  SmallVector<Part, 0> parts;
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

/// A collective works in place in a dead buffer that has its operand where the
/// result would: a shard is gathered into the tensor that it is a piece of.
void MemoryPlanner::planCollective(KernelOp kernel,
                                   const Collective &collective) {
  Value input = kernel.getInputs().front();
  Value result = kernel.getResult(0);
  auto [buffer, offset] = getPlace(input);
  if (collective.onlySends() && result.use_empty())
    kernel.getIntoMutable().assign(input);
  else if (uses.isLastUse(buffer) && offset == collective.getOperandOffset() &&
           getDesc(buffer).numBytes() == collective.getResultBytes())
    kernel.getIntoMutable().assign(buffer);
  else
    kernel.getIntoMutable().assign(allocate(kernel, result.getType()));
  uses.markRun(kernel);
}

/// A kernel in front of `user` that gives `value` again. It fills in a
/// constant, such as the zeros that a gradient is scattered into, without
/// reading it.
static KernelOp createCopy(Value value, KernelOp user) {
  ConstantOp constant;
  if (auto source = value.getDefiningOp<KernelOp>())
    constant = source.getYielded()[cast<OpResult>(value).getResultNumber()]
                   .getDefiningOp<ConstantOp>();
  OpBuilder builder(user);
  return createKernel(builder, user.getLoc(), value.getType(),
                      constant ? ValueRange() : ValueRange(value),
                      [&](OpBuilder &inner, ValueRange arguments) -> Value {
                        if (constant)
                          return inner.clone(*constant)->getResult(0);
                        return CopyOp::create(inner, user.getLoc(),
                                              arguments[0]);
                      });
}

LogicalResult MemoryPlanner::plan(KernelOp kernel) {
  if (std::optional<Collective> collective = kernel.getCollective()) {
    planCollective(kernel, *collective);
    return success();
  }
  if (kernel.isSort()) {
    // Each row is read whole before it is written.
    Value buffer = getPlace(kernel.getInputs().front()).first;
    Value result = kernel.getResult(0);
    bool isInPlace = uses.isLastUse(buffer) &&
                     getDesc(buffer).numBytes() == getDesc(result).numBytes();
    kernel.getIntoMutable().assign(
        isInPlace ? buffer : allocate(kernel, result.getType()));
    uses.markRun(kernel);
    return success();
  }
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
    KernelOp copy = createCopy(into[0], kernel);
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

void MemoryPlanner::findLifetimes() {
  auto lastStep =
      static_cast<unsigned>(llvm::range_size(function.getOps<KernelOp>()));
  unsigned step = 0;
  auto useOperands = [&](Operation *op) {
    for (Value operand : op->getOperands()) {
      auto owner = owners.find(getPlace(operand).first);
      if (owner == owners.end())
        continue;
      Allocation &allocation = allocations[owner->second];
      allocation.isResult |= isa<func::ReturnOp, ReportIndexOp>(op);
      allocation.first = std::min(allocation.first, step);
      allocation.last = allocation.isResult ? lastStep : step;
    }
  };
  std::deque<KernelOp> inFlight;
  for (Operation &op : function.front()) {
    if (auto empty = dyn_cast<EmptyOp>(op)) {
      owners[empty] = empties.size();
      empties.push_back(empty);
      allocations.push_back({getDesc(empty).numBytes(), lastStep, 0});
      continue;
    }
    if (!isa<PrimitiveOp>(op))
      useOperands(&op);
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel)
      continue;
    // Reading a collective's result waits for it, and for those before it.
    for (Value buffer : BufferUses::readBy(kernel))
      while (llvm::is_contained(inFlight, buffer.getDefiningOp<KernelOp>()))
        inFlight.pop_front();
    llvm::for_each(inFlight, useOperands);
    if (kernel.getCollective())
      inFlight.push_back(kernel);
    if (inFlight.size() > MaxInFlight)
      inFlight.pop_front();
    for (auto [result, memory] :
         llvm::zip(kernel.getResults(), kernel.getInto()))
      if (owners.contains(memory))
        owners.insert({result, owners.lookup(memory)});
    ++step;
  }
  for (Allocation &allocation : allocations)
    allocation.last = std::max(allocation.first, allocation.last);
}

/// A scatter or a scan cannot fuse with the write that joins it to the rest of
/// a concatenation. It can work in its part from the start, though, if nothing
/// has been written there.
void MemoryPlanner::elideCopies() {
  // The byte from which each tensor is still unset.
  DenseMap<Value, int64_t> unsetFrom;
  for (EmptyOp empty : empties)
    unsetFrom[empty] = 0;
  for (auto [step, kernel] : llvm::enumerate(function.getOps<KernelOp>())) {
    std::optional<PartWrite> write = findPartWrite(kernel);
    Value dest = kernel.getInto().front();
    if (!write || write->begin < unsetFrom.lookup_or(dest, write->end))
      continue;
    unsetFrom[kernel.getResult(0)] = write->end;
    auto owner = owners.find(write->source);
    if (owner == owners.end() || owner->second == owners.lookup(dest))
      continue;
    Allocation &part = allocations[owner->second];
    if (part.isResult || part.last != step)
      continue;
    Allocation &whole = allocations[owners.lookup(dest)];
    whole.first = std::min(whole.first, part.first);
    part.bytes = 0;
    parts.push_back({owner->second, owners.lookup(dest), write->begin});
    KernelOp(kernel).setElided(true);
  }
}

void MemoryPlanner::placeAllocations() {
  MemoryTotals totals = placeTemporaries(allocations);
  // A whole may in turn be a part of a later one.
  for (auto [part, whole, offset] : llvm::reverse(parts)) {
    const Allocation &outer = allocations[whole];
    allocations[part].host = outer.isResult ? whole : outer.host;
    allocations[part].offset = outer.offset + offset;
  }
  for (auto [empty, allocation] : llvm::zip(empties, allocations)) {
    if (allocation.isResult)
      continue;
    empty.setArena(allocation.offset);
    if (!allocation.host)
      continue;
    EmptyOp host = empties[*allocation.host];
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
  findLifetimes();
  elideCopies();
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
