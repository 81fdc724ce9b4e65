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

#include "latten/Codegen/CPU/Target.h"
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
    Across
  };

  LoopGraph graph;
  NodeId product;
  DType type;
  AxisSet batch;
  int64_t rows, columns, depth;

  /// A tile is `tileRows` rows of `tileVectors` registers.
  int64_t lanes, tileRows, tileVectors;
  /// A unit is this many tiles down and across.
  int64_t blockTiles, blockPanels;
  /// The left operand is packed this many tiles at a time.
  int64_t groupTiles;
  /// The length of a stretch of the inner axis.
  int64_t stretch;
  Packing lhsPacking, rhsPacking;

  int64_t tileColumns() const { return lanes * tileVectors; }
  int64_t countRowBlocks() const;
  int64_t countColumnBlocks() const;
  int64_t countUnits() const;
  double estimateWork() const;

  // Scratch memory holds these three in order. The sizes are in elements.
  int64_t paddedStretch() const;
  /// The lanes that one step of a tile takes, if the left operand is `Across`.
  int64_t paddedTileRows() const;
  int64_t packedRhsSize() const;
  int64_t packedLhsSize() const;
  int64_t totalsSize() const;
  int64_t scratchBytes() const;

  std::string print() const;
};

TileSchedule scheduleTiles(const LoopGraph &graph, const CPUTarget &target,
                           int numThreads);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_TILESCHEDULE_H
