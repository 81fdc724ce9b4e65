//===- AttentionSchedule.cpp - Softmax between two products ---------------===//

#include "AttentionSchedule.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace latten;
using namespace latten::cpu;

static int64_t roundUp(int64_t count, int64_t size) {
  return llvm::divideCeilSigned(count, size) * size;
}

int64_t AttentionSchedule::getBlockSize() const {
  return roundUp(blockKeys, tile.lanes) * tile.columns();
}

std::string AttentionSchedule::print() const {
  std::string text = graph.print();
  llvm::raw_string_ostream os(text);
  os << "; tile " << tile.rows << 'x' << tile.vectors << 'x' << tile.lanes
     << " keys " << blockKeys << " scratch";
  for (int64_t number : {sumsStart, maskedStart})
    printNumber(os << ' ', number);
  return text;
}

AttentionSchedule cpu::scheduleAttention(const LoopGraph &given,
                                         const CPUTarget &target) {
  AttentionSchedule schedule{Attention(given)};
  LoopGraph &graph = schedule.graph;
  const LoopNode &attend = graph[schedule.attend];
  auto [query, column, key] = *graph.product;

  // One tile serves both products. The softmax takes a row of it as one vector,
  // and each row needs a register for its address.
  RegisterTile &tile = schedule.tile;
  auto queries = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(graph.getTypicalExtent(query)));
  tile = RegisterTile::choose(attend.type, 24, queries, target);
  tile.vectors = static_cast<int64_t>(std::bit_floor<uint64_t>(tile.vectors));
  tile.rows = std::min<int64_t>(tile.rows, 8);
  // The scores of a block take a third of the level 1 cache.
  schedule.blockKeys = roundUp(
      std::min<int64_t>(
          target.level1Bytes / 3 / (tile.columns() * sizeOf(tile.type)), 128),
      tile.rows);

  for (auto [id, isSource] :
       llvm::enumerate(schedule.findSources(schedule.getScores()))) {
    const LoopNode &node = graph[id];
    if (isSource && node.kind == LoopNode::Load && node.operands.empty() &&
        node.axes.contains(query) && node.index.stride(key) == 1 &&
        sizeOf(node.type) <= sizeOf(tile.type))
      schedule.transposedLoads.push_back(id);
  }

  int64_t depth = 0;
  bool depthVaries = false;
  if (schedule.product) {
    Axis axis = schedule.getInnerAxis();
    depth = graph.getExtent(axis);
    depthVaries = graph.varies(axis);
  }
  int64_t width = graph.getExtent(column);
  int64_t sumsStart =
      schedule.getQueriesStart() + roundUp(depth, tile.lanes) * tile.columns();
  int64_t maskedStart =
      sumsStart + roundUp(width + tile.rows, tile.lanes) * tile.columns();
  schedule.scratchBytes =
      (maskedStart + roundUp(width, tile.columns())) * sizeOf(tile.type);
  schedule.sumsStart = graph.addNumber(sumsStart, depthVaries);
  schedule.maskedStart =
      graph.addNumber(maskedStart, depthVaries || graph.varies(column));

  schedule.units =
      static_cast<int64_t>(graph.count(schedule.batch)) *
      llvm::divideCeilSigned(graph.getExtent(query), tile.columns());
  schedule.work =
      graph.count(attend.axes - AxisSet::of(column)) *
      static_cast<double>(graph.getExtent(key) * (depth + width + 20)) /
      static_cast<double>(tile.lanes) * 1.5;
  return schedule;
}
