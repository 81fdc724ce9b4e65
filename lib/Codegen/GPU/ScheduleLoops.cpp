//===- ScheduleLoops.cpp - Threads and blocks for a loop kernel -----------===//

#include "Loops.h"

using namespace latten;
using namespace latten::gpu;
using llvm::SmallVector;

/// A few blocks for each multiprocessor of a large GPU.
static constexpr int64_t EnoughBlocks = 1024;
/// The steps of a reduction that a thread takes before more threads are worth
/// combining.
static constexpr int64_t StepsPerThread = 4;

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
    if (!graph.serial.contains(axis))
      along = std::clamp(powerOfTwoFor(steps) / StepsPerThread, oneWarp, most);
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

SmallVector<LoopSchedule, 1> gpu::scheduleLoops(const LoopGraph &graph,
                                                Workspace &workspace) {
  SmallVector<LoopSchedule, 1> stages(1);
  LoopSchedule &schedule = stages.front();
  schedule.graph = graph;
  std::optional<Axis> axis = chooseCoalescedAxis(graph);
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
  if (schedule.grid.size() > numOuterTiles)
    stages.append(scheduleLoops(
        splitReductions(schedule, reductions, outer, workspace), workspace));
  // Later passes find their row in the cache, so nothing is stashed.
  planPasses(stages.front(), /*maxScratchBytes=*/0);
  return stages;
}
