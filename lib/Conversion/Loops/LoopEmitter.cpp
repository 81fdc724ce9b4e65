//===- LoopEmitter.cpp - The code of a loop schedule ----------------------===//

#include "latten/Conversion/Loops/LoopEmitter.h"

#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

using namespace mlir;
using namespace latten;

/// A float sum adds this many terms per lane at a time, then adds the block to
/// a float64 total. Its error thus does not grow with its length.
static constexpr int64_t BlockSteps = 32;

LoopEmitter::LoopEmitter(CodeBuilder &builder, const LoopSchedule &schedule,
                         Value addresses, Value scratch)
    : builder(builder), schedule(schedule), graph(schedule.graph),
      nodes(builder, graph, addresses), scratch(scratch) {
  nodes.reload = [this](NodeId id) { return reload(id); };
  for (int64_t extent : graph.extents)
    ranges.push_back({0, nodes.getNumber(extent)});
}

LoopEmitter::~LoopEmitter() = default;

Value LoopEmitter::locateStash(unsigned number) {
  const Stash &stash = schedule.stashes[number];
  Value base =
      builder.offset(scratch, DType::UInt8, nodes.getNumber(stash.byteOffset));
  return builder.offset(base, graph[stash.node].type,
                        nodes.evaluate(stash.index));
}

Value LoopEmitter::reload(NodeId id) {
  auto stash = stashed.find(id);
  if (stash == stashed.end())
    return nullptr;
  return builder.load(locateStash(stash->second), graph[id].type,
                      nodes.lanesOf(graph[id].axes));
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
  Value next = builder.apply(operands.size() == 3 ? OpKind::Fma : node.op,
                             node.type, operands);
  Value mask = nodes.lanesOf(node.reduced) ? nodes.getMask() : nullptr;
  for (Value counts : {mask, isInRange})
    if (counts)
      next = builder.apply(OpKind::Select, node.type,
                           {counts, next, carried[number]});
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
    sums = builder.apply(OpKind::Add, wide, {sums, shifted});
  }
  if (schedule.threadsOf(graph.serial.list().front()) == 1) {
    sums = builder.apply(OpKind::Add, wide, {sums, carried[0]});
    carried[0] =
        lanes ? builder.shuffle(sums, SmallVector<int64_t>(lanes, lanes - 1))
              : sums;
    return emitCast(builder, sums, wide, type);
  }
  ThreadSums threads = scanThreads(wide, builder.lane(sums, lanes - 1));
  auto addToCarried = [&](Value sum) {
    return builder.apply(OpKind::Add, wide,
                         {carried[0], builder.splat(sum, lanes)});
  };
  sums = builder.apply(OpKind::Add, wide, {sums, addToCarried(threads.before)});
  carried[0] = addToCarried(threads.all);
  return emitCast(builder, sums, wide, type);
}

void LoopEmitter::emitStores(ArrayRef<const LoopStore *> stores,
                             ArrayRef<Value> values, unsigned depth) {
  // The threads of deeper loops all have these values. One stores them, when
  // the others have read what it may overwrite.
  Value isWriter = isInRange;
  SmallVector<Axis, 8> deeper = schedule.getSharedAxes(depth).list();
  if (!deeper.empty())
    synchronize();
  for (Axis axis : deeper)
    isWriter = builder.both(isWriter, builder.less(getThread(axis), 1));
  Values none;
  builder.ifTrue(isWriter, none, [&] {
    NodeEmitter::Scope scope(nodes);
    nodes.store(stores, values);
  });
}

void LoopEmitter::emitBody(const LoopBody &body, unsigned depth) {
  DenseMap<NodeId, unsigned> outerStashes = stashed;
  if (depth + 1 == schedule.order.size())
    unrolledSteps.clear();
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
  if (!stores.empty())
    emitStores(stores, values, depth);
  stashed = outerStashes;
}

void LoopEmitter::emitPass(const LoopBody::Pass &pass, unsigned depth) {
  for (NodeId id : pass.hoisted)
    nodes.get(id);
  for (NodeId id : pass.reductions) {
    const LoopNode &node = graph[id];
    double steps = 1;
    for (Axis axis : node.reduced.list())
      steps *= static_cast<double>(schedule.mostStepsOf(axis));
    bool isVector = !((node.axes | node.reduced) & schedule.vectorAxis).empty();
    bool isBlocked =
        node.op == OpKind::Add && isFloat(node.type) && steps > BlockSteps;
    accumulators.push_back(
        {id, isVector ? schedule.getVectorLanes() : 0, isBlocked});
    carried.push_back(identity(
        node.op, isBlocked ? DType::Float64 : node.type,
        isBlocked && isAlongLanes(node) ? 0 : accumulators.back().lanes));
  }
  const LoopStore &anchor = graph.stores.front();
  bool startsScan = anchor.mode == LoopStore::RunningSum &&
                    graph.serial.contains(schedule.order[depth]);
  if (startsScan) {
    NodeEmitter::Scope scope(nodes);
    int64_t lanes = schedule.getVectorLanes();
    carried.push_back(
        schedule.scanStart
            ? nodes.get(*schedule.scanStart, lanes)
            : identity(OpKind::Add,
                       getRunningType(graph[anchor.operands[0]].type), lanes));
  }

  emitLoop(pass.body, depth);

  if (startsScan)
    carried.pop_back();
  for (NodeId id : llvm::reverse(pass.reductions)) {
    const LoopNode &node = graph[id];
    bool isBlocked = accumulators.pop_back_val().isBlocked;
    DType type = isBlocked ? DType::Float64 : node.type;
    Value total = carried.pop_back_val();
    if (!isBlocked && isAlongLanes(node))
      total = builder.foldLanes(node.op, type, total);
    nodes.define(
        id, combineThreads(node, emitCast(builder, total, type, node.type)));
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
       llvm::zip(accumulators, carried, totals)) {
    if (!endsBlockedSum(accumulator, depth))
      continue;
    const LoopNode &node = graph[accumulator.node];
    if (isAlongLanes(node))
      value = builder.foldLanes(OpKind::Add, node.type, value);
    value = builder.apply(
        OpKind::Add, DType::Float64,
        {total, emitCast(builder, value, node.type, DType::Float64)});
  }
}

void LoopEmitter::bindStep(Axis axis, Int position, Int active) {
  if (!schedule.vectorAxis.contains(axis))
    return nodes.bind(axis, position);
  nodes.bindVector(axis, position, schedule.getVectorLanes(),
                   schedule.alwaysMasks
                       ? builder.sub(nodes.getExtent(axis), position)
                       : active);
}

void LoopEmitter::emitStep(const LoopBody &body, unsigned depth, Int position,
                           Int active) {
  NodeEmitter::Scope scope(nodes);
  bindStep(schedule.order[depth], position, active);
  emitBody(body, depth + 1);
}

/// One step for each of the threads that share the loop at `depth`.
void LoopEmitter::emitSharedStep(const LoopBody &body, unsigned depth,
                                 Int first, Int end) {
  Axis axis = schedule.order[depth];
  int64_t step = schedule.lanesOf(axis);
  Int position = builder.add(first, builder.mul(getThread(axis), step));
  if (schedule.threadsOf(axis) == 1 ||
      nodes.isMultiple(axis, schedule.strideOf(axis)))
    return emitStep(body, depth, position, step);
  if (!schedule.threadsMeetIn(depth))
    return builder.ifLess(position, end, carried,
                          [&] { emitStep(body, depth, position, step); });
  // Every thread must reach each meeting, so those past the end repeat the last
  // step, to no effect.
  llvm::SaveAndRestore inRange(
      isInRange, builder.both(isInRange, builder.less(position, end)));
  emitStep(body, depth, builder.min(position, builder.sub(end, step)), step);
}

void LoopEmitter::emitUnrolledSteps(const LoopBody &body, unsigned depth,
                                    Range range) {
  Axis axis = schedule.order[depth];
  int64_t lanes = schedule.lanesOf(axis);
  int64_t stride = schedule.strideOf(axis);
  int64_t count = schedule.stepsOf(axis);
  // What the last unit has of the axis, which is the least that any has.
  int64_t leastSize = (graph.extents[axis] - 1) % (count * stride) + 1;
  unrolledSteps.resize(count);
  auto forEachStep = [&](function_ref<void()> emit) {
    for (auto [number, known] : llvm::enumerate(unrolledSteps)) {
      int64_t first = static_cast<int64_t>(number) * stride;
      Int position = builder.add(builder.add(range.begin, first),
                                 builder.mul(getThread(axis), lanes));
      // A branch would hide a step's values from later passes, so a thread past
      // the end repeats the last step, to no effect.
      llvm::SaveAndRestore inRange(isInRange);
      if (first + stride > leastSize) {
        isInRange = builder.both(isInRange, builder.less(position, range.end));
        position = builder.min(position, builder.sub(range.end, lanes));
      }
      NodeEmitter::Scope scope(nodes);
      bindStep(axis, position, lanes);
      for (auto [id, value] : llvm::enumerate(known))
        if (value)
          nodes.define(id, value);
      emit();
      known = nodes.getKnown();
    }
  };
  forEachStep([&] {
    for (Sink sink : body.sinks)
      for (NodeId id : schedule.getInputs(sink))
        nodes.get(id);
  });
  forEachStep([&] { emitBody(body, depth + 1); });
}

void LoopEmitter::emitLoop(const LoopBody &body, unsigned depth) {
  Axis axis = schedule.order[depth];
  Int extent = nodes.getExtent(axis);
  int64_t step = schedule.strideOf(axis);
  Range range = ranges[axis];
  Int tail =
      schedule.alwaysMasks ? 0 : builder.rem(extent, schedule.lanesOf(axis));
  bool hasTail = tail.known != 0;
  Int whole = builder.sub(extent, tail);
  int64_t steps = schedule.mostStepsOf(axis);
  Int end = hasTail ? builder.min(range.end, whole) : range.end;
  auto emitSteps = [&](Int begin, Int limit) {
    if (schedule.unrollsInnermost && depth + 1 == schedule.order.size())
      return emitUnrolledSteps(body, depth, {begin, limit});
    if (steps == 1 && !hasTail)
      return emitSharedStep(body, depth, begin, limit);
    builder.loop(begin, limit, step, carried,
                 [&](Int first) { emitSharedStep(body, depth, first, limit); });
  };
  auto emitTail = [&](Int limit) {
    if (!hasTail)
      return;
    builder.ifLess(whole, limit, carried, [&] {
      builder.ifLess(getThread(axis), 1, carried,
                     [&] { emitStep(body, depth, whole, tail); });
    });
  };

  auto isBlocked = [&](const Accumulator &a) {
    return endsBlockedSum(a, depth);
  };
  if (steps <= BlockSteps || llvm::none_of(accumulators, isBlocked)) {
    return emitBlock(depth, [&] {
      emitSteps(range.begin, end);
      emitTail(range.end);
    });
  }
  // A float64 total is no wider than its blocks, so these balance the two.
  bool isWide = llvm::all_of(accumulators, [&](const Accumulator &a) {
    return !isBlocked(a) || graph[a.node].type == DType::Float64;
  });
  int64_t block =
      step * std::max<int64_t>(BlockSteps,
                               isWide ? std::llround(std::sqrt(steps)) : 0);
  builder.loop(range.begin, range.end, block, carried, [&](Int first) {
    emitBlock(depth, [&] {
      Int limit = builder.add(first, block);
      emitSteps(first, builder.min(limit, end));
      emitTail(builder.min(limit, range.end));
    });
  });
}

void LoopEmitter::emitUnit(Int unit) {
  for (auto [number, tile] : llvm::enumerate(llvm::reverse(schedule.grid))) {
    Int extent = nodes.getExtent(tile.axis);
    Int size = nodes.getNumber(tile.size);
    bool isOutermost = number + 1 == schedule.grid.size();
    Int count = isOutermost ? 1 : builder.ceilDiv(extent, size);
    // Where it matters, on a GPU, no launch has more units than 31 bits count.
    Int begin = builder.mul(
        isOutermost ? unit : builder.takeDigit(unit, count, /*isNarrow=*/true),
        size);
    Int end = builder.add(begin, size);
    ranges[tile.axis] = {begin, nodes.isMultiple(tile.axis, tile.size)
                                    ? end
                                    : builder.min(end, extent)};
    // A partial result is stored by the number of its tile.
    nodes.bind(tile.axis, begin);
  }
  startUnit();
  emitBody(schedule.body, 0);
}

void LoopEmitter::emitUnits(Int first, Int end) {
  if (schedule.grid.empty())
    return emitUnit(0);
  for (NodeId id : schedule.body.passes.front().hoisted)
    nodes.get(id);
  builder.loop(first, end, 1, [&](Int unit) { emitUnit(unit); });
}
