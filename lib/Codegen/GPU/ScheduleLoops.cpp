//===- ScheduleLoops.cpp - Threads and blocks for a loop kernel -----------===//

#include "Loops.h"

using namespace latten;
using namespace latten::gpu;
using llvm::SmallVector;

/// A few blocks for each multiprocessor of a large GPU.
static constexpr int64_t EnoughBlocks = 8 * Multiprocessors;
/// The steps of a reduction that a thread takes before more threads are worth
/// combining.
static constexpr int64_t StepsPerThread = 4;

/// The most steps of a loop that are written out, and the size that this may
/// grow a body to, in the units of `getCost`.
static constexpr int64_t MaxUnrolledSteps = 8;
static constexpr int64_t MaxUnrolledCost = 600;

static int64_t powerOfTwoFor(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(count));
}

int64_t gpu::countThreads(const LoopSchedule &schedule) {
  int64_t count = 1;
  for (const LoopSchedule::Tile &shared : schedule.threads)
    count *= shared.size;
  return count;
}

/// The axis along which most memory is consecutive.
static std::optional<Axis> chooseCoalescedAxis(const LoopGraph &graph) {
  // Loads can be transposed in shared memory, so without a reduction stores
  // decide.
  double storeWeight = getSortedLevels(graph).size() == 1 ? 1e3 : 1;
  bool isScatter = graph.stores.front().mode != LoopStore::RunningSum;
  std::optional<Axis> best;
  double bestScore = -1;
  for (Axis axis : graph.usedAxes().list()) {
    if (isScatter && graph.serial.contains(axis))
      continue;
    double score = 0;
    forEachAccess(
        graph, axis,
        [&](AxisSet axes, std::optional<int64_t> stride, bool isStore) {
          if (stride.value_or(0) != 0)
            score += graph.count(axes) * (isStore ? storeWeight : 1) /
                     static_cast<double>(std::abs(*stride));
        });
    if (score >= bestScore) {
      best = axis;
      bestScore = score;
    }
  }
  return best;
}

/// Whether the graph reduces over pairs of elements that are each read many
/// times, so that arithmetic and not memory limits it.
static bool reducesPairs(const LoopGraph &graph) {
  constexpr double leastReads = 8;
  double points = graph.count(graph.usedAxes());
  bool isReused = true;
  forEachAccess(graph, 0, [&](AxisSet axes, std::optional<int64_t>, bool) {
    isReused &= leastReads * graph.count(axes) <= points;
  });
  return isReused && graph.serial.empty() && getSortedLevels(graph).size() > 1;
}

/// Unrolls the short axes of such a graph, and gives the longest axis of its
/// result if a warp along that reads the same elements in each inner step.
static std::optional<Axis> prepareForPairs(LoopGraph &graph) {
  for (Axis axis : graph.usedAxes().list()) {
    if (graph.extents[axis] > MaxShuffledStride)
      continue;
    if (LoopGraph unrolled = graph.unroll(axis);
        unrolled.getTotalCost() <= MaxUnrolledCost / 2)
      graph = std::move(unrolled);
  }
  AxisSet outer = getSortedLevels(graph).front();
  std::optional<Axis> longest;
  for (Axis axis : outer.list())
    if (graph.extents[axis] >= (longest ? graph.extents[*longest] : WarpSize))
      longest = axis;
  bool isUniform = longest.has_value();
  forEachAccess(graph, 0, [&](AxisSet axes, std::optional<int64_t>, bool) {
    isUniform &= outer.includes(axes) || !axes.contains(longest.value_or(0));
  });
  return isUniform ? longest : std::nullopt;
}

/// The most elements per thread, up to one full access, for which most of the
/// consecutive accesses are aligned.
static int64_t chooseLanes(const LoopSchedule &schedule, Axis axis) {
  const LoopGraph &graph = schedule.graph;
  struct Consecutive {
    unsigned argument;
    const IndexExpr &index;
    DType type;
  };
  SmallVector<Consecutive> accesses;
  int64_t widest = 1;
  auto add = [&](unsigned argument, const IndexExpr &index, DType type) {
    if (index.stride(axis) != 1)
      return;
    accesses.push_back({argument, index, type});
    widest = std::max(widest, sizeOf(type));
  };
  for (const LoopNode &node : graph.getNodes())
    if (node.kind == LoopNode::Load)
      add(node.payload, node.index, node.type);
  for (const LoopStore &store : graph.stores)
    add(store.argument, store.index, graph[store.operands[0]].type);

  // One thread takes a tail by itself, which it cannot where threads meet.
  bool allowsTail =
      axis == schedule.order.back() && !graph.serial.contains(axis);
  int64_t extent = graph.extents[axis];
  int64_t lanes = std::min<int64_t>(AccessBytes / widest, 8);
  for (; lanes > 1; lanes /= 2) {
    size_t aligned = llvm::count_if(accesses, [&](const Consecutive &access) {
      return graph.getAlignment(access.argument, access.index, access.type,
                                AxisSet::of(axis),
                                lanes) == lanes * sizeOf(access.type);
    });
    if (aligned > 0 && 2 * aligned >= accesses.size() &&
        (extent % lanes == 0 || (allowsTail && extent >= WarpSize * lanes)))
      break;
  }
  return lanes;
}

static void chooseThreads(LoopSchedule &schedule, Axis axis, AxisSet outer) {
  const LoopGraph &graph = schedule.graph;
  int64_t steps = llvm::divideCeilSigned(graph.extents[axis], schedule.lanes);
  int64_t most = std::min(powerOfTwoFor(steps), BlockSize);
  int64_t oneWarp = std::min(most, WarpSize);
  const Axis *place = llvm::find(schedule.order, axis);
  size_t numOuter = outer.size();

  int64_t along = most;
  std::optional<Axis> other;
  if (place != schedule.order.begin())
    other = place[-1];
  if (!outer.contains(axis)) {
    // Rows: combining threads is dear, so each takes a few steps.
    if (!graph.serial.contains(axis)) {
      bool hasManyRows = graph.count(outer) >= EnoughBlocks;
      along = std::clamp(powerOfTwoFor(steps) /
                             (hasManyRows ? MaxUnrolledSteps : StepsPerThread),
                         oneWarp, most);
    }
    if (numOuter > 0)
      other = schedule.order[numOuter - 1];
  } else if (numOuter < schedule.order.size() && graph.serial.empty() &&
             graph.count(outer) < static_cast<double>(EnoughBlocks * WarpSize *
                                                      schedule.lanes)) {
    // Columns: there are too few for a thread each.
    along = oneWarp;
    other = schedule.order[numOuter];
  }

  int64_t across =
      other ? std::min(BlockSize / along, powerOfTwoFor(graph.extents[*other]))
            : 1;
  // A shuffle needs its whole warp.
  schedule.threads.push_back({axis, std::max(along, WarpSize / across)});
  if (across > 1)
    schedule.threads.push_back({*other, across});
}

/// Gives each thread of a large pointwise kernel several steps if one moves
/// less than a full access, since memory needs many bytes in flight.
static void widenUnits(LoopSchedule &schedule) {
  const LoopGraph &graph = schedule.graph;
  LoopSchedule::Tile &tile = schedule.grid.back();
  int64_t widest = 1;
  for (const LoopStore &store : graph.stores)
    widest = std::max(widest, sizeOf(graph[store.operands[0]].type));
  for (int64_t steps = 1;
       steps < 4 && schedule.countUnits() > 2 * EnoughBlocks &&
       steps * schedule.lanes * widest < AccessBytes &&
       tile.size < graph.extents[tile.axis];
       steps *= 2)
    tile.size *= 2;
}

/// Cuts a few long running sums into parts. Gives the stages that come first,
/// which sum each part and then run through those sums.
static SmallVector<LoopSchedule, 1>
splitScan(LoopSchedule &schedule, AxisSet outer, Workspace &workspace) {
  LoopGraph &graph = schedule.graph;
  Axis axis = graph.serial.list().front();
  int64_t steps = schedule.stepsOf(axis);
  int64_t pieces = std::min(steps / 2, EnoughBlocks / schedule.countUnits());
  if (pieces < 2 * StepsPerThread || graph.find(LoopNode::Reduce))
    return {};
  int64_t size =
      llvm::divideCeilSigned(steps, pieces) * schedule.strideOf(axis);
  int64_t numParts = llvm::divideCeilSigned(graph.extents[axis], size);
  schedule.grid.push_back({axis, size});

  NodeId term = graph.stores.front().operands[0];
  DType type = getRunningType(graph[term].type);
  IndexExpr row;
  for (Axis each : outer.list())
    row = row * graph.extents[each] + graph.variable(each);
  int64_t count = static_cast<int64_t>(graph.count(outer)) * numParts;
  // The first part reads, and ignores, the element before its row.
  row = row * numParts + workspace.reserve(type, count + 1) + 1;
  IndexExpr part = graph.variable(axis).floorDiv(size);

  LoopSchedule totals = schedule;
  LoopNode sum{LoopNode::Reduce, type, OpKind::Add};
  sum.operands = {type == graph[term].type
                      ? term
                      : totals.graph.apply(OpKind::Cast, type, term)};
  sum.axes = outer;
  sum.reduced = graph.serial;
  totals.graph.serial = {};
  totals.graph.stores = {
      {workspace.argument, row + part, {totals.graph.add(sum)}, outer}};
  totals.graph = totals.graph.rebuild();
  planPasses(totals, /*maxScratchBytes=*/0);

  LoopGraph running = graph.withoutNodes();
  running.extents[axis] = numParts;
  IndexExpr place = row + running.variable(axis);
  running.stores = {{workspace.argument,
                     place,
                     {running.load(type, workspace.argument, place)},
                     outer | graph.serial,
                     LoopStore::RunningSum}};
  SmallVector<LoopSchedule, 1> stages = {totals};
  stages.append(scheduleLoops(running, workspace));

  auto constant = [&](DType of, uint64_t bits) {
    return graph.add({.kind = LoopNode::Constant, .type = of, .payload = bits});
  };
  NodeId isFirst = graph.apply(
      OpKind::Eq, DType::Bool,
      {graph.add(
           {.kind = LoopNode::Position, .type = DType::Int64, .index = part}),
       constant(DType::Int64, 0)});
  schedule.scanStart =
      graph.apply(OpKind::Select, type,
                  {isFirst, constant(type, getIdentity(OpKind::Add, type)),
                   graph.load(type, workspace.argument, row + part + -1)});
  return stages;
}

SmallVector<LoopSchedule, 1> gpu::scheduleLoops(const LoopGraph &given,
                                                Workspace &workspace) {
  LoopSchedule schedule;
  LoopGraph &graph = schedule.graph = given;
  std::optional<Axis> axis =
      reducesPairs(graph) ? prepareForPairs(graph) : std::nullopt;
  if (!axis)
    axis = chooseCoalescedAxis(graph);
  if (axis)
    schedule.vectorAxis = AxisSet::of(*axis);
  chooseOrder(schedule);
  SmallVector<AxisSet> levels = getSortedLevels(graph);
  AxisSet outer = levels.front() - graph.serial;

  if (chooseSquares(schedule, SquareSide, /*leastStride=*/2)) {
    schedule.threads = {{*axis, SquareSide},
                        {schedule.transposedAxis, BlockSize / SquareSide}};
  } else if (axis) {
    schedule.lanes = chooseLanes(schedule, *axis);
    chooseThreads(schedule, *axis, outer);
    for (Axis each : llvm::ArrayRef(schedule.order).take_front(outer.size()))
      schedule.grid.push_back({each, schedule.strideOf(each)});
    if (levels.size() == 1 && graph.serial.empty())
      widenUnits(schedule);
  }

  SmallVector<NodeId> reductions = findSplittable(graph, outer);
  size_t numOuterTiles = schedule.grid.size();
  for (int depth = outer.size();
       !reductions.empty() && depth < levels[1].size(); ++depth) {
    double below = 1;
    for (Axis deeper : llvm::ArrayRef(schedule.order).drop_front(depth))
      below *= static_cast<double>(schedule.stepsOf(deeper));
    Axis next = schedule.order[depth];
    int64_t steps = schedule.stepsOf(next);
    int64_t pieces = std::min(
        {steps, EnoughBlocks / schedule.countUnits(),
         static_cast<int64_t>(std::min(below / (2 * StepsPerThread), 1e9))});
    if (pieces >= StepsPerThread || (pieces > 1 && pieces == steps))
      schedule.grid.push_back({next, llvm::divideCeilSigned(steps, pieces) *
                                         schedule.strideOf(next)});
  }
  SmallVector<LoopSchedule, 1> stages, later;
  if (schedule.grid.size() > numOuterTiles)
    later = scheduleLoops(
        splitReductions(schedule, reductions, outer, workspace), workspace);

  if (graph.stores.front().mode == LoopStore::RunningSum)
    stages = splitScan(schedule, outer, workspace);

  if (axis && graph.serial.empty() && schedule.transposedLoads.empty()) {
    int64_t steps = schedule.stepsOf(schedule.order.back());
    schedule.unrollsInnermost = steps <= MaxUnrolledSteps &&
                                steps * graph.getTotalCost() <= MaxUnrolledCost;
  }
  // Later passes find their row in registers or the cache.
  planPasses(schedule, /*maxScratchBytes=*/0);
  stages.push_back(std::move(schedule));
  stages.append(later);
  return stages;
}
