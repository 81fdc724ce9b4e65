//===- Loops.h - Loop kernels on a GPU --------------------------*- C++ -*-===//
//
// A unit is a block. Its threads share the axis along which memory is
// consecutive, so that their accesses coalesce, and at most one other. Sums are
// combined in a fixed order and never by atomics, so every run gives the same
// bits.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_GPU_LOOPS_H
#define LATTEN_LIB_CODEGEN_GPU_LOOPS_H

#include "Block.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

namespace latten::gpu {

/// The side of the squares that a transpose passes through shared memory.
inline constexpr int64_t SquareSide = WarpSize;

/// A reduction that several blocks must share takes a second stage.
llvm::SmallVector<LoopSchedule, 1> scheduleLoops(const LoopGraph &graph,
                                                 Workspace &workspace);

int64_t countThreads(const LoopSchedule &schedule);

void emitLoops(Block &block, const LoopSchedule &schedule);

} // namespace latten::gpu

#endif // LATTEN_LIB_CODEGEN_GPU_LOOPS_H
