//===- Import.h - From a program's key to IR --------------------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_IMPORT_H
#define LATTEN_LIB_JIT_IMPORT_H

#include "latten/Trace/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

namespace latten {

/// A stored root has no program, and a repeated one has one result. This
/// records copies that give each a result of its own.
class DistinctResults {
public:
  explicit DistinctResults(llvm::ArrayRef<Node *> roots);
  llvm::ArrayRef<Node *> get() const { return results.getArrayRef(); }

private:
  llvm::SmallVector<Ref<Node>> copies;
  llvm::SetVector<Node *> results;
};

/// A module with the function `main`. The `id` of each `lazy.live` is the
/// number of its value in `key`. Each dynamic window or write adds an argument
/// for its offset. The values `varying` get `lazy.varying`.
mlir::OwningOpRef<mlir::ModuleOp>
importProgram(mlir::MLIRContext &context, const ProgramKey &key,
              llvm::ArrayRef<size_t> varying = {});

} // namespace latten

#endif // LATTEN_LIB_JIT_IMPORT_H
