//===- ScheduleLoops.h - Loop order, vectors and units on a CPU -*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_CPU_SCHEDULELOOPS_H
#define LATTEN_LIB_CODEGEN_CPU_SCHEDULELOOPS_H

#include "latten/Codegen/CPU/Target.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

namespace latten::cpu {

/// The side of the squares in which a transpose works. No vector is longer.
inline constexpr int64_t SquareSide = 64;

inline int64_t getSquareBytes(DType type) {
  return SquareSide * SquareSide * sizeOf(type);
}

/// A reduction that several units must share takes a second stage.
llvm::SmallVector<LoopSchedule, 1> scheduleLoops(const LoopGraph &graph,
                                                 const CPUTarget &target,
                                                 Workspace &workspace);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_SCHEDULELOOPS_H
