//===- CPULauncher.h - Runs a plan's launches on threads --------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_CPULAUNCHER_H
#define LATTEN_RUNTIME_CPULAUNCHER_H

#include "latten/Runtime/Plan.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace latten {

class Exchanger;

/// Takes its memory before any launch runs.
void runOnCPU(const Plan &plan,
              llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
              int numThreads, Exchanger *exchanger);

} // namespace latten

#endif // LATTEN_RUNTIME_CPULAUNCHER_H
