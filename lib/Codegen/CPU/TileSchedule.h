//===- TileSchedule.h - How a matrix product runs on a CPU ------*- C++ -*-===//
//
// A unit is a block of the result. For each stretch of the inner axis it packs
// its columns of the right operand, so that they stay in the level 2 cache, and
// sweeps tiles that fill the vector registers. The epilogue runs on each
// finished tile. Only the stretch affects the order of a sum, and it depends on
// no setting.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_CPU_TILESCHEDULE_H
#define LATTEN_LIB_CODEGEN_CPU_TILESCHEDULE_H

#include "RegisterTile.h"
#include "latten/Conversion/LoopGraph.h"

namespace latten::cpu {

struct TileSchedule {
  /// How an operand gets to the tiles.
  enum class Packing : uint8_t {
    /// It is read where it lies.
    None,
    /// It is copied in vectors along the inner axis.
    AlongDepth,
    /// It is copied in vectors along its other axis.
    Across,
    /// It is read where it lies, through a table of the offset of each step.
    /// That serves the overlapping patches of an image.
    Offsets
  };

  LoopGraph graph;
  NodeId product;
  AxisSet batch;
  RegisterTile tile;
  Packing lhsPacking, rhsPacking;
  /// Whether tiles prefetch what is packed next. With few rows, the wait for a
  /// large right operand is much of the time.
  bool prefetchesRhs = false;

  // The numbers from here to `totalsStride` may be parameters of the graph.

  /// A unit is this many tiles down and across.
  int64_t blockTiles, blockPanels;
  /// The left operand is packed this many tiles at a time.
  int64_t groupTiles;
  /// The length of a stretch of the inner axis, and the room that it takes.
  int64_t stretch, paddedStretch;
  /// Scratch memory holds the right operand, the left one, and the totals of
  /// each tile, or of one if there is only one stretch. These count elements.
  int64_t lhsStart, totalsStart, totalsStride;

  int64_t units, scratchBytes;
  double work;

  int64_t countUnits() const { return units; }
  bool copiesLhs() const {
    return lhsPacking == Packing::Across || lhsPacking == Packing::AlongDepth;
  }
  /// The lanes that one step of a tile takes, if the left operand is `Across`.
  int64_t paddedTileRows() const {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(tile.rows));
  }
  std::string print() const;
};

TileSchedule scheduleTiles(const LoopGraph &graph, const CPUTarget &target,
                           int numThreads);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_TILESCHEDULE_H
