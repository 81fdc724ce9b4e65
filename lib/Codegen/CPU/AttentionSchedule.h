//===- AttentionSchedule.h - Softmax between two products -------*- C++ -*-===//
//
// A unit is a block of queries, which lie along the lanes of its vectors. So
// the softmax needs no sum across lanes, and keys and values are read an
// element at a time, where they lie. Only the queries and the result are
// transposed.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_CPU_ATTENTIONSCHEDULE_H
#define LATTEN_LIB_CODEGEN_CPU_ATTENTIONSCHEDULE_H

#include "RegisterTile.h"
#include "latten/Conversion/Loops/Attention.h"

namespace latten::cpu {

struct AttentionSchedule : Attention {
  /// Its columns are the unit's queries.
  RegisterTile tile;
  int64_t blockKeys;

  /// Loads that run along the keys, and so are transposed for each block.
  llvm::SmallVector<NodeId, 1> transposedLoads;

  /// Scratch memory holds, in this order: a block of scores, a block of each
  /// transposed load, the queries, the sums, and what masked keys add to them.
  /// These two count elements, and may be parameters of the graph.
  int64_t sumsStart, maskedStart;

  int64_t units, scratchBytes;
  double work;

  int64_t countUnits() const { return units; }
  /// The elements that a block of scores, or of a transposed load, takes.
  int64_t getBlockSize() const;
  int64_t getQueriesStart() const {
    return (1 + std::ssize(transposedLoads)) * getBlockSize();
  }
  std::string print() const;
};

AttentionSchedule scheduleAttention(const LoopGraph &graph,
                                    const CPUTarget &target);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_ATTENTIONSCHEDULE_H
