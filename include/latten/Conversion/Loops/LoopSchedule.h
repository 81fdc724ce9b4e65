//===- LoopSchedule.h - How a loop graph runs -------------------*- C++ -*-===//
//
// One schedule serves pointwise kernels, reductions, scans, gathers and
// scatters. It depends on shapes and the instruction set, never on how many
// units run at once.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_LOOPS_LOOPSCHEDULE_H
#define LATTEN_CONVERSION_LOOPS_LOOPSCHEDULE_H

#include "latten/Conversion/LoopGraph.h"

#include "llvm/ADT/DenseMap.h"

namespace latten {

/// Up to this stride, whole vectors are loaded and shuffled, not gathered.
inline constexpr int64_t MaxShuffledStride = 16;

/// The most that the extent of one of `LoopSchedule::shortAxes` can be.
inline constexpr int64_t MaxShortExtent = 512;

/// The reason that a loop computes something.
struct Sink {
  enum Kind : uint8_t {
    /// Runs store `id`.
    Store,
    /// Adds a term to the reduction `id`.
    Accumulate,
    /// Keeps node `id` in scratch memory for a later pass over the same row.
    Stash
  };
  Kind kind;
  unsigned id;
};

/// What runs for each step of one loop, or for each unit.
struct LoopBody {
  struct Pass;
  /// Runs of the next loop, in order.
  std::vector<Pass> passes;
  /// These come last.
  llvm::SmallVector<Sink> sinks;
};

struct LoopBody::Pass {
  /// Values that do not change in the loop.
  llvm::SmallVector<NodeId> hoisted;
  /// Reductions that start before it and are complete after it.
  llvm::SmallVector<NodeId> reductions;
  /// Values that later passes load from scratch memory.
  llvm::SmallVector<std::pair<NodeId, unsigned>> stashed;
  LoopBody body;
};

/// A place in scratch memory. `index` is in elements.
struct Stash {
  NodeId node;
  /// May be a parameter.
  int64_t byteOffset;
  IndexExpr index;
};

struct LoopSchedule {
  struct Tile {
    Axis axis;
    /// May be a parameter.
    int64_t size;
  };

  LoopGraph graph;
  /// Outermost first.
  llvm::SmallVector<Axis, 8> order;
  AxisSet vectorAxis;
  /// May be several registers, which gives independent chains of instructions.
  int64_t lanes = 1;
  /// Whether every step is masked, so that the tail needs no copy of the body.
  bool alwaysMasks = false;
  /// Whether the few steps of the innermost loop are written out. All their
  /// loads then come first, and later passes find a row's values in registers.
  bool unrollsInnermost = false;
  /// The axes that the threads of one unit share, with their number. In a
  /// thread's number, the first changes fastest.
  llvm::SmallVector<Tile, 2> threads;
  /// A unit is one tile of each of these axes. The last changes fastest.
  llvm::SmallVector<Tile> grid;
  /// Loads that are consecutive along `transposedAxis` and not along the vector
  /// axis. Each unit is a square of the two, and first turns these around.
  llvm::SmallVector<NodeId, 0> transposedLoads;
  Axis transposedAxis = 0;
  /// If units share the serial axis of a running sum, what it has reached at
  /// the start of each.
  std::optional<NodeId> scanStart;
  /// Axes whose extents vary, but are known to be short.
  AxisSet shortAxes;
  /// Rough instructions for all units.
  double work = 0;

  LoopBody body;
  llvm::SmallVector<Stash, 0> stashes;
  int64_t scratchBytes = 0;

  /// How many loops are open where a value over `axes` can first be computed.
  unsigned depthOf(AxisSet axes) const;
  /// `lanes`, as registers count them: 0 for scalars.
  int64_t getVectorLanes() const { return lanes > 1 ? lanes : 0; }
  int64_t lanesOf(Axis axis) const {
    return vectorAxis.contains(axis) ? lanes : 1;
  }
  int64_t threadsOf(Axis axis) const;
  /// How far one step of the loop over `axis` goes.
  int64_t strideOf(Axis axis) const { return lanesOf(axis) * threadsOf(axis); }
  /// The axes that threads share, of the loops from `depth` on.
  AxisSet getSharedAxes(unsigned depth) const;
  /// Whether threads exchange values within a step of the loop at `depth`.
  bool threadsMeetIn(unsigned depth) const;
  /// The steps that the loop over `axis` takes within one unit.
  int64_t stepsOf(Axis axis) const;
  /// A bound on that, whatever the parameters are. For an axis with no bound,
  /// it is a large number.
  int64_t mostStepsOf(Axis axis) const;
  /// The nodes that `sink` reads.
  llvm::ArrayRef<NodeId> getInputs(Sink sink) const;
  int64_t countUnits() const;
  std::string print() const;
};

/// Visits each load and store: its axes, its stride along `axis` if that is
/// constant, and whether it is a store.
void forEachAccess(
    const LoopGraph &graph, Axis axis,
    llvm::function_ref<void(AxisSet, std::optional<int64_t>, bool)> visit);

/// Sets the order of `schedule`, whose vector axis is chosen.
void chooseOrder(LoopSchedule &schedule);

/// Makes the units squares of `side` elements, if the kernel is pointwise and
/// has loads to transpose whose stride along the vector axis is `leastStride`
/// or more.
bool chooseSquares(LoopSchedule &schedule, int64_t side, int64_t leastStride);

/// The distinct levels of `graph`, outermost first.
llvm::SmallVector<AxisSet> getSortedLevels(const LoopGraph &graph);

/// Memory that the stages of one kernel share, as one more argument.
struct Workspace {
  unsigned argument;
  int64_t bytes = 0;

  /// Makes room for `count` elements, and gives the index of the first.
  int64_t reserve(DType type, int64_t count);
};

/// The reductions directly inside `outer`, if no deeper loop reads one of them.
llvm::SmallVector<NodeId> findSplittable(const LoopGraph &graph, AxisSet outer);

/// Makes `schedule` store partial results of `reductions`, one for each tile of
/// its grid inside `outer`, and returns the graph that finishes them.
LoopGraph splitReductions(LoopSchedule &schedule,
                          llvm::ArrayRef<NodeId> reductions, AxisSet outer,
                          Workspace &workspace);

/// Running sums of floats are long, and every step is a result.
inline DType getRunningType(DType type) {
  return isFloat(type) ? DType::Float64 : type;
}

/// Fills in the body, stashes and scratch size of `schedule`.
void planPasses(LoopSchedule &schedule, int64_t maxScratchBytes);

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPS_LOOPSCHEDULE_H
