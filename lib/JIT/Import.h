//===- Import.h - From a program's key to IR --------------------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_IMPORT_H
#define LATTEN_LIB_JIT_IMPORT_H

#include "latten/Trace/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace latten {

/// A module with the function `main`. The `id` of each `lazy.live` is the
/// number of its value in `key`.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(mlir::MLIRContext &context,
                                                const ProgramKey &key);

} // namespace latten

#endif // LATTEN_LIB_JIT_IMPORT_H
