//===- ToPlan.cpp - From kernels to functions and launches ----------------===//

#include "latten/Conversion/ToPlan.h"
#include "Chains.h"
#include "latten/Conversion/KernelName.h"
#include "latten/Dialect/LazyOps.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {

class PlanBuilder {
public:
  PlanBuilder(func::FuncOp function, KernelGenerator &generator)
      : function(function), generator(generator),
        builder(function.getLoc(), function) {}
  LogicalResult build();

private:
  struct Place {
    Value buffer;
    int64_t offset = 0;
  };
  struct KernelCode {
    SmallVector<KernelStage, 1> stages;
    int64_t workspaceBytes;
  };
  Place locate(Value value) const;
  Value reserve(AllocOp &shared, int64_t bytes);
  LogicalResult convert(Operation *op);
  LogicalResult addKernel(KernelOp kernel);
  void awaitHazards(KernelOp kernel);
  void startCollective(KernelOp kernel);
  LogicalResult launchSort(KernelOp kernel);
  Place use(Value value);
  bool overlap(Value lhs, Value rhs) const;
  Place locateArgument(KernelOp kernel,
                       const LoweredKernel::Argument &argument);
  void launch(KernelOp kernel, LoopGraph graph, ArrayRef<Place> arguments,
              SmallVector<int64_t> steps = {});
  void launchStages(KernelOp kernel, const KernelCode &code,
                    ArrayRef<Place> arguments, SmallVector<int64_t> steps = {},
                    int64_t copied = 0);
  void launchChain(ArrayRef<PendingKernel> kernels, const Chain &chain);
  void launchPending();

  func::FuncOp function;
  KernelGenerator &generator;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, Place> places;
  llvm::StringMap<KernelCode> generated;
  AllocOp arena, workspace;
  /// Kernels wait until it is known which of them form chains.
  SmallVector<PendingKernel, 0> pending;
  /// The collectives that have started, of which the first are finished.
  SmallVector<KernelOp, 0> started;
  size_t numFinished = 0;
};

} // namespace

PlanBuilder::Place PlanBuilder::locate(Value value) const {
  auto [base, offset] = getPlace(value);
  Place place = places.at(base);
  return {place.buffer, place.offset + offset};
}

/// Grows a buffer that many ops use to at least `bytes`.
Value PlanBuilder::reserve(AllocOp &shared, int64_t bytes) {
  if (!shared)
    shared = AllocOp::create(builder, bytes);
  shared.setBytes(std::max(shared.getBytes(), bytes));
  return shared;
}

/// Locates `value`, and makes the arena reach that far. So the arena has no
/// room for what stays within a chain.
PlanBuilder::Place PlanBuilder::use(Value value) {
  Place place = locate(value);
  if (arena && place.buffer == arena)
    reserve(arena, place.offset + getDesc(value).numBytes());
  return place;
}

/// The bytes that `graph` stores just as it loads them, one for one.
static int64_t countCopiedBytes(const LoopGraph &graph) {
  double bytes = 0;
  for (const LoopStore &store : graph.stores) {
    const LoopNode &value = graph[store.operands[0]];
    if (value.kind == LoopNode::Load && value.operands.empty() &&
        store.mode == LoopStore::Set && value.axes == store.axes)
      bytes +=
          graph.count(store.axes) * static_cast<double>(sizeOf(value.type));
  }
  return static_cast<int64_t>(bytes);
}

/// Waits for the collectives that write what `kernel` uses, or read what it
/// writes.
void PlanBuilder::awaitHazards(KernelOp kernel) {
  auto anyOverlaps = [&](ValueRange values, Value other) {
    return llvm::any_of(values,
                        [&](Value value) { return overlap(value, other); });
  };
  for (size_t count = started.size(); count > numFinished; --count) {
    KernelOp collective = started[count - 1];
    if (anyOverlaps(kernel->getOperands(), collective.getInto().front()) ||
        anyOverlaps(kernel.getInto(), collective.getInputs().front())) {
      launchPending();
      AwaitOp::create(builder, static_cast<int64_t>(count));
      numFinished = count;
      return;
    }
  }
}

void PlanBuilder::startCollective(KernelOp kernel) {
  launchPending();
  Place input = use(kernel.getInputs().front());
  Place output = use(kernel.getInto().front());
  auto start = StartOp::create(builder, kernel.getLoc(), input.buffer,
                               input.offset, output.buffer, output.offset);
  IRMapping mapping;
  kernel.getRegion().cloneInto(&start.getRegion(), mapping);
  start.getBody()->back().erase();
  started.push_back(kernel);
}

LogicalResult PlanBuilder::launchSort(KernelOp kernel) {
  Shape shape = getDesc(kernel.getResult(0)).shape;
  Workspace shared{/*argument=*/2};
  std::optional<KernelStage> stage = generator.generateSort(
      shape.product() / std::max<int64_t>(shape.back(), 1), shape.back(),
      shared);
  if (!stage)
    return kernel.emitOpError("sorts; run --lazy-expand-sort first");
  launchPending();
  launchStages(
      kernel, {{*stage}, shared.bytes},
      {use(kernel.getInputs().front()), use(kernel.getInto().front())});
  return success();
}

LogicalResult PlanBuilder::addKernel(KernelOp kernel) {
  if (kernel.getInto().empty())
    return kernel.emitOpError("has no memory; run --lazy-plan-memory first");
  for (auto [result, memory] : llvm::zip(kernel.getResults(), kernel.getInto()))
    places.insert({result, locate(memory)});
  if (kernel.getElided())
    return success();
  awaitHazards(kernel);
  if (kernel.getCollective()) {
    startCollective(kernel);
    return success();
  }
  if (kernel.isSort())
    return launchSort(kernel);
  std::optional<LoweredKernel> lowered = lowerKernel(kernel);
  if (!lowered)
    return failure();
  for (const LoweredKernel::Argument &argument : lowered->arguments)
    if (argument.shift &&
        !isa<BlockArgument>(kernel.getInputs()[argument.shift->input]))
      return kernel.emitOpError("has a dynamic window whose offset is not an "
                                "argument of the function");
  pending.push_back({kernel, std::move(*lowered)});
  return success();
}

bool PlanBuilder::overlap(Value lhs, Value rhs) const {
  Place first = locate(lhs);
  Place second = locate(rhs);
  return first.buffer == second.buffer &&
         first.offset < second.offset + getDesc(rhs).numBytes() &&
         second.offset < first.offset + getDesc(lhs).numBytes();
}

PlanBuilder::Place
PlanBuilder::locateArgument(KernelOp kernel,
                            const LoweredKernel::Argument &argument) {
  Value operand = kernel->getOperand(argument.operand);
  Place place = use(operand);
  if (argument.shift)
    place.buffer = AdvanceOp::create(
        builder, place.buffer,
        locate(kernel.getInputs()[argument.shift->input]).buffer,
        sizeOf(getDesc(operand).dtype), argument.shift->most);
  return {place.buffer, place.offset + argument.byteOffset};
}

void PlanBuilder::launch(KernelOp kernel, LoopGraph graph,
                         ArrayRef<Place> arguments,
                         SmallVector<int64_t> steps) {
  std::optional<int64_t> alignment = generator.getBufferAlignment();
  for (auto [buffer, offset] : arguments) {
    auto advance = buffer.getDefiningOp<AdvanceOp>();
    if (alignment)
      graph.alignments.push_back(std::gcd(
          std::gcd(offset, advance ? advance.getStep() : 0), *alignment));
  }
  if (alignment)
    graph.alignments.push_back(*alignment);

  int64_t copied = countCopiedBytes(graph);
  auto [entry, isNew] = generated.try_emplace(graph.print());
  KernelCode &code = entry->second;
  Workspace shared{static_cast<unsigned>(arguments.size())};
  graph.parameterArgument = shared.argument + 1;
  generator.generalize(graph);
  if (isNew) {
    code.stages = generator.generate(graph, shared);
    code.workspaceBytes = shared.bytes;
  }
  launchStages(kernel, code, arguments, std::move(steps), copied);
}

void PlanBuilder::launchStages(KernelOp kernel, const KernelCode &code,
                               ArrayRef<Place> arguments,
                               SmallVector<int64_t> steps, int64_t copied) {
  SmallVector<Value> buffers;
  SmallVector<int64_t> offsets;
  for (auto [buffer, offset] : arguments) {
    buffers.push_back(buffer);
    offsets.push_back(offset);
  }
  // Parameters come after the workspace, even if that is not used.
  if (code.workspaceBytes || !code.stages.front().parameters.empty()) {
    buffers.push_back(code.workspaceBytes
                          ? reserve(workspace, code.workspaceBytes)
                          : buffers.front());
    offsets.push_back(0);
    if (!steps.empty())
      steps.push_back(0);
  }
  auto listOrNull = [&](ArrayRef<int64_t> numbers) {
    return numbers.empty() ? nullptr : builder.getDenseI64ArrayAttr(numbers);
  };
  builder.setLoc(NameLoc::get(builder.getStringAttr(getKernelName(kernel)),
                              kernel.getLoc()));
  for (auto [number, stage] : llvm::enumerate(code.stages))
    LaunchOp::create(builder, stage.function, buffers, offsets, stage.units,
                     static_cast<int64_t>(std::min(stage.work, 1e18)),
                     stage.scratch, number == 0 ? copied : 0,
                     /*continued=*/number != 0, stage.threads,
                     listOrNull(stage.gemm), listOrNull(stage.parameters),
                     listOrNull(steps));
}

void PlanBuilder::launchChain(ArrayRef<PendingKernel> kernels,
                              const Chain &chain) {
  Value local = BlocksOp::create(builder, std::ssize(chain.stages), chain.rows,
                                 chain.blockRows, chain.localBytes);
  for (auto [kernel, stage] : llvm::zip(kernels, chain.stages)) {
    SmallVector<Place> arguments;
    SmallVector<int64_t> steps;
    for (auto [whole, part] :
         llvm::zip(kernel.lowered.arguments, stage.arguments)) {
      Place place =
          part.isLocal ? Place{local} : locateArgument(kernel.op, whole);
      arguments.push_back({place.buffer, place.offset + part.offset});
      steps.push_back(part.step);
    }
    launch(kernel.op, stage.graph, arguments, steps);
  }
}

void PlanBuilder::launchPending() {
  std::optional<int64_t> cacheBytes = generator.getCacheBytes();
  for (MutableArrayRef<PendingKernel> rest = pending; !rest.empty();) {
    if (std::optional<Chain> chain = cacheBytes
                                         ? findChain(rest, *cacheBytes,
                                                     [&](Value lhs, Value rhs) {
                                                       return overlap(lhs, rhs);
                                                     })
                                         : std::nullopt) {
      launchChain(rest, *chain);
      rest = rest.drop_front(chain->stages.size());
      continue;
    }
    auto &[op, lowered] = rest.consume_front();
    SmallVector<Place> arguments;
    for (const LoweredKernel::Argument &argument : lowered.arguments)
      arguments.push_back(locateArgument(op, argument));
    launch(op, std::move(lowered.graph), arguments);
  }
  pending.clear();
}

LogicalResult PlanBuilder::convert(Operation *op) {
  builder.setLoc(op->getLoc());
  if (auto kernel = dyn_cast<KernelOp>(op))
    return addKernel(kernel);
  if (isa<ReportIndexOp, func::ReturnOp>(op))
    launchPending();
  if (auto empty = dyn_cast<EmptyOp>(op)) {
    int64_t bytes = getDesc(empty).numBytes();
    std::optional<uint64_t> offset = empty.getArena();
    if (offset > MaxElements)
      return op->emitOpError("lies outside any possible arena");
    auto start = static_cast<int64_t>(offset.value_or(0));
    Value buffer = empty.getHost() ? locate(empty.getHost()).buffer
                   : offset ? reserve(arena, 0)
                            : AllocOp::create(builder, bytes).getBuffer();
    places[empty] = {buffer, start};
  } else if (auto report = dyn_cast<ReportIndexOp>(op)) {
    Place place = locate(report.getWorst());
    ReportOp::create(builder, place.buffer, place.offset, report.getCheck());
  } else if (isa<func::ReturnOp>(op)) {
    SmallVector<Value> buffers;
    SmallVector<int64_t> offsets;
    for (Value result : op->getOperands()) {
      buffers.push_back(locate(result).buffer);
      offsets.push_back(locate(result).offset);
    }
    FinishOp::create(builder, buffers, offsets);
  } else if (!getContiguousOffset(op)) {
    return op->emitOpError("is not in a kernel; run --lazy-fuse first");
  }
  return success();
}

LogicalResult PlanBuilder::build() {
  if (!function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getArgumentTypes(), isLazyTensorType))
    return function.emitOpError(
        "must be one block over statically shaped tensors");
  SmallVector<int64_t> liveIds;
  for (unsigned result = 0; result < function.getNumResults(); ++result)
    if (auto id =
            function.getResultAttrOfType<IntegerAttr>(result, LiveAttrName))
      liveIds.push_back(id.getValue().getSExtValue());
  auto plan = PlanOp::create(builder, function.getSymName(),
                             function.getFunctionType(), liveIds);
  Block *body = builder.createBlock(&plan.getRegion());
  for (Value argument : function.getArguments())
    places[argument] = {body->addArgument(BufferType::get(builder.getContext()),
                                          argument.getLoc())};
  for (Operation &op : function.front()) {
    if (failed(convert(&op))) {
      plan.erase();
      return failure();
    }
  }
  function.erase();
  return success();
}

KernelGenerator::~KernelGenerator() = default;

LogicalResult KernelGenerator::run() {
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (!isGeneratedFunction(function) &&
        failed(PlanBuilder(function, *this).build()))
      return failure();
  return success();
}

std::string KernelGenerator::addFunction(
    const std::string &key, TypeRange parameters,
    function_ref<void(CodeBuilder &, func::FuncOp)> emitBody) {
  llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(key));
  std::string name = "kernel_" + llvm::utohexstr(hash.high64, true, 16) +
                     llvm::utohexstr(hash.low64, true, 16);
  if (!names.insert(name).second)
    return name;

  CodeBuilder builder(UnknownLoc::get(module.getContext()),
                      module.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(builder, name,
                                       builder.getFunctionType(parameters, {}));
  function->setAttr(KernelKeyAttrName, builder.getStringAttr(key));
  if (hooks.isCompiled && hooks.isCompiled(key)) {
    function.setPrivate();
    return name;
  }
  builder.setInsertionPointToEnd(function.addEntryBlock());
  emitBody(builder, function);
  func::ReturnOp::create(builder);
  return name;
}
