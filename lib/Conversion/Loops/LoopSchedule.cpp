//===- LoopSchedule.cpp - What every target's loop schedules share --------===//

#include "latten/Conversion/Loops/LoopSchedule.h"

#include "llvm/Support/raw_ostream.h"

using namespace latten;
using llvm::divideCeil;
using llvm::SmallVector;

unsigned LoopSchedule::depthOf(AxisSet axes) const {
  unsigned depth = order.size();
  while (depth > 0 && !axes.contains(order[depth - 1]))
    --depth;
  return depth;
}

int64_t LoopSchedule::threadsOf(Axis axis) const {
  for (const Tile &shared : threads)
    if (shared.axis == axis)
      return shared.size;
  return 1;
}

AxisSet LoopSchedule::getSharedAxes(unsigned depth) const {
  AxisSet shared;
  for (Axis axis : llvm::ArrayRef(order).drop_front(depth))
    if (threadsOf(axis) > 1)
      shared |= AxisSet::of(axis);
  return shared;
}

bool LoopSchedule::threadsMeetIn(unsigned depth) const {
  if (!(getSharedAxes(depth) & graph.serial).empty())
    return true;
  return llvm::any_of(graph.getLevels(), [&](AxisSet level) {
    return depthOf(level) > depth && !getSharedAxes(depthOf(level)).empty();
  });
}

int64_t LoopSchedule::stepsOf(Axis axis) const {
  int64_t size = graph.extents[axis];
  for (const Tile &tile : grid)
    if (tile.axis == axis)
      size = tile.size;
  return divideCeil(graph.valueOf(size), strideOf(axis));
}

int64_t LoopSchedule::mostStepsOf(Axis axis) const {
  int64_t size = !graph.varies(axis)        ? graph.extents[axis]
                 : shortAxes.contains(axis) ? MaxShortExtent
                                            : 1 << 24;
  for (const Tile &tile : grid)
    if (tile.axis == axis && !isParameter(tile.size))
      size = tile.size;
  return divideCeil(size, strideOf(axis));
}

llvm::ArrayRef<NodeId> LoopSchedule::getInputs(Sink sink) const {
  if (sink.kind == Sink::Stash)
    return stashes[sink.id].node;
  if (sink.kind == Sink::Store)
    return graph.stores[sink.id].operands;
  return graph[sink.id].operands;
}

int64_t LoopSchedule::countUnits() const {
  int64_t units = 1;
  for (const Tile &tile : grid)
    units *= divideCeil(graph.getExtent(tile.axis), graph.valueOf(tile.size));
  return units;
}

std::string LoopSchedule::print() const {
  std::string text = graph.print();
  llvm::raw_string_ostream os(text);
  os << "; order ";
  llvm::interleave(order, os, ",");
  os << " vector " << vectorAxis << 'x' << lanes
     << (alwaysMasks ? " masked" : "") << (unrollsInnermost ? " unrolled" : "")
     << " grid";
  for (const Tile &tile : grid)
    printNumber(os << " i" << tile.axis << '/', tile.size);
  if (!shortAxes.empty())
    os << " short " << shortAxes;
  for (const Stash &stash : stashes)
    printNumber(os << " stash %" << stash.node << '[' << stash.index << "] at ",
                stash.byteOffset);
  for (const Tile &shared : threads)
    os << " threads i" << shared.axis << 'x' << shared.size;
  return text;
}

void latten::forEachAccess(
    const LoopGraph &graph, Axis axis,
    llvm::function_ref<void(AxisSet, std::optional<int64_t>, bool)> visit) {
  auto strideOf = [&](const IndexExpr &index, llvm::ArrayRef<NodeId> indirect) {
    return !indirect.empty() && graph[indirect[0]].axes.contains(axis)
               ? std::nullopt
               : index.stride(axis);
  };
  for (const LoopNode &node : graph.getNodes())
    if (node.kind == LoopNode::Load)
      visit(node.axes, strideOf(node.index, node.operands), /*isStore=*/false);
  for (const LoopStore &store : graph.stores)
    visit(store.axes,
          strideOf(store.index, llvm::ArrayRef(store.operands).drop_front()),
          /*isStore=*/true);
}

/// The levels decide what they can. Within one, long strides go outside.
void latten::chooseOrder(LoopSchedule &schedule) {
  const LoopGraph &graph = schedule.graph;
  SmallVector<AxisSet> levels = graph.getLevels();
  auto rank = [&](Axis axis) {
    double distance = 0;
    forEachAccess(
        graph, axis, [&](AxisSet, std::optional<int64_t> stride, bool) {
          distance += static_cast<double>(std::abs(stride.value_or(1)));
        });
    int64_t enclosed = llvm::count_if(
        levels, [&](AxisSet level) { return level.contains(axis); });
    return std::tuple(-enclosed, graph.serial.contains(axis),
                      schedule.vectorAxis.contains(axis), -distance, axis);
  };
  schedule.order = graph.usedAxes().list();
  llvm::sort(schedule.order,
             [&](Axis lhs, Axis rhs) { return rank(lhs) < rank(rhs); });
}

bool latten::chooseSquares(LoopSchedule &schedule, int64_t side,
                           int64_t leastStride) {
  // The squares must fit in a level 1 cache, or a block's shared memory.
  constexpr size_t mostLoads = 4;
  constexpr int64_t leastExtent = 16;
  const LoopGraph &graph = schedule.graph;
  if (schedule.vectorAxis.empty() || getSortedLevels(graph).size() > 1 ||
      !graph.serial.empty())
    return false;
  Axis along = schedule.vectorAxis.list().front();
  for (Axis other : schedule.order) {
    if (std::min(graph.getExtent(along), graph.getExtent(other)) < leastExtent)
      continue;
    for (auto [id, node] : llvm::enumerate(graph.getNodes()))
      if (node.kind == LoopNode::Load && node.operands.empty() &&
          std::abs(node.index.stride(other).value_or(0)) == 1 &&
          std::abs(node.index.stride(along).value_or(0)) >= leastStride &&
          schedule.transposedLoads.size() < mostLoads)
        schedule.transposedLoads.push_back(id);
    if (schedule.transposedLoads.empty())
      continue;
    schedule.transposedAxis = other;
    for (Axis axis : schedule.order)
      schedule.grid.push_back(
          {axis, axis == along || axis == other ? side : 1});
    return true;
  }
  return false;
}

SmallVector<AxisSet> latten::getSortedLevels(const LoopGraph &graph) {
  SmallVector<AxisSet> levels = graph.getLevels();
  llvm::sort(levels, [](AxisSet a, AxisSet b) { return a.size() < b.size(); });
  levels.erase(llvm::unique(levels), levels.end());
  return levels;
}

int64_t Workspace::reserve(DType type, int64_t count) {
  int64_t first = bytes / sizeOf(type);
  bytes += static_cast<int64_t>(llvm::alignTo(count * sizeOf(type), 64));
  return first;
}

SmallVector<NodeId> latten::findSplittable(const LoopGraph &graph,
                                           AxisSet outer) {
  SmallVector<NodeId> reductions;
  SmallVector<bool> needsTotal;
  for (auto [id, node] : llvm::enumerate(graph.getNodes())) {
    bool needs = llvm::any_of(
        node.operands, [&](NodeId operand) { return needsTotal[operand]; });
    if (needs && (node.axes | node.reduced) != outer)
      return {};
    bool isTotal = !node.reduced.empty() && node.axes == outer;
    if (isTotal)
      reductions.push_back(id);
    needsTotal.push_back(needs || isTotal);
  }
  for (const LoopStore &store : graph.stores)
    if (store.axes != outer && needsTotal[store.operands[0]])
      return {};
  return reductions;
}

LoopGraph latten::splitReductions(LoopSchedule &schedule,
                                  llvm::ArrayRef<NodeId> reductions,
                                  AxisSet outer, Workspace &workspace) {
  LoopGraph &first = schedule.graph;
  // Digits are added from the lowest, so that no parameter is multiplied.
  struct Number {
    int64_t value = 1;
    bool varies = false;
  };
  auto addDigit = [&](IndexExpr &index, Number &weight, const IndexExpr &digit,
                      Number base) {
    index = index + digit * first.addNumber(weight.value, weight.varies);
    weight = {weight.value * base.value, weight.varies || base.varies};
  };
  IndexExpr row;
  Number numRows;
  for (Axis axis : llvm::reverse(schedule.order))
    if (outer.contains(axis))
      addDigit(row, numRows, first.variable(axis),
               {first.getExtent(axis), first.varies(axis)});
  IndexExpr stored = row;
  Number total = numRows;
  bool partsVary = false;
  for (auto [axis, size] : llvm::reverse(schedule.grid)) {
    if (outer.contains(axis))
      continue;
    Number count = {
        llvm::divideCeilSigned(first.getExtent(axis), first.valueOf(size)),
        first.varies(axis) || isParameter(size)};
    addDigit(stored, total, first.variable(axis).floorDiv(size), count);
    partsVary |= count.varies;
  }
  int64_t numParts = first.addNumber(total.value / numRows.value, partsVary);
  int64_t partStride = first.addNumber(numRows.value, numRows.varies);
  llvm::SmallDenseMap<NodeId, int64_t> starts;
  for (NodeId id : reductions)
    starts[id] = first.addNumber(workspace.reserve(first[id].type, total.value),
                                 total.varies && id != reductions.front());

  LoopGraph second = first;
  second.extents.push_back(numParts);
  Axis partAxis = second.extents.size() - 1;
  auto isOuter = [&](const LoopStore &store) { return store.axes == outer; };
  llvm::erase_if(first.stores, isOuter);
  LoopGraph finish = second.withoutNodes();
  SmallVector<NodeId> newIds =
      finish.addNodesOf(second, [&](NodeId id, LoopNode &node) {
        if (llvm::is_contained(reductions, id)) {
          first.stores.push_back(
              {workspace.argument, stored + starts[id], {id}, outer});
          node.operands = {finish.load(node.type, workspace.argument,
                                       second.variable(partAxis) * partStride +
                                           row + starts[id])};
          node.reduced = AxisSet::of(partAxis);
        }
        return std::nullopt;
      });
  for (LoopStore store : llvm::make_filter_range(second.stores, isOuter)) {
    store.operands[0] = newIds[store.operands[0]];
    finish.stores.push_back(store);
  }
  first = first.rebuild();
  return finish.rebuild();
}
