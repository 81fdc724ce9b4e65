//===- TileSchedule.cpp - Tiles, packing and blocks of a product ----------===//

#include "TileSchedule.h"

#include "llvm/Support/raw_ostream.h"

#include <cmath>

using namespace latten;
using namespace latten::cpu;
using Packing = TileSchedule::Packing;

/// The most terms that a tile adds in sequence.
static constexpr int64_t MaxStretch = 1024;

static int64_t ceilDiv(int64_t count, int64_t size) {
  return llvm::divideCeilSigned(count, size);
}

std::string TileSchedule::print() const {
  std::string text = graph.print();
  llvm::raw_string_ostream os(text);
  os << "; tile " << tile.rows << 'x' << tile.vectors << 'x' << tile.lanes
     << " packing " << static_cast<int>(lhsPacking) << ','
     << static_cast<int>(rhsPacking) << (prefetchesRhs ? " prefetching" : "")
     << " blocks";
  for (int64_t number : {blockTiles, blockPanels, groupTiles, stretch,
                         paddedStretch, lhsStart, totalsStart, totalsStride})
    printNumber(os << ' ', number);
  return text;
}

/// Cuts the inner axis evenly, into whole vectors.
static int64_t chooseStretch(const TileSchedule &schedule, int64_t depth) {
  int64_t lanes = schedule.tile.lanes;
  int64_t even = ceilDiv(depth, ceilDiv(depth, MaxStretch));
  return std::min(depth, ceilDiv(even, lanes) * lanes);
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
           chooseStretch(schedule, graph.getTypicalExtent(depth)) *
           sizeOf(schedule.tile.type);
  };

  // Rows are read an element at a time, so any layout that stays cached will
  // do.
  bool lhsIsCached = spanOf(lhs) <= target.level1Bytes;
  schedule.lhsPacking = graph[lhs].operands.empty() && lhsIsCached
                            ? Packing::None
                            : cheapestPacking(lhs, row);
  if (const LoopNode &node = graph[lhs];
      node.operands.empty() && node.kind == LoopNode::Load &&
      !node.index.stride(depth) && node.index.separate(depth))
    schedule.lhsPacking = Packing::Offsets;

  // Packing pays once several tiles read a panel that is spread out.
  int64_t readers = ceilDiv(graph.getTypicalExtent(row), schedule.tile.rows);
  bool rhsIsCached = spanOf(rhs) <= target.level1Bytes / 2 || readers <= 1 ||
                     (readers <= 4 && spanOf(rhs) <= target.level2Bytes / 4);
  schedule.rhsPacking = graph[rhs].operands.empty() && rhsIsCached &&
                                graph.getLargestStride(rhs, column) <= 1
                            ? Packing::None
                            : cheapestPacking(rhs, column);
  int64_t rhsBytes = graph.getTypicalExtent(column) *
                     graph.getTypicalExtent(depth) * sizeOf(schedule.tile.type);
  schedule.prefetchesRhs = schedule.rhsPacking != Packing::None &&
                           schedule.lhsPacking != Packing::Across &&
                           rhsBytes > target.level2Bytes && readers >= 4 &&
                           (graph.varies(row) || readers <= 64);
}

/// Larger blocks pack less, and smaller ones share more evenly among threads.
static void chooseBlock(TileSchedule &schedule, const CPUTarget &target,
                        int64_t numThreads) {
  const LoopGraph &graph = schedule.graph;
  const RegisterTile &tile = schedule.tile;
  auto [row, column, depth] = *graph.product;
  int64_t tiles = ceilDiv(graph.getExtent(row), tile.rows);
  int64_t panels = ceilDiv(graph.getExtent(column), tile.columns());
  int64_t panelBytes = tile.columns() * sizeOf(tile.type);
  // A group of tiles reads each panel in turn, so those need not all be cached.
  bool hasGroups = schedule.lhsPacking == Packing::Across;
  int64_t rhsBytes =
      hasGroups ? 2 * target.level2Bytes
                : target.level2Bytes / (schedule.prefetchesRhs ? 4 : 2);
  int64_t mostPanels = std::clamp<int64_t>(
      rhsBytes / (panelBytes * schedule.stretch), 1, panels);
  double step = tile.estimateStep();
  // Cycles per step to bring in a panel, or a tile's rows, from a far cache.
  double panelCost = static_cast<double>(tile.vectors) *
                     (schedule.rhsPacking == Packing::AlongDepth ? 8 : 5);
  double tileCost = hasGroups ? 10 : schedule.copiesLhs() ? 4 : 1;

  double best = INFINITY;
  for (int64_t across = mostPanels; across >= 1; --across) {
    int64_t mostTiles = tiles;
    if (schedule.stretch < graph.getExtent(depth))
      mostTiles = std::clamp<int64_t>(
          target.level2Bytes / 4 / (across * panelBytes * tile.rows), 1, tiles);
    int64_t fewest = ceilDiv(tiles, mostTiles);
    for (int64_t blocks = fewest; blocks <= fewest + 4 * numThreads; ++blocks) {
      int64_t down = ceilDiv(tiles, blocks);
      int64_t units = static_cast<int64_t>(graph.count(schedule.batch)) *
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
        schedule.units = units;
      }
    }
  }

  int64_t tileBytes =
      schedule.paddedTileRows() * schedule.stretch * sizeOf(tile.type);
  schedule.groupTiles =
      hasGroups
          ? std::clamp<int64_t>(target.level2Bytes / 4 / tileBytes, 1,
                                std::min<int64_t>(schedule.blockTiles, 16))
          : 1;
}

static void placeScratch(TileSchedule &schedule) {
  const RegisterTile &tile = schedule.tile;
  bool keepsTotals = schedule.stretch <
                     schedule.graph.getExtent(schedule.graph.product->depth);
  schedule.paddedStretch = ceilDiv(schedule.stretch, tile.lanes) * tile.lanes;
  schedule.lhsStart =
      schedule.rhsPacking == Packing::None
          ? 0
          : schedule.blockPanels * schedule.paddedStretch * tile.columns();
  schedule.totalsStart = schedule.lhsStart;
  if (schedule.lhsPacking == Packing::Offsets)
    schedule.totalsStart +=
        schedule.paddedStretch * sizeOf(DType::Int64) / sizeOf(tile.type);
  else if (schedule.copiesLhs())
    schedule.totalsStart += schedule.groupTiles * schedule.paddedStretch *
                            schedule.paddedTileRows();
  schedule.totalsStride = keepsTotals ? tile.size() : 0;
  int64_t numTotals =
      keepsTotals ? schedule.blockTiles * schedule.blockPanels : 1;
  schedule.scratchBytes =
      (schedule.totalsStart + numTotals * tile.size()) * sizeOf(tile.type);
}

/// Makes parameters of the numbers that follow from an extent that varies.
static void generalizeBlocks(TileSchedule &schedule) {
  LoopGraph &graph = schedule.graph;
  if (graph.getVaryingAxes().empty())
    return;
  for (int64_t *number : {&schedule.blockTiles, &schedule.blockPanels,
                          &schedule.lhsStart, &schedule.totalsStart})
    *number = graph.addNumber(*number);
  schedule.groupTiles = graph.addNumber(schedule.groupTiles,
                                        schedule.lhsPacking == Packing::Across);
  for (int64_t *number :
       {&schedule.stretch, &schedule.paddedStretch, &schedule.totalsStride})
    *number = graph.addNumber(*number, graph.varies(graph.product->depth));
}

TileSchedule cpu::scheduleTiles(const LoopGraph &graph, const CPUTarget &target,
                                int numThreads) {
  TileSchedule schedule{graph, graph.findProduct()};
  const LoopNode &product = graph[schedule.product];
  auto [row, column, depth] = *graph.product;
  schedule.batch = product.axes - AxisSet::of(row) - AxisSet::of(column);
  schedule.tile =
      RegisterTile::choose(product.type, graph.getTypicalExtent(row),
                           graph.getTypicalExtent(column), target);
  schedule.work = graph.count(graph.usedAxes()) /
                  static_cast<double>(schedule.tile.lanes) * 1.5;

  schedule.stretch = chooseStretch(schedule, graph.getExtent(depth));
  choosePacking(schedule, target);
  chooseBlock(schedule, target, numThreads);
  placeScratch(schedule);
  generalizeBlocks(schedule);
  return schedule;
}
