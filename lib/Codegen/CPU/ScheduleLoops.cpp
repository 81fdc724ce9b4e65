//===- ScheduleLoops.cpp - Loop order, vectors and units ------------------===//

#include "ScheduleLoops.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using namespace latten::cpu;
using llvm::SmallVector;

/// Instructions per unit: enough to hide the decoding of its number.
static constexpr double UnitWork = 4096;
/// A reduction is split if it leaves fewer units than this, each of many times
/// `UnitWork`.
static constexpr int64_t EnoughUnits = 64;
/// A sum down columns takes blocks of rows if there are this many.
static constexpr int64_t MinRowsForBlocks = 256;
/// Below this much work, a faster schedule does not repay a longer compile.
static constexpr double MinTunedWork = 8192;
/// About 1 ms, of which twice the code saves a fifth.
static constexpr double MinWorkForWideFormulas = 4e6;
/// The size, in the units of `getCost`, that unrolling may grow a body to.
static constexpr int MaxUnrolledCost = 400;
static constexpr int64_t MaxScratchBytes = 4 << 20;
/// What a schedule for many sizes assumes of an extent that varies.
static constexpr int64_t TypicalShortExtent = 128, TypicalLongExtent = 1 << 16;
/// With fewer points than this, short extents are not worth a second schedule.
static constexpr double MinPointsForShortAxes = 1 << 16;
/// About 0.1 ms. Code for many sizes that wastes this much in each run
/// would soon lose more than a compile costs.
static constexpr double MaxWastedWork = 3e5;

/// The lanes of one register of the type that most of the work is done in.
static int64_t getNativeLanes(const LoopGraph &graph, Axis axis,
                              const CPUTarget &target) {
  int64_t widest = 1;
  bool hasWords = false;
  for (const LoopNode &node : graph.getNodes()) {
    if (!node.axes.contains(axis) && !node.reduced.contains(axis))
      continue;
    int64_t bytes = sizeOf(computeType(node.type));
    widest = std::max(widest, bytes);
    hasWords |= bytes == 4;
  }
  for (const LoopStore &store : graph.stores)
    widest = std::max(widest, sizeOf(graph[store.operands[0]].type));
  return std::clamp<int64_t>(target.vectorBytes / (hasWords ? 4 : widest), 2,
                             std::bit_ceil<uint64_t>(graph.getExtent(axis)));
}

static double estimateWork(const LoopSchedule &schedule) {
  const LoopGraph &graph = schedule.graph;
  SmallVector<double> runs = {1};
  for (Axis axis : schedule.order)
    runs.push_back(runs.back() * static_cast<double>(schedule.stepsOf(axis)));
  auto runsOf = [&](AxisSet axes) { return runs[schedule.depthOf(axes)]; };

  bool isPointwise = getSortedLevels(graph).size() == 1 && graph.serial.empty();
  double work = llvm::sum_of(runs);
  for (const LoopNode &node : graph.getNodes()) {
    work += getCost(node) * runsOf(node.axes | node.reduced);
    if (!(node.reduced & schedule.vectorAxis).empty())
      work += 16 * runsOf(node.axes);
  }
  for (const LoopStore &store : graph.stores) {
    bool scansLanes = store.mode == LoopStore::RunningSum &&
                      graph.serial == schedule.vectorAxis;
    work += (scansLanes ? 16 : 3) * runsOf(store.axes);
  }
  // A core runs about twice as many scalar instructions at once.
  if (schedule.vectorAxis.empty())
    return work / 2;
  for (Axis axis : schedule.vectorAxis.list()) {
    forEachAccess(
        graph, axis,
        [&](AxisSet axes, std::optional<int64_t> stride, bool isStore) {
          int64_t distance = std::abs(stride.value_or(MaxElements));
          // Stores are shuffled only if together they fill the vectors.
          bool isShuffled =
              distance <= MaxShuffledStride &&
              (!isStore || std::cmp_less_equal(distance, graph.stores.size()));
          // A pointwise kernel can transpose what it loads, but not what it
          // stores.
          if (!isStore && !isShuffled && stride && isPointwise)
            work += 8 * runsOf(axes);
          else if (distance > 1)
            work += static_cast<double>(isShuffled ? 2 * distance
                                                   : (isStore ? 6 : 4) *
                                                         schedule.lanes) *
                    runsOf(axes);
        });
  }
  return work;
}

static LoopSchedule evaluate(LoopGraph graph, AxisSet vectorAxis,
                             const CPUTarget &target) {
  LoopSchedule schedule;
  schedule.graph = std::move(graph);
  schedule.vectorAxis = vectorAxis;
  for (Axis axis : vectorAxis.list())
    schedule.lanes = getNativeLanes(schedule.graph, axis, target);
  chooseOrder(schedule);
  schedule.work = estimateWork(schedule);
  return schedule;
}

/// Unrolls the short axes for which that pays: it lets loads be hoisted, and
/// lets the steps share what they have in common.
static void unrollShortAxes(LoopSchedule &schedule, const CPUTarget &target) {
  for (Axis axis : llvm::to_vector(llvm::reverse(schedule.order))) {
    const LoopGraph &graph = schedule.graph;
    if (schedule.work < MinTunedWork ||
        graph.extents[axis] > MaxShuffledStride || !graph.canUnroll(axis) ||
        (schedule.vectorAxis | graph.serial).contains(axis) ||
        !graph.serial.empty())
      continue;
    LoopGraph unrolled = graph.unroll(axis);
    if (unrolled.getTotalCost() >
        std::max(MaxUnrolledCost, 2 * graph.getTotalCost()))
      continue;
    LoopSchedule other =
        evaluate(std::move(unrolled), schedule.vectorAxis, target);
    if (other.work < 0.85 * schedule.work)
      schedule = std::move(other);
  }
}

static LoopSchedule chooseVectorAxis(const LoopGraph &graph,
                                     const CPUTarget &target) {
  LoopSchedule best = evaluate(graph, {}, target);
  // Lanes that add to one element would overwrite each other.
  bool addsInPlace = graph.stores.front().mode == LoopStore::Add;
  for (Axis axis : graph.usedAxes().list()) {
    if (addsInPlace && graph.serial.contains(axis))
      continue;
    LoopSchedule candidate = evaluate(graph, AxisSet::of(axis), target);
    unrollShortAxes(candidate, target);
    if (candidate.work <= best.work)
      best = std::move(candidate);
  }
  return best;
}

/// Whether some access along the vector axis is not consecutive.
static bool hasStridedAccess(const LoopSchedule &schedule) {
  bool found = false;
  for (Axis axis : schedule.vectorAxis.list())
    forEachAccess(schedule.graph, axis,
                  [&](AxisSet, std::optional<int64_t> stride, bool) {
                    found |= std::abs(stride.value_or(2)) > 1;
                  });
  return found;
}

/// Takes several registers per step where that hides latency.
static void widenVectors(LoopSchedule &schedule, const CPUTarget &target) {
  if (schedule.vectorAxis.empty())
    return;
  const LoopGraph &graph = schedule.graph;
  Axis axis = schedule.vectorAxis.list().front();
  int64_t extent = graph.getExtent(axis);
  int cost = graph.getTotalCost();
  int64_t accumulators =
      llvm::count_if(graph.getNodes(), [](const LoopNode &node) {
        return !node.reduced.empty();
      });
  int64_t registers = accumulators > 0 && accumulators <= 2 && cost <= 64 &&
                              !schedule.shortAxes.contains(axis)
                          ? 4
                          : 2;
  // Two steps of a long formula overflow the scheduler of a core with narrow
  // vectors, which then waits on each chain in turn.
  if (accumulators == 0 && cost > 64 && target.vectorBytes < 64 &&
      schedule.work > MinWorkForWideFormulas)
    registers = 4;
  if (schedule.work < MinTunedWork || cost > MaxUnrolledCost / 2 ||
      graph.serial == schedule.vectorAxis || hasStridedAccess(schedule))
    registers = 1;
  // A wider step must not leave many of its lanes idle.
  auto padded = [&](int64_t factor) {
    return static_cast<double>(llvm::alignTo(extent, schedule.lanes * factor));
  };
  while (registers > 1 && (padded(registers) > 1.1 * padded(1) ||
                           schedule.lanes * registers > 128))
    registers /= 2;
  schedule.lanes *= registers;
  schedule.alwaysMasks =
      target.hasMaskRegisters &&
      (graph.varies(axis) ||
       (extent > schedule.lanes && extent % schedule.lanes != 0)) &&
      (axis != schedule.order.back() || cost > 100);
}

/// The tile of `axis` that divides a unit into pieces of about `unitWork`.
static int64_t chooseTileSize(const LoopSchedule &schedule, Axis axis,
                              double unitWork) {
  double work = schedule.work / static_cast<double>(schedule.countUnits());
  int64_t steps = schedule.stepsOf(axis);
  auto pieces = static_cast<int64_t>(std::clamp(work / unitWork, 1.0, 1e15));
  return schedule.lanesOf(axis) * llvm::divideCeilSigned(steps, pieces);
}

namespace {
/// Divides a schedule into units, in a way that can be repeated for other
/// sizes.
class GridPlanner {
public:
  explicit GridPlanner(LoopSchedule &schedule)
      : schedule(schedule), graph(schedule.graph),
        levels(getSortedLevels(graph)), outer(levels.front() - graph.serial) {}

  /// Gives the reductions that the grid splits.
  SmallVector<NodeId> choose(const CPUTarget &target, bool maySplit);
  /// Sizes the same tiles for the present extents, as parameters.
  void resize();
  AxisSet getOuterAxes() const { return outer; }

private:
  void tileLoops(unsigned first, unsigned last, double unitWork);
  bool walksColumns() const;

  LoopSchedule &schedule;
  LoopGraph &graph;
  SmallVector<AxisSet> levels;
  AxisSet outer;
  /// What the last tiles of the grid were sized for. The others are fixed.
  SmallVector<double> unitWorks;
};
} // namespace

/// Adds tiles of the loops from `first` up to `last`, until a unit is small.
void GridPlanner::tileLoops(unsigned first, unsigned last, double unitWork) {
  for (unsigned depth = first; depth < last; ++depth) {
    Axis axis = schedule.order[depth];
    int64_t size = chooseTileSize(schedule, axis, unitWork);
    if (size >= graph.getExtent(axis) &&
        (!graph.varies(axis) || schedule.shortAxes.contains(axis)))
      return;
    schedule.grid.push_back({axis, size});
    unitWorks.push_back(unitWork);
  }
}

/// Summing columns from top to bottom would take one line from each page.
bool GridPlanner::walksColumns() const {
  Axis next = schedule.order[outer.size()];
  return !(schedule.vectorAxis & outer).empty() &&
         graph.count(schedule.vectorAxis) >
             2.0 * static_cast<double>(schedule.lanes) &&
         graph.getExtent(next) >= MinRowsForBlocks &&
         schedule.work > 16 * UnitWork &&
         llvm::any_of(graph.getNodes(), [&](const LoopNode &node) {
           return node.kind == LoopNode::Load &&
                  node.axes.includes(schedule.vectorAxis | AxisSet::of(next));
         });
}

SmallVector<NodeId> GridPlanner::choose(const CPUTarget &target,
                                        bool maySplit) {
  if (chooseSquares(schedule, SquareSide, MaxShuffledStride + 1))
    return {};
  unsigned numParallel = outer.size();
  SmallVector<NodeId> reductions;
  if (maySplit)
    reductions = findSplittable(graph, outer);
  bool splitsRows = !reductions.empty() && walksColumns();
  if (splitsRows) {
    // The processor follows about 16 rows by itself. Prefetching for it pays
    // only if each step takes several lines of a row.
    bool prefetches = target.vectorBytes >= 64;
    schedule.grid = {{schedule.order[numParallel], prefetches ? 32 : 16}};
    if (prefetches)
      schedule.lookahead = schedule.grid.front();
  }
  tileLoops(0, numParallel, UnitWork);
  if (splitsRows || reductions.empty())
    return reductions;
  size_t numOuterTiles = schedule.grid.size();
  if (schedule.countUnits() < EnoughUnits)
    tileLoops(numParallel, levels[1].size(), 4 * UnitWork);
  if (schedule.grid.size() == numOuterTiles)
    reductions.clear();
  return reductions;
}

void GridPlanner::resize() {
  SmallVector<LoopSchedule::Tile> tiles(
      llvm::ArrayRef(schedule.grid).take_back(unitWorks.size()));
  schedule.grid.pop_back_n(tiles.size());
  for (auto [tile, unitWork] : llvm::zip(tiles, unitWorks)) {
    tile.size = graph.addNumber(chooseTileSize(schedule, tile.axis, unitWork));
    schedule.grid.push_back(tile);
  }
}

/// Whether the length of `axis` bears on the speed of an inner loop.
static bool isInner(const LoopGraph &graph, Axis axis) {
  bool found = false;
  forEachAccess(graph, axis, [&](AxisSet, std::optional<int64_t> stride, bool) {
    found |= std::abs(stride.value_or(0)) == 1;
  });
  return found;
}

/// Every choice but the sizes of tiles is made for typical extents, so that a
/// size that varies leads to at most two schedules: a short and a long one.
static SmallVector<LoopSchedule, 1> scheduleStages(const LoopGraph &graph,
                                                   const CPUTarget &target,
                                                   Workspace &workspace,
                                                   bool isSecondStage) {
  LoopGraph typical = graph;
  AxisSet varying = graph.getVaryingAxes() & graph.usedAxes();
  AxisSet shortAxes;
  for (Axis axis : varying.list()) {
    bool isShort = !isSecondStage && !graph.isGrowing &&
                   graph.getExtent(axis) <= MaxShortExtent &&
                   isInner(graph, axis) &&
                   graph.count(graph.usedAxes()) >= MinPointsForShortAxes;
    if (isShort)
      shortAxes |= AxisSet::of(axis);
    typical.parameters[graph.extents[axis] - FirstParameter] =
        isShort || isSecondStage ? TypicalShortExtent : TypicalLongExtent;
  }
  SmallVector<LoopSchedule, 1> stages = {chooseVectorAxis(typical, target)};
  LoopSchedule &schedule = stages.front();
  schedule.shortAxes = shortAxes;

  double work = schedule.work;
  if (!varying.empty()) {
    llvm::SaveAndRestore actual(schedule.graph.parameters, graph.parameters);
    work = estimateWork(schedule);
  }
  if (work > MaxWastedWork && !varying.empty() && !graph.isGrowing) {
    LoopGraph special = graph.specialize();
    double least = chooseVectorAxis(special, target).work;
    if (work > 2 * least && work - least > MaxWastedWork)
      return scheduleStages(special, target, workspace, isSecondStage);
  }

  widenVectors(schedule, target);
  GridPlanner grid(schedule);
  SmallVector<NodeId> reductions =
      grid.choose(target, /*maySplit=*/!isSecondStage || varying.empty());
  schedule.graph.parameters = graph.parameters;
  schedule.work = work;
  if (!varying.empty())
    grid.resize();
  SmallVector<LoopSchedule, 1> later;
  if (!reductions.empty())
    later = scheduleStages(
        splitReductions(schedule, reductions, grid.getOuterAxes(), workspace),
        target, workspace, /*isSecondStage=*/true);
  planPasses(schedule, MaxScratchBytes);
  for (NodeId id : schedule.transposedLoads)
    schedule.scratchBytes += getSquareBytes(schedule.graph[id].type);
  stages.append(later);
  return stages;
}

SmallVector<LoopSchedule, 1> cpu::scheduleLoops(const LoopGraph &graph,
                                                const CPUTarget &target,
                                                Workspace &workspace) {
  return scheduleStages(graph, target, workspace, /*isSecondStage=*/false);
}
