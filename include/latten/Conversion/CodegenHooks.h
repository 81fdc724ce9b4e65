//===- CodegenHooks.h - What a JIT tells code generation --------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_CODEGENHOOKS_H
#define LATTEN_CONVERSION_CODEGENHOOKS_H

#include "llvm/ADT/StringRef.h"

#include <functional>

namespace latten {

class LoopGraph;

/// What a JIT knows from earlier programs. Either may be null.
struct CodegenHooks {
  /// Whether the function with this key exists already, and so needs no body.
  std::function<bool(llvm::StringRef key)> isCompiled;
  /// Turns the sizes of a kernel that have been seen to vary into parameters.
  std::function<void(LoopGraph &)> generalize;
};

} // namespace latten

#endif // LATTEN_CONVERSION_CODEGENHOOKS_H
