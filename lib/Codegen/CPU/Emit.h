//===- Emit.h - The code of a schedule --------------------------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_CPU_EMIT_H
#define LATTEN_LIB_CODEGEN_CPU_EMIT_H

#include "LoopSchedule.h"
#include "NodeEmitter.h"
#include "TileSchedule.h"

namespace latten::cpu {

// These emit the body of a generated function.
void emitLoops(CodeBuilder &builder, const LoopSchedule &schedule,
               const KernelParameters &parameters);
void emitTiles(CodeBuilder &builder, const TileSchedule &schedule,
               const KernelParameters &parameters);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_EMIT_H
