//===- Emit.h - The body of a generated function ----------------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_CPU_EMIT_H
#define LATTEN_LIB_CODEGEN_CPU_EMIT_H

#include "AttentionSchedule.h"
#include "SortSchedule.h"
#include "TileSchedule.h"
#include "WinogradSchedule.h"
#include "latten/Conversion/Loops/CodeBuilder.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

namespace latten::cpu {

/// The arguments of a generated function.
struct KernelParameters {
  Value addresses;
  Value firstUnit, endUnit;
  Value scratch;
};

void emitLoops(CodeBuilder &builder, const LoopSchedule &schedule,
               const KernelParameters &parameters);
void emitAttention(CodeBuilder &builder, const AttentionSchedule &schedule,
                   const KernelParameters &parameters);
void emitWinograd(CodeBuilder &builder, const WinogradSchedule &schedule,
                  const KernelParameters &parameters);
void emitTiles(CodeBuilder &builder, const TileSchedule &schedule,
               const KernelParameters &parameters);

/// Its arguments are the operand, the result, the workspace and the parameters.
void emitSort(CodeBuilder &builder, const SortSchedule &schedule,
              const KernelParameters &parameters);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_EMIT_H
