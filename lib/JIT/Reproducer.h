//===- Reproducer.h - IR on which the compiler has failed -------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_REPRODUCER_H
#define LATTEN_LIB_JIT_REPRODUCER_H

#include "latten/JIT/Compiler.h"

namespace latten {

/// Writes `module` and the pipeline of `options` to a new file in the temporary
/// folder, for `latten-opt --run-reproducer`, and returns its path.
llvm::Expected<std::string> writeReproducer(mlir::ModuleOp module,
                                            const CompilerOptions &options);

} // namespace latten

#endif // LATTEN_LIB_JIT_REPRODUCER_H
