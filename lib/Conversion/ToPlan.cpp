//===- ToPlan.cpp - From kernels to launches ------------------------------===//

#include "latten/Conversion/ToPlan.h"
#include "latten/Dialect/LazyOps.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {

class PlanBuilder {
public:
  PlanBuilder(func::FuncOp function, KernelGenerator generate)
      : function(function), generate(generate),
        builder(function.getLoc(), function) {}
  LogicalResult build();

private:
  struct Place {
    Value buffer;
    int64_t offset = 0;
  };
  Place locate(Value value) const;
  Value reserve(AllocOp &shared, int64_t bytes);
  LogicalResult convert(Operation *op);
  LogicalResult convertKernel(KernelOp kernel);

  func::FuncOp function;
  KernelGenerator generate;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, Place> places;
  llvm::StringMap<KernelCode> generated;
  AllocOp arena, workspace;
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

LogicalResult PlanBuilder::convertKernel(KernelOp kernel) {
  if (kernel.getInto().empty())
    return kernel.emitOpError("has no memory; run --lazy-plan-memory first");
  std::optional<LoweredKernel> lowered = lowerKernel(kernel);
  if (!lowered)
    return failure();
  auto [entry, isNew] = generated.try_emplace(lowered->graph.print());
  KernelCode &code = entry->second;
  if (isNew)
    code = generate(lowered->graph, lowered->arguments.size());

  SmallVector<Value> buffers;
  SmallVector<int64_t> offsets;
  for (auto [operand, byteOffset] : lowered->arguments) {
    Place place = locate(kernel->getOperand(operand));
    buffers.push_back(place.buffer);
    offsets.push_back(place.offset + byteOffset);
  }
  if (code.workspace) {
    buffers.push_back(reserve(workspace, code.workspace));
    offsets.push_back(0);
  }
  for (auto [number, stage] : llvm::enumerate(code.stages))
    LaunchOp::create(builder, stage.function, buffers, offsets, stage.units,
                     stage.work, stage.scratch,
                     number == 0 ? countCopiedBytes(lowered->graph) : 0,
                     /*continued=*/number != 0);
  for (auto [result, memory] : llvm::zip(kernel.getResults(), kernel.getInto()))
    places.insert({result, locate(memory)});
  return success();
}

LogicalResult PlanBuilder::convert(Operation *op) {
  builder.setLoc(op->getLoc());
  if (auto kernel = dyn_cast<KernelOp>(op))
    return convertKernel(kernel);
  if (auto empty = dyn_cast<EmptyOp>(op)) {
    int64_t bytes = getDesc(empty).numBytes();
    std::optional<uint64_t> offset = empty.getArena();
    if (offset > MaxElements)
      return op->emitOpError("lies outside any possible arena");
    auto start = static_cast<int64_t>(offset.value_or(0));
    places[empty] = {offset ? reserve(arena, start + bytes)
                            : AllocOp::create(builder, bytes).getBuffer(),
                     start};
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

LogicalResult latten::convertToPlan(func::FuncOp function,
                                    KernelGenerator generate) {
  return PlanBuilder(function, generate).build();
}
