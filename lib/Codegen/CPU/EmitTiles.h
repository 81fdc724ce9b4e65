//===- EmitTiles.h - The code of a matrix product ---------------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_CPU_EMITTILES_H
#define LATTEN_LIB_CODEGEN_CPU_EMITTILES_H

#include "TileSchedule.h"
#include "latten/Conversion/Loops/CodeBuilder.h"

namespace latten::cpu {

/// The arguments of a generated function.
struct KernelParameters {
  Value addresses;
  Value firstUnit, endUnit;
  Value scratch;
};

void emitTiles(CodeBuilder &builder, const TileSchedule &schedule,
               const KernelParameters &parameters);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_EMITTILES_H
