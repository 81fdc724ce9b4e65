//===- Session.h - From keys to plans ---------------------------*- C++ -*-===//

#ifndef LATTEN_JIT_SESSION_H
#define LATTEN_JIT_SESSION_H

#include "latten/JIT/Compiler.h"

namespace latten {

class ProgramKey;

/// Keeps an MLIR context and a compiler from one program to the next. One
/// thread uses it at a time.
class Session {
public:
  explicit Session(CompilerOptions options);
  ~Session();

  /// Throws if the compiler or the driver fails.
  Plan compile(const ProgramKey &key);

private:
  struct Context;

  CompilerOptions options;
  std::unique_ptr<Context> context;
};

} // namespace latten

#endif // LATTEN_JIT_SESSION_H
