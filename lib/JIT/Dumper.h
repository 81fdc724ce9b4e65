//===- Dumper.h - A file of IR for each stage -------------------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_DUMPER_H
#define LATTEN_LIB_JIT_DUMPER_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace mlir {
class PassManager;
} // namespace mlir

namespace latten {

/// Writes a module before the first pass, and after each.
class Dumper {
public:
  explicit Dumper(std::string directory) : directory(std::move(directory)) {}

  /// `passes` must not outlive this.
  void watch(mlir::PassManager &passes);
  void start(mlir::ModuleOp next);
  void write(const llvm::Twine &name,
             llvm::function_ref<void(llvm::raw_ostream &)> print);
  /// The first failure since `start`.
  llvm::Error finish() const;

private:
  class Watcher;
  void writeModule(llvm::StringRef name);

  std::string directory;
  mlir::ModuleOp module;
  int program = 0, stage = 0;
  std::error_code problem;
};

} // namespace latten

#endif // LATTEN_LIB_JIT_DUMPER_H
