//===- PerfMap.h - Naming generated code for Linux's perf -------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_PERFMAP_H
#define LATTEN_LIB_JIT_PERFMAP_H

#include "mlir/IR/BuiltinOps.h"

namespace latten {

/// If `LATTEN_PERF=1`, lists the functions of `object`, which was made from
/// `module` and loaded with `symbol` at `address`. The list cannot say that an
/// address has been reused, so it also holds `owner` for good.
llvm::Error addToPerfMap(mlir::ModuleOp module, llvm::StringRef object,
                         llvm::StringRef symbol, uintptr_t address,
                         std::shared_ptr<const void> owner);

} // namespace latten

#endif // LATTEN_LIB_JIT_PERFMAP_H
