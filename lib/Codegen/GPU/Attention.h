//===- Attention.h - Softmax between two products, on a GPU -----*- C++ -*-===//
//
// A block has a tile of queries. One tile shape serves the scores of a block of
// keys and the result, so a thread has the same queries in both, and rescales
// its sums where they lie.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_GPU_ATTENTION_H
#define LATTEN_LIB_CODEGEN_GPU_ATTENTION_H

#include "Tile.h"
#include "latten/Conversion/Loops/Attention.h"

namespace latten::gpu {

struct AttentionSchedule : Attention {
  explicit AttentionSchedule(const LoopGraph &graph);

  int64_t countUnits() const;
  std::string print() const { return graph.print() + "; " + tile.print(); }

  Tile tile;
};

void emitAttention(Block &block, const AttentionSchedule &schedule);

} // namespace latten::gpu

#endif // LATTEN_LIB_CODEGEN_GPU_ATTENTION_H
