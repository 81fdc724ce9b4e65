//===- SortSchedule.h - A merge sort of blocks in registers -----*- C++ -*-===//
//
// A row is copied to one of two buffers, and padded to whole blocks. A bitonic
// network sorts each block, and passes from one buffer to the other then merge
// runs of blocks, with that network's last rounds and no branch on the data.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_CPU_SORTSCHEDULE_H
#define LATTEN_LIB_CODEGEN_CPU_SORTSCHEDULE_H

#include <cstdint>

namespace latten::cpu {

/// The code serves every length.
struct SortSchedule {
  enum Parameter : uint8_t { Length, Padded, NumPasses };

  int64_t getBlockSize() const { return lanes * vectorsPerBlock; }

  int64_t lanes, vectorsPerBlock;
  /// Whether the buffers are a thread's scratch, and not a row's workspace.
  /// After them is a block that a merge may look at.
  bool usesScratch;
};

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_SORTSCHEDULE_H
