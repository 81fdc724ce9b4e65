//===- Engine.h - Running recorded nodes ------------------------*- C++ -*-===//

#ifndef LATTEN_JIT_ENGINE_H
#define LATTEN_JIT_ENGINE_H

#include "latten/JIT/Compiler.h"
#include "latten/Trace/Program.h"

#include <mutex>

namespace latten {

class OffsetHistory;
class PlanCache;
class Session;

/// Runs programs under one set of options, compiling each structure once. Any
/// number of threads can use it.
class Engine {
public:
  /// Throws if an option is invalid, or the host cannot run the code.
  explicit Engine(CompilerOptions options);
  ~Engine();

  int getNumThreads() const { return options.pipeline.numThreads; }

  /// Stores `roots`, which the caller holds, and runs the collectives that are
  /// owed on this device next. If it throws, no node has changed.
  llvm::SmallVector<NewFault, 0> evaluate(llvm::ArrayRef<Node *> roots);

  struct Run {
    std::shared_ptr<const Plan> plan;
    Plan::Outcome outcome;
  };
  /// Compiles the program if it is new. The caller has a `Program` or a
  /// `RunScope`.
  Run run(const ProgramKey &key, llvm::ArrayRef<Memory> inputs,
          Plan::SpoilTest isSpoiled = nullptr);

private:
  std::shared_ptr<const Plan> find(const ProgramKey &key);
  std::shared_ptr<const Plan> compile(const ProgramKey &key, bool isHot);

  CompilerOptions options;
  std::unique_ptr<PlanCache> plans;
  std::unique_ptr<OffsetHistory> offsets;
  std::mutex compileMutex;
  std::unique_ptr<Session> session;
};

/// The text of a module whose function `main` computes `roots` from the stored
/// values and scalars behind them, which are its arguments in order of first
/// use.
std::string printProgram(llvm::ArrayRef<Node *> roots);

} // namespace latten

#endif // LATTEN_JIT_ENGINE_H
