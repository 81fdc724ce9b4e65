//===- TileSchedule.cpp - Tile and block sizes of a matrix product --------===//

#include "TileSchedule.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace latten;
using namespace latten::cpu;
using Packing = TileSchedule::Packing;

/// The most terms that a tile adds in sequence.
static constexpr int64_t MaxStretch = 1024;

static int64_t ceilDiv(int64_t count, int64_t size) {
  return llvm::divideCeilSigned(count, size);
}

int64_t TileSchedule::countRowBlocks() const {
  return ceilDiv(rows, blockTiles * tileRows);
}

int64_t TileSchedule::countColumnBlocks() const {
  return ceilDiv(columns, blockPanels * tileColumns());
}

int64_t TileSchedule::countUnits() const {
  return static_cast<int64_t>(graph.count(batch)) * countRowBlocks() *
         countColumnBlocks();
}

double TileSchedule::estimateWork() const {
  return graph.count(graph.usedAxes()) / static_cast<double>(lanes) * 1.5;
}

int64_t TileSchedule::paddedStretch() const {
  return ceilDiv(stretch, lanes) * lanes;
}

int64_t TileSchedule::paddedTileRows() const {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(tileRows));
}

int64_t TileSchedule::packedRhsSize() const {
  return rhsPacking == Packing::None
             ? 0
             : blockPanels * paddedStretch() * tileColumns();
}

int64_t TileSchedule::packedLhsSize() const {
  return lhsPacking == Packing::None
             ? 0
             : groupTiles * paddedStretch() * paddedTileRows();
}

int64_t TileSchedule::totalsSize() const {
  return tileRows * tileColumns() *
         (stretch < depth ? blockTiles * blockPanels : 1);
}

int64_t TileSchedule::scratchBytes() const {
  return (packedRhsSize() + packedLhsSize() + totalsSize()) * sizeOf(type);
}

std::string TileSchedule::print() const {
  return graph.print() +
         llvm::formatv("; tile {0}x{1}x{2} block {3}x{4} group {5} stretch {6} "
                       "packing {7},{8}",
                       tileRows, tileVectors, lanes, blockTiles, blockPanels,
                       groupTiles, stretch, static_cast<int>(lhsPacking),
                       static_cast<int>(rhsPacking))
             .str();
}

/// Cycles for one step of a tile, on a core that does two multiplications and
/// two loads in each, with a latency of four.
static double estimateStep(int64_t rows, int64_t vectors) {
  auto loads = static_cast<double>(rows + 2 * vectors);
  return std::max({static_cast<double>(rows * vectors) / 2, loads / 2, 4.0}) +
         loads / 16;
}

static void chooseTile(TileSchedule &schedule, const CPUTarget &target) {
  double best = INFINITY;
  for (int64_t vectors = 1; vectors <= 4; ++vectors) {
    // The right operand takes `vectors` registers, and the left one takes one.
    int64_t mostRows = (target.numVectorRegisters - vectors - 1) / vectors;
    for (int64_t rows = 2;
         rows <= std::min({mostRows, schedule.rows, int64_t(12)}); ++rows) {
      double cycles = estimateStep(rows, vectors) *
                      static_cast<double>(ceilDiv(schedule.rows, rows)) *
                      static_cast<double>(
                          ceilDiv(schedule.columns, vectors * schedule.lanes));
      if (cycles < best) {
        best = cycles;
        schedule.tileRows = rows;
        schedule.tileVectors = vectors;
      }
    }
  }
}

static void choosePacking(TileSchedule &schedule, const CPUTarget &target) {
  const LoopGraph &graph = schedule.graph;
  auto [row, column, depth] = *graph.product;
  NodeId lhs = graph[schedule.product].operands[0];
  NodeId rhs = graph[schedule.product].operands[1];
  auto cheapestPacking = [&, depth = depth](NodeId operand, Axis across) {
    return graph.getLargestStride(operand, across) <=
                   graph.getLargestStride(operand, depth)
               ? Packing::Across
               : Packing::AlongDepth;
  };
  /// The bytes that one stretch of `operand` reaches over.
  auto spanOf = [&, depth = depth](NodeId operand) {
    return std::min<int64_t>(graph.getLargestStride(operand, depth), 1 << 30) *
           schedule.stretch * sizeOf(schedule.type);
  };

  // Rows are read an element at a time, so any layout that stays cached will
  // do.
  bool lhsIsCached = spanOf(lhs) <= target.level1Bytes;
  schedule.lhsPacking = graph[lhs].operands.empty() && lhsIsCached
                            ? Packing::None
                            : cheapestPacking(lhs, row);

  // Packing pays once several tiles read a panel that is spread out.
  int64_t readers = ceilDiv(schedule.rows, schedule.tileRows);
  bool rhsIsCached = spanOf(rhs) <= target.level1Bytes / 2 || readers <= 1 ||
                     (readers <= 4 && spanOf(rhs) <= target.level2Bytes / 4);
  schedule.rhsPacking = graph[rhs].operands.empty() && rhsIsCached &&
                                graph.getLargestStride(rhs, column) <= 1
                            ? Packing::None
                            : cheapestPacking(rhs, column);
}

/// Larger blocks pack less, and smaller ones share more evenly among threads.
static void chooseBlock(TileSchedule &schedule, const CPUTarget &target,
                        int64_t numThreads) {
  int64_t tiles = ceilDiv(schedule.rows, schedule.tileRows);
  int64_t panels = ceilDiv(schedule.columns, schedule.tileColumns());
  int64_t panelBytes = schedule.tileColumns() * sizeOf(schedule.type);
  int64_t mostPanels = std::clamp<int64_t>(
      target.level2Bytes / 2 / (panelBytes * schedule.stretch), 1, panels);
  double step = estimateStep(schedule.tileRows, schedule.tileVectors);
  // Cycles per step to bring in a panel, or a tile's rows, from a far cache.
  double panelCost = static_cast<double>(schedule.tileVectors) *
                     (schedule.rhsPacking == Packing::AlongDepth ? 8 : 5);
  double tileCost = schedule.lhsPacking == Packing::None ? 1 : 4;

  double best = INFINITY;
  for (int64_t across = mostPanels; across >= 1; --across) {
    int64_t mostTiles = tiles;
    if (schedule.stretch < schedule.depth)
      mostTiles = std::clamp<int64_t>(
          target.level2Bytes / 4 / (across * panelBytes * schedule.tileRows), 1,
          tiles);
    int64_t fewest = ceilDiv(tiles, mostTiles);
    for (int64_t blocks = fewest; blocks <= fewest + 4 * numThreads; ++blocks) {
      int64_t down = ceilDiv(tiles, blocks);
      int64_t units =
          static_cast<int64_t>(schedule.graph.count(schedule.batch)) *
          ceilDiv(tiles, down) * ceilDiv(panels, across);
      double unitCycles = static_cast<double>(down * across) * step +
                          static_cast<double>(across) * panelCost +
                          static_cast<double>(down) * tileCost;
      // Threads run at uneven speeds, so one is likely to wait for a last unit.
      double rounds = static_cast<double>(ceilDiv(units, numThreads)) +
                      (numThreads > 1 ? 0.125 : 0);
      if (rounds * unitCycles < best) {
        best = rounds * unitCycles;
        schedule.blockTiles = down;
        schedule.blockPanels = across;
      }
    }
  }
  int64_t tileBytes =
      schedule.paddedTileRows() * schedule.stretch * sizeOf(schedule.type);
  schedule.groupTiles =
      schedule.lhsPacking == Packing::Across
          ? std::clamp<int64_t>(target.level2Bytes / 4 / tileBytes, 1,
                                std::min<int64_t>(schedule.blockTiles, 16))
          : 1;
}

TileSchedule cpu::scheduleTiles(const LoopGraph &graph, const CPUTarget &target,
                                int numThreads) {
  TileSchedule schedule{graph};
  schedule.product = graph.findProduct();
  auto [row, column, depth] = *graph.product;
  schedule.type = graph[schedule.product].type;
  schedule.batch =
      graph[schedule.product].axes - AxisSet::of(row) - AxisSet::of(column);
  schedule.rows = graph.extents[row];
  schedule.columns = graph.extents[column];
  schedule.depth = graph.extents[depth];
  // Packing transposes squares of registers, which must stay few.
  schedule.lanes =
      std::min<int64_t>(target.vectorBytes / sizeOf(schedule.type), 16);
  int64_t even = ceilDiv(schedule.depth, ceilDiv(schedule.depth, MaxStretch));
  schedule.stretch =
      std::min(schedule.depth, ceilDiv(even, schedule.lanes) * schedule.lanes);
  chooseTile(schedule, target);
  choosePacking(schedule, target);
  chooseBlock(schedule, target, numThreads);
  return schedule;
}
