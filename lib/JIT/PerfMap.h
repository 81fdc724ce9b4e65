//===- PerfMap.h - Naming generated code for Linux's perf -------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_PERFMAP_H
#define LATTEN_LIB_JIT_PERFMAP_H

#include "Linker.h"
#include "MachineCode.h"

namespace latten {

/// If `LATTEN_PERF=1`, lists the functions of `objects`, which hold `kernel`.
/// The list cannot say that an address has been reused, so it also holds
/// `owner` for good.
llvm::Error addToPerfMap(const LinkedObjects &objects,
                         const KernelNames &kernel,
                         std::shared_ptr<const void> owner);

} // namespace latten

#endif // LATTEN_LIB_JIT_PERFMAP_H
