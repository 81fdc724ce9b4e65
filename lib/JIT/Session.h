//===- Session.h - From keys to plans ---------------------------*- C++ -*-===//

#ifndef LATTEN_JIT_SESSION_H
#define LATTEN_JIT_SESSION_H

#include "CompileLog.h"
#include "SizeHistory.h"
#include "latten/JIT/Compiler.h"

namespace latten {

/// Keeps an MLIR context, a compiler, and what earlier programs were like. One
/// thread uses it at a time.
class Session {
public:
  explicit Session(CompilerOptions options);
  ~Session();

  /// Throws if the compiler or the driver fails. Code is for all the sizes that
  /// such programs have had, unless this one `isHot`.
  Plan compile(const ProgramKey &key, bool isHot = false);
  /// Rough instructions of the last plan that would change if it were hot.
  double getWorkToSpecialize() const { return history->getWorkToSpecialize(); }

private:
  struct Context;

  void findHistory(const ProgramKey::Contents &program);
  Plan runCompiler(const ProgramKey &key, llvm::ArrayRef<size_t> varying);

  CompilerOptions options;
  CompileLog log;
  /// By `hashFamily`.
  std::unordered_map<size_t, SizeHistory> histories;
  size_t numHistoryValues = 0;
  SizeHistory *history = nullptr;
  std::unique_ptr<Context> context;
};

} // namespace latten

#endif // LATTEN_JIT_SESSION_H
