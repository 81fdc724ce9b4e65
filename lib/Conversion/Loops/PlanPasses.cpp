//===- PlanPasses.cpp - Which values each run of a loop computes ----------===//
//
// Each value is computed in the outermost loop that has all its axes. A
// reduction must be complete before it is read, so a row may take several
// passes; what one pass has in common with a later one is kept in scratch
// memory if it is costly.
//
//===----------------------------------------------------------------------===//

#include "latten/Conversion/Loops/LoopSchedule.h"

#include "llvm/ADT/BitVector.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::BitVector;
using llvm::SmallVector;

/// Two loads and an addition cost more than a store and a load from the cache.
static constexpr int MinStashedCost = 5;

namespace {

class PassPlanner {
public:
  PassPlanner(LoopSchedule &schedule, int64_t maxScratchBytes)
      : schedule(schedule), graph(schedule.graph),
        maxScratchBytes(maxScratchBytes) {}

  /// Plans `sinks` inside `depth` loops, where `ready` needs no computing.
  LoopBody plan(unsigned depth, ArrayRef<Sink> sinks, BitVector ready);

private:
  unsigned depthOf(NodeId id) const { return schedule.depthOf(graph[id].axes); }
  unsigned depthOf(Sink sink) const;
  SmallVector<NodeId> inputsOf(ArrayRef<Sink> sinks) const;
  BitVector findNeeded(ArrayRef<NodeId> roots, const BitVector &stops) const;
  std::vector<SmallVector<Sink>> assignPasses(unsigned depth,
                                              ArrayRef<Sink> sinks,
                                              const BitVector &ready) const;
  std::optional<unsigned> addStash(NodeId id, unsigned depth);

  LoopSchedule &schedule;
  const LoopGraph &graph;
  int64_t maxScratchBytes;
};

} // namespace

unsigned PassPlanner::depthOf(Sink sink) const {
  switch (sink.kind) {
  case Sink::Store:
    return schedule.depthOf(graph.stores[sink.id].axes);
  case Sink::Accumulate:
    return schedule.depthOf(graph[sink.id].reduced);
  case Sink::Stash:
    return depthOf(schedule.stashes[sink.id].node);
  }
  llvm_unreachable("unknown sink");
}

SmallVector<NodeId> PassPlanner::inputsOf(ArrayRef<Sink> sinks) const {
  SmallVector<NodeId> inputs;
  for (Sink sink : sinks)
    llvm::append_range(inputs, schedule.getInputs(sink));
  return inputs;
}

/// What `roots` depend on. Nodes in `stops` are included, but not their
/// operands.
BitVector PassPlanner::findNeeded(ArrayRef<NodeId> roots,
                                  const BitVector &stops) const {
  BitVector needed(stops.size());
  for (NodeId root : roots)
    needed.set(root);
  for (int id = needed.find_last(); id >= 0; id = needed.find_prev(id))
    if (!stops[id])
      for (NodeId operand : graph[id].operands)
        needed.set(operand);
  return needed;
}

/// The sinks of each run of the loop at `depth`.
std::vector<SmallVector<Sink>>
PassPlanner::assignPasses(unsigned depth, ArrayRef<Sink> sinks,
                          const BitVector &ready) const {
  std::vector<SmallVector<Sink>> passes;
  auto addTo = [&](size_t pass, Sink sink) {
    passes.resize(std::max(passes.size(), pass + 1));
    passes[pass].push_back(sink);
  };
  // How many passes must be complete before each node can be computed.
  SmallVector<size_t> after(ready.size());
  auto afterAll = [&](ArrayRef<NodeId> ids) {
    size_t most = 0;
    for (NodeId id : ids)
      most = std::max(most, after[id]);
    return most;
  };
  BitVector needed = findNeeded(inputsOf(sinks), ready).reset(ready);
  for (NodeId id : needed.set_bits()) {
    after[id] = afterAll(graph[id].operands);
    if (graph[id].kind == LoopNode::Reduce && depthOf(id) == depth)
      addTo(after[id]++, {Sink::Accumulate, id});
  }

  // Stores go in the last pass, since they may overwrite what the others read.
  SmallVector<Sink> deeper(llvm::make_filter_range(
      sinks, [&](Sink sink) { return depthOf(sink) > depth; }));
  size_t last = std::max(afterAll(inputsOf(deeper)),
                         std::max<size_t>(passes.size(), 1) - 1);
  for (Sink sink : deeper)
    addTo(last, sink);
  return passes;
}

std::optional<unsigned> PassPlanner::addStash(NodeId id, unsigned depth) {
  const LoopNode &node = graph[id];
  AxisSet inner;
  for (Axis axis : ArrayRef(schedule.order).drop_front(depth))
    inner |= node.axes & AxisSet::of(axis);
  // Whole vectors are stored, so the vector axis is innermost and padded.
  IndexExpr index;
  double size = node.axes.includes(schedule.vectorAxis)
                    ? static_cast<double>(schedule.lanes)
                    : 1;
  for (Axis axis : (inner & schedule.vectorAxis).list()) {
    index = graph.variable(axis);
    size *= static_cast<double>(schedule.stepsOf(axis));
  }
  double bytes = size * graph.count(inner - schedule.vectorAxis) *
                 static_cast<double>(sizeOf(node.type));
  if (bytes > static_cast<double>(maxScratchBytes - schedule.scratchBytes))
    return std::nullopt;
  auto stride = static_cast<int64_t>(size);
  AxisSet varying = graph.getVaryingAxes();
  bool varies = !(varying & inner & schedule.vectorAxis).empty();
  for (Axis axis : llvm::reverse(schedule.order)) {
    if (!(inner - schedule.vectorAxis).contains(axis))
      continue;
    index =
        index + graph.variable(axis) * schedule.graph.addNumber(stride, varies);
    stride *= graph.getExtent(axis);
    varies |= varying.contains(axis);
  }
  schedule.stashes.push_back(
      {id,
       schedule.graph.addNumber(schedule.scratchBytes,
                                !schedule.stashes.empty() && !varying.empty()),
       index});
  schedule.scratchBytes += llvm::alignTo(static_cast<int64_t>(bytes), 64);
  return schedule.stashes.size() - 1;
}

LoopBody PassPlanner::plan(unsigned depth, ArrayRef<Sink> sinks,
                           BitVector ready) {
  LoopBody body;
  llvm::copy_if(sinks, std::back_inserter(body.sinks),
                [&](Sink sink) { return depthOf(sink) == depth; });
  std::vector<SmallVector<Sink>> passes = assignPasses(depth, sinks, ready);
  for (auto [number, own] : llvm::enumerate(passes)) {
    LoopBody::Pass &pass = body.passes.emplace_back();
    for (Sink sink : own)
      if (sink.kind == Sink::Accumulate && depthOf(sink.id) == depth)
        pass.reductions.push_back(sink.id);
    BitVector needed = findNeeded(inputsOf(own), ready);
    for (NodeId id : needed.set_bits()) {
      if (depthOf(id) <= depth) {
        pass.hoisted.push_back(id);
        ready.set(id);
      }
    }
    needed.reset(ready);

    // Find where the later passes first meet what this one computes.
    BitVector stops = ready;
    stops |= needed;
    SmallVector<Sink> later;
    for (ArrayRef<Sink> others : ArrayRef(passes).drop_front(number))
      for (Sink sink : others)
        if (sink.kind == Sink::Accumulate && depthOf(sink.id) == depth)
          stops.set(sink.id);
    for (ArrayRef<Sink> others : ArrayRef(passes).drop_front(number + 1))
      llvm::append_range(later, others);
    BitVector shared = findNeeded(inputsOf(later), stops);
    shared &= needed;
    for (NodeId id : shared.set_bits()) {
      int cost = 0;
      BitVector parts = findNeeded(id, ready);
      for (NodeId part : parts.set_bits())
        if (depthOf(part) > depth)
          cost += graph[part].reduced.empty() || ready[part]
                      ? (ready[part] ? 2 : getCost(graph[part]))
                      : MinStashedCost;
      if (cost < MinStashedCost)
        continue;
      if (std::optional<unsigned> stash = addStash(id, depth)) {
        own.push_back({Sink::Stash, *stash});
        pass.stashed.emplace_back(id, *stash);
      }
    }

    pass.body = plan(depth + 1, own, ready);
    for (NodeId id : pass.reductions)
      ready.set(id);
    for (NodeId id : llvm::make_first_range(pass.stashed))
      ready.set(id);
  }
  return body;
}

void latten::planPasses(LoopSchedule &schedule, int64_t maxScratchBytes) {
  SmallVector<Sink> stores;
  for (unsigned id = 0; id < schedule.graph.stores.size(); ++id)
    stores.push_back({Sink::Store, id});
  schedule.body =
      PassPlanner(schedule, maxScratchBytes)
          .plan(0, stores, BitVector(schedule.graph.getNodes().size()));
}
