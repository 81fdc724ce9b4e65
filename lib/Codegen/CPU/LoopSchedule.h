//===- LoopSchedule.h - How a loop graph runs on a CPU ----------*- C++ -*-===//
//
// One schedule serves pointwise kernels, reductions, scans, gathers and
// scatters. It depends on shapes and the instruction set, never on the number
// of threads.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_CPU_LOOPSCHEDULE_H
#define LATTEN_LIB_CODEGEN_CPU_LOOPSCHEDULE_H

#include "latten/Codegen/CPU/Target.h"
#include "latten/Conversion/LoopGraph.h"

#include "llvm/ADT/DenseMap.h"

namespace latten::cpu {

/// Up to this stride, whole vectors are loaded and shuffled, not gathered.
inline constexpr int64_t MaxShuffledStride = 16;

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
  int64_t byteOffset;
  IndexExpr index;
};

struct LoopSchedule {
  struct Tile {
    Axis axis;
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
  /// A unit is one tile of each of these axes. The last changes fastest.
  llvm::SmallVector<Tile> grid;
  /// Rough instructions for all units.
  double work = 0;

  LoopBody body;
  llvm::SmallVector<Stash, 0> stashes;
  int64_t scratchBytes = 0;

  /// How many loops are open where a value over `axes` can first be computed.
  unsigned depthOf(AxisSet axes) const;
  /// The steps that the loop over `axis` takes within one unit.
  int64_t stepsOf(Axis axis) const;
  int64_t countUnits() const;
  std::string print() const;
};

/// Schedules `graph`. A reduction that threads must share takes a second stage,
/// which reads partial results from argument `workspace`; `workspaceBytes`
/// grows by their size.
llvm::SmallVector<LoopSchedule, 1> scheduleLoops(const LoopGraph &graph,
                                                 const CPUTarget &target,
                                                 unsigned workspace,
                                                 int64_t &workspaceBytes);

/// Fills in the body, stashes and scratch size of `schedule`.
void planPasses(LoopSchedule &schedule);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_LOOPSCHEDULE_H
