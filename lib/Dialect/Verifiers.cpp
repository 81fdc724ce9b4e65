//===- Verifiers.cpp - Checks of the ops that are not primitives ----------===//

#include "latten/Dialect/LazyOps.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

LogicalResult GradOp::verify() {
  if (getParameters().empty())
    return emitOpError("needs at least one parameter");
  // Folding and CSE may merge or bypass any other value, and so would change
  // what the gradient is taken with respect to.
  if (!llvm::all_of(getParameters(), llvm::IsaPred<BlockArgument>))
    return emitOpError("takes only function arguments as parameters");
  for (Type type : getOperandTypes())
    if (!isFloat(getDesc(type).dtype))
      return emitOpError("can only differentiate floats, not ") << type;
  if (getDesc(getOutput()).numElements() != 1)
    return emitOpError("needs an output with one element, not ")
           << getOutput().getType();
  return success();
}

LogicalResult ReportIndexOp::verify() {
  if (getDesc(getWorst()) != TensorDesc{DType::Int64, {}})
    return emitOpError("needs a tensor<i64>");
  return getCheck() >= 0 ? success() : emitOpError("has a negative number");
}

LogicalResult EmptyOp::verify() {
  if (!getHost())
    return success();
  auto host = getHost().getDefiningOp<EmptyOp>();
  if (!host || host.getArena())
    return emitOpError("needs a host that is a buffer of its own");
  int64_t room = getDesc(host).numBytes() - getDesc(getResult()).numBytes();
  if (!getArena() || std::cmp_greater(*getArena(), room))
    return emitOpError("does not lie within its host");
  return success();
}

OperandRange KernelOp::getYielded() { return getBody()->back().getOperands(); }

OpOperand *KernelOp::getUpdatedInput() {
  Operation *anchor = getYielded().front().getDefiningOp();
  if (!hasClass(anchor, OpClass::Update))
    return nullptr;
  auto dest = cast<BlockArgument>(anchor->getOperand(0));
  return &getInputsMutable()[dest.getArgNumber()];
}

std::optional<Collective> KernelOp::getCollective() {
  Operation *first = &getBody()->front();
  if (!hasClass(first, OpClass::Collective))
    return std::nullopt;
  return lazy::getCollective(first);
}

bool KernelOp::isSort() { return isa<SortOp>(getBody()->front()); }

LogicalResult KernelOp::verifyRegions() {
  Block *body = getBody();
  if (!isa<YieldOp>(body->back()))
    return emitOpError("must end in 'lazy.yield'");
  if (!llvm::equal(body->getArgumentTypes(), getInputs().getTypes()))
    return emitOpError("needs a block argument of each input's type");
  if (getNumResults() == 0 ||
      !llvm::equal(getYielded().getTypes(), getResultTypes()))
    return emitOpError("must yield its results, and have at least one");

  Operation *anchor = getYielded().front().getDefiningOp();
  for (Operation &op : body->without_terminator()) {
    if (!isa<PrimitiveOp>(op) || hasClass(&op, OpClass::Assembly))
      return op.emitOpError("cannot be part of a kernel");
    if ((hasClass(&op, OpClass::Collective) || isa<SortOp>(op)) &&
        (&op != anchor || !llvm::hasNItems(*body, 2) ||
         getInputs().size() != 1 || getNumResults() != 1))
      return op.emitOpError("must have its kernel to itself");
    bool isUpdate = hasClass(&op, OpClass::Update);
    if ((isUpdate || hasClass(&op, OpClass::Scan)) &&
        (&op != anchor || !op.hasOneUse()))
      return op.emitOpError("can only be the anchor of its kernel");
    if (isUpdate && !isa<BlockArgument>(op.getOperand(0)))
      return op.emitOpError("must update an input of its kernel");
  }

  if (getElided() &&
      (getNumResults() != 1 || !isa_and_nonnull<WriteOp>(anchor)))
    return emitOpError("can be elided only if it is just a write");
  if (getInto().empty())
    return success();
  if (getInto().size() != getNumResults())
    return emitOpError("needs memory for every result or for none");
  for (auto [memory, result] : llvm::zip(getInto(), getResults()))
    if (getDesc(memory).numBytes() != getDesc(result).numBytes())
      return emitOpError("cannot store ")
             << result.getType() << " into " << memory.getType();
  OpOperand *updated = getUpdatedInput();
  if (updated && updated->get() != getInto().front())
    return emitOpError("must store an update into the tensor that it updates");
  return success();
}

/// Checks that `buffer`, which `step` uses, has `bytes` bytes at `offset`.
static LogicalResult verifyRange(Operation *step, Value buffer, int64_t offset,
                                 int64_t bytes) {
  auto signature = cast<PlanOp>(step->getParentOp()).getSignature();
  int64_t size = 0;
  if (auto alloc = buffer.getDefiningOp<AllocOp>())
    size = alloc.getBytes();
  else if (auto argument = dyn_cast<BlockArgument>(buffer))
    size = getDesc(signature.getInput(argument.getArgNumber())).numBytes();
  if (offset >= 0 && offset <= size && bytes <= size - offset)
    return success();
  return step->emitOpError("needs ") << bytes << " bytes at offset " << offset
                                     << " of a buffer of " << size;
}

static LogicalResult verifyBlocks(BlocksOp op) {
  if (op.getLaunches() < 1 || op.getSize() < 1 || op.getSize() > op.getRows() ||
      op.getBytes() < 0)
    return op.emitOpError("has a count that is out of range");
  Operation *next = op;
  size_t numUses = 0;
  for (int64_t number = 0; number < op.getLaunches(); ++number) {
    next = next->getNextNode();
    auto launch = dyn_cast<LaunchOp>(next);
    if (!launch || launch.getSteps().value_or(ArrayRef<int64_t>()).size() !=
                       launch.getBuffers().size())
      return op.emitOpError(
          "must be followed by its launches, each with a step for each buffer");
    numUses += llvm::count(launch.getBuffers(), op.getLocal());
  }
  return llvm::hasNItems(op->getUses(), numUses)
             ? success()
             : op.emitOpError("has memory that only its launches may use");
}

static LogicalResult verifyStart(StartOp op) {
  if (!llvm::hasSingleElement(*op.getBody()) ||
      !hasClass(&op.getBody()->front(), OpClass::Collective))
    return op.emitOpError("must hold one collective");
  Collective collective = getCollective(&op.getBody()->front());
  return success(succeeded(verifyRange(op, op.getInput(), op.getInputOffset(),
                                       collective.getOperandBytes())) &&
                 succeeded(verifyRange(op, op.getOutput(), op.getOutputOffset(),
                                       collective.getResultBytes())));
}

/// Checks what the runtime takes on trust, short of a kernel's own accesses.
static LogicalResult verifyStep(Operation *step, FunctionType signature) {
  if (auto alloc = dyn_cast<AllocOp>(step))
    return alloc.getBytes() >= 0 ? success()
                                 : step->emitOpError("has a negative size");
  if (auto blocks = dyn_cast<BlocksOp>(step))
    return verifyBlocks(blocks);
  if (auto start = dyn_cast<StartOp>(step))
    return verifyStart(start);
  if (auto advance = dyn_cast<AdvanceOp>(step)) {
    auto count = dyn_cast<BlockArgument>(advance.getCount());
    if (!count || getDesc(signature.getInput(count.getArgNumber())) !=
                      TensorDesc{DType::Int64, {}})
      return step->emitOpError("needs a count that is a tensor<i64> argument");
    if (advance.getStep() < 1 || advance.getStep() > 8 ||
        advance.getMost() < 0 || advance.getMost() > MaxElements)
      return step->emitOpError("has a step or a limit that is out of range");
    return verifyRange(step, advance.getBuffer(),
                       advance.getStep() * advance.getMost(), 0);
  }
  if (auto launch = dyn_cast<LaunchOp>(step)) {
    if (launch.getThreads() < 1 || launch.getThreads() > 1024)
      return launch.emitOpError("needs 1 to 1024 threads");
    constexpr size_t gemmSize = 15;
    auto isBuffer = [&](int64_t number) {
      return number >= 0 && std::cmp_less(number, launch.getBuffers().size());
    };
    if (std::optional<ArrayRef<int64_t>> gemm = launch.getGemm();
        gemm && (gemm->size() != gemmSize ||
                 !llvm::all_of(gemm->take_front(3), isBuffer)))
      return launch.emitOpError(
          "needs 15 numbers in 'gemm', of which the first 3 name its buffers");
    if (launch.getBuffers().size() != launch.getOffsets().size())
      return step->emitOpError("needs an offset for each buffer");
    if (std::min({launch.getUnits(), launch.getWork(), launch.getScratch(),
                  launch.getCopied()}) < 0)
      return step->emitOpError("has a negative count");
    return success();
  }
  if (auto report = dyn_cast<ReportOp>(step)) {
    if (report.getCheck() < 0)
      return step->emitOpError("has a negative number");
    return verifyRange(step, report.getBuffer(), report.getOffset(),
                       sizeOf(DType::Int64));
  }
  auto finish = dyn_cast<FinishOp>(step);
  if (!finish)
    return step->emitOpError("cannot be part of a plan");
  for (auto [buffer, offset, type] : llvm::zip(
           finish.getBuffers(), finish.getOffsets(), signature.getResults()))
    if (failed(verifyRange(step, buffer, offset, getDesc(type).numBytes())))
      return failure();
  return success();
}

LogicalResult PlanOp::verifyRegions() {
  FunctionType signature = getSignature();
  if (!llvm::all_of(signature.getInputs(), isLazyTensorType) ||
      !llvm::all_of(signature.getResults(), isLazyTensorType))
    return emitOpError("must take and return tensors");
  if (getBody()->getNumArguments() != signature.getNumInputs() ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<BufferType>))
    return emitOpError("needs a buffer for each argument");
  auto finish = dyn_cast<FinishOp>(getBody()->back());
  if (!finish || finish.getBuffers().size() != signature.getNumResults() ||
      finish.getOffsets().size() != signature.getNumResults())
    return emitOpError("must finish with a buffer and offset for each result");
  if (getLiveIds().size() > signature.getNumResults())
    return emitOpError("has more live ids than results");
  int64_t numStarted = 0;
  for (Operation &step : *getBody()) {
    numStarted += isa<StartOp>(step);
    auto await = dyn_cast<AwaitOp>(step);
    if (await && (await.getCount() < 1 || await.getCount() > numStarted))
      return await.emitOpError("waits for a collective that has not started");
    if (!await && failed(verifyStep(&step, signature)))
      return failure();
  }
  return success();
}
