//===- Export.h - Compiling ahead of time -----------------------*- C++ -*-===//
//
// Both functions write `path`, which is named libNAME.so, and NAME.h beside it.
// They throw on failure.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_JIT_EXPORT_H
#define LATTEN_JIT_EXPORT_H

#include "latten/JIT/Compiler.h"

namespace latten {

class Node;

/// Exports the only function of `module`, which it lowers in place. Passes
/// report to the context's diagnostic handlers.
void exportModule(const std::string &path, mlir::ModuleOp module,
                  const CompilerOptions &options);

/// Exports the function from the stored nodes `inputs` to `roots`. Any other
/// value that the roots start from becomes a constant.
void exportProgram(const std::string &path, llvm::ArrayRef<Node *> inputs,
                   llvm::ArrayRef<Node *> roots,
                   const CompilerOptions &options);

} // namespace latten

#endif // LATTEN_JIT_EXPORT_H
