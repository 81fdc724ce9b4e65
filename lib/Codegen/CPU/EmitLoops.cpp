//===- EmitLoops.cpp - The code of a loop schedule ------------------------===//

#include "Emit.h"

#include <cmath>

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

/// A float sum adds this many terms per lane at a time, then adds the block to
/// a float64 total. Its error thus does not grow with its length.
static constexpr int64_t BlockSteps = 32;

namespace {

class LoopEmitter {
public:
  LoopEmitter(CodeBuilder &builder, const LoopSchedule &schedule,
              const KernelParameters &parameters)
      : builder(builder), schedule(schedule), graph(schedule.graph),
        parameters(parameters), nodes(builder, graph, parameters.addresses) {}
  void emit();

private:
  struct Range {
    Int begin, end;
  };
  /// A reduction under way. Its value is the entry of `carried` with its
  /// number.
  struct Accumulator {
    NodeId node;
    int64_t lanes;
    bool isBlocked;
  };

  void emitBody(const LoopBody &body, unsigned depth);
  void emitPass(const LoopBody::Pass &pass, unsigned depth);
  void emitLoop(const LoopBody &body, unsigned depth);
  void emitBlock(unsigned depth, function_ref<void()> steps);
  bool endsBlockedSum(const Accumulator &accumulator, unsigned depth) const;
  void accumulate(NodeId id);
  Value scan(const LoopStore &store, Value value);
  Value identity(OpKind combiner, DType type, int64_t lanes) {
    return emitConstant(builder, type, getIdentity(combiner, type), lanes);
  }
  Value combine(OpKind combiner, DType type, ValueRange operands) {
    return emitPointwise(builder, combiner, type, type, operands);
  }
  Value locateStash(unsigned number);

  CodeBuilder &builder;
  const LoopSchedule &schedule;
  const LoopGraph &graph;
  KernelParameters parameters;
  NodeEmitter nodes;
  SmallVector<Range> ranges;
  SmallVector<Accumulator> accumulators;
  /// The accumulators, or else the total of a running sum.
  Values carried;
  /// The stashes that are complete, by node.
  DenseMap<NodeId, unsigned> stashed;
};

} // namespace

/// Running sums of floats are long, and every step is a result.
static DType getRunningType(DType type) {
  return isFloat(type) ? DType::Float64 : type;
}

Value LoopEmitter::locateStash(unsigned number) {
  const Stash &stash = schedule.stashes[number];
  Value base =
      builder.offset(parameters.scratch, DType::UInt8, stash.byteOffset);
  return builder.offset(base, graph[stash.node].type,
                        nodes.evaluate(stash.index));
}

void LoopEmitter::accumulate(NodeId id) {
  const LoopNode &node = graph[id];
  size_t number = llvm::find_if(accumulators,
                                [&](const Accumulator &other) {
                                  return other.node == id;
                                }) -
                  accumulators.begin();
  Values operands;
  for (NodeId operand : node.operands)
    operands.push_back(nodes.get(operand, accumulators[number].lanes));
  operands.push_back(carried[number]);
  Value next = combine(operands.size() == 3 ? OpKind::Fma : node.op, node.type,
                       operands);
  if (Value mask = nodes.lanesOf(node.reduced) ? nodes.getMask() : nullptr)
    next = combine(OpKind::Select, node.type, {mask, next, carried[number]});
  carried[number] = next;
}

Value LoopEmitter::scan(const LoopStore &store, Value value) {
  DType type = graph[store.operands[0]].type;
  DType wide = getRunningType(type);
  Value sums = emitCast(builder, value, type, wide);
  int64_t lanes = nodes.lanesOf(graph.serial);
  // Within a vector, each round adds the lane a doubling distance before.
  for (int64_t distance = 1; distance < lanes; distance *= 2) {
    Value shifted = builder.shuffle(
        {identity(OpKind::Add, wide, lanes), sums},
        llvm::to_vector(llvm::seq(lanes - distance, 2 * lanes - distance)));
    sums = combine(OpKind::Add, wide, {sums, shifted});
  }
  sums = combine(OpKind::Add, wide, {sums, carried[0]});
  carried[0] =
      lanes ? builder.shuffle(sums, SmallVector<int64_t>(lanes, lanes - 1))
            : sums;
  return emitCast(builder, sums, wide, type);
}

void LoopEmitter::emitBody(const LoopBody &body, unsigned depth) {
  DenseMap<NodeId, unsigned> outerStashes = stashed;
  for (const LoopBody::Pass &pass : body.passes)
    emitPass(pass, depth);

  // A store may overwrite an input, so every value is computed before any
  // store.
  SmallVector<const LoopStore *> stores;
  Values values;
  for (Sink sink : body.sinks) {
    if (sink.kind == Sink::Accumulate) {
      accumulate(sink.id);
    } else if (sink.kind == Sink::Stash) {
      NodeId id = schedule.stashes[sink.id].node;
      Value value = nodes.get(id);
      builder.store(value, locateStash(sink.id), graph[id].type);
    } else {
      const LoopStore &store = graph.stores[sink.id];
      Value value = nodes.get(store.operands[0], nodes.lanesOf(store.axes));
      nodes.get(store.operands.back());
      stores.push_back(&store);
      values.push_back(store.mode == LoopStore::RunningSum ? scan(store, value)
                                                           : value);
    }
  }
  nodes.store(stores, values);
  stashed = outerStashes;
}

void LoopEmitter::emitPass(const LoopBody::Pass &pass, unsigned depth) {
  for (NodeId id : pass.hoisted)
    nodes.get(id);
  for (NodeId id : pass.reductions) {
    const LoopNode &node = graph[id];
    double steps = 1;
    for (Axis axis : node.reduced.list())
      steps *= static_cast<double>(schedule.stepsOf(axis));
    bool isVector = !((node.axes | node.reduced) & schedule.vectorAxis).empty();
    bool isBlocked =
        node.op == OpKind::Add && isFloat(node.type) && steps > BlockSteps;
    accumulators.push_back({id, isVector ? schedule.lanes : 0, isBlocked});
    carried.push_back(identity(node.op, isBlocked ? DType::Float64 : node.type,
                               accumulators.back().lanes));
  }
  const LoopStore &anchor = graph.stores.front();
  bool startsScan = anchor.mode == LoopStore::RunningSum &&
                    graph.serial.contains(schedule.order[depth]);
  if (startsScan)
    carried.push_back(
        identity(OpKind::Add, getRunningType(graph[anchor.operands[0]].type),
                 schedule.vectorAxis.empty() ? 0 : schedule.lanes));

  emitLoop(pass.body, depth);

  if (startsScan)
    carried.pop_back();
  for (NodeId id : llvm::reverse(pass.reductions)) {
    const LoopNode &node = graph[id];
    DType type =
        accumulators.pop_back_val().isBlocked ? DType::Float64 : node.type;
    Value total = carried.pop_back_val();
    if (!(node.reduced & schedule.vectorAxis).empty())
      total = builder.foldLanes(node.op, type, total);
    nodes.define(id, emitCast(builder, total, type, node.type));
  }
  stashed.insert_range(pass.stashed);
}

bool LoopEmitter::endsBlockedSum(const Accumulator &accumulator,
                                 unsigned depth) const {
  return accumulator.isBlocked &&
         schedule.depthOf(graph[accumulator.node].reduced) == depth + 1;
}

/// Runs `steps` of the loop at `depth`, as one block of the sums that end
/// there.
void LoopEmitter::emitBlock(unsigned depth, function_ref<void()> steps) {
  Values totals = carried;
  for (auto [accumulator, value] : llvm::zip(accumulators, carried))
    if (endsBlockedSum(accumulator, depth))
      value = identity(OpKind::Add, graph[accumulator.node].type,
                       accumulator.lanes);
  steps();
  for (auto [accumulator, value, total] :
       llvm::zip(accumulators, carried, totals))
    if (endsBlockedSum(accumulator, depth))
      value =
          combine(OpKind::Add, DType::Float64,
                  {total, emitCast(builder, value, graph[accumulator.node].type,
                                   DType::Float64)});
}

void LoopEmitter::emitLoop(const LoopBody &body, unsigned depth) {
  Axis axis = schedule.order[depth];
  int64_t extent = graph.extents[axis];
  bool isVector = schedule.vectorAxis.contains(axis);
  int64_t step = isVector ? schedule.lanes : 1;
  bool masksAll = isVector && schedule.alwaysMasks;
  auto emitStep = [&](Int position, Int active) {
    NodeEmitter::Scope scope(nodes);
    if (isVector)
      nodes.bindVector(axis, position, step,
                       masksAll ? builder.sub(extent, position) : active);
    else
      nodes.bind(axis, position);
    emitBody(body, depth + 1);
  };

  Range range = ranges[axis];
  int64_t tail = masksAll ? 0 : extent % step;
  int64_t steps = schedule.stepsOf(axis);
  Int end = tail ? builder.min(range.end, extent - tail) : range.end;
  auto emitSteps = [&](Int begin, Int limit) {
    if (steps == 1 && tail == 0)
      return emitStep(begin, step);
    builder.loop(begin, limit, step, carried,
                 [&](Int position) { emitStep(position, step); });
  };
  auto emitTail = [&] {
    if (tail)
      builder.ifLess(extent - tail, range.end, carried,
                     [&] { emitStep(extent - tail, tail); });
  };

  auto isBlocked = [&](const Accumulator &a) {
    return endsBlockedSum(a, depth);
  };
  if (steps <= BlockSteps || llvm::none_of(accumulators, isBlocked)) {
    return emitBlock(depth, [&] {
      emitSteps(range.begin, end);
      emitTail();
    });
  }
  // A float64 total is no wider than its blocks, so these balance the two.
  bool isWide = llvm::all_of(accumulators, [&](const Accumulator &a) {
    return !isBlocked(a) || graph[a.node].type == DType::Float64;
  });
  int64_t block =
      step * std::max<int64_t>(BlockSteps,
                               isWide ? std::llround(std::sqrt(steps)) : 0);
  builder.loop(range.begin, end, block, carried, [&](Int first) {
    emitBlock(depth, [&] {
      emitSteps(first, builder.min(builder.add(first, block), end));
    });
  });
  if (tail)
    emitBlock(depth, emitTail);
}

void LoopEmitter::emit() {
  nodes.reload = [&](NodeId id) -> Value {
    auto stash = stashed.find(id);
    if (stash == stashed.end())
      return nullptr;
    return builder.load(locateStash(stash->second), graph[id].type,
                        nodes.lanesOf(graph[id].axes));
  };
  for (int64_t extent : graph.extents)
    ranges.push_back({0, extent});
  if (schedule.grid.empty())
    return emitBody(schedule.body, 0);

  for (NodeId id : schedule.body.passes.front().hoisted)
    nodes.get(id);
  builder.loop(parameters.firstUnit, parameters.endUnit, 1, [&](Int unit) {
    for (auto [number, tile] : llvm::enumerate(llvm::reverse(schedule.grid))) {
      int64_t extent = graph.extents[tile.axis];
      int64_t count = llvm::divideCeil(extent, tile.size);
      bool isOutermost = number + 1 == schedule.grid.size();
      Int begin =
          builder.mul(isOutermost ? unit : builder.rem(unit, count), tile.size);
      Int end = builder.add(begin, tile.size);
      ranges[tile.axis] = {begin,
                           extent % tile.size ? builder.min(end, extent) : end};
      // A partial result is stored by the number of its tile.
      nodes.bind(tile.axis, begin);
      unit = builder.div(unit, count);
    }
    emitBody(schedule.body, 0);
  });
}

void cpu::emitLoops(CodeBuilder &builder, const LoopSchedule &schedule,
                    const KernelParameters &parameters) {
  LoopEmitter(builder, schedule, parameters).emit();
}
