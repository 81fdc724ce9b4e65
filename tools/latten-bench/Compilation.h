//===- Compilation.h - Benchmarks of the compiler and its caches -*- C++
//-*-===//

#ifndef LATTEN_TOOLS_LATTEN_BENCH_COMPILATION_H
#define LATTEN_TOOLS_LATTEN_BENCH_COMPILATION_H

#include "Workloads.h"

#include <chrono>

namespace latten::bench {

/// Until the work that `function` queues is done.
template <typename Function>
double secondsFor(Function function) {
  synchronize();
  auto start = std::chrono::steady_clock::now();
  function();
  synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

/// Drops every plan, and with them all machine code, and turns the disk cache
/// off.
void emptyCaches();
/// Starts MLIR and LLVM, which happens once and not for each program.
void startCompiler();

/// Registers the quick benchmarks.
void registerCompilation();
/// Registers those that take many processes or programs.
void registerLongCompilation();

/// If `arguments` are those that one of them gives to a new process, does that
/// process's work.
bool runAsChild(std::span<char *const> arguments);

} // namespace latten::bench

#endif // LATTEN_TOOLS_LATTEN_BENCH_COMPILATION_H
