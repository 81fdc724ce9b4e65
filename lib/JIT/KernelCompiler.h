//===- KernelCompiler.h - From functions to machine code --------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_KERNELCOMPILER_H
#define LATTEN_LIB_JIT_KERNELCOMPILER_H

#include "MachineCode.h"

#include "latten/JIT/Compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/PassManager.h"

#include <mutex>

namespace latten {

class Dumper;

/// The module that holds the functions of `module`: itself, or for lowered GPU
/// code one within it.
mlir::Operation *getCodeModule(mlir::ModuleOp module);

/// Takes generated functions through the `llvm` dialect and LLVM. A program
/// whose kernels are all cached needs none of this.
class KernelCompiler {
public:
  /// `dumper`, if any, sees the passes.
  KernelCompiler(mlir::MLIRContext &context, Machine target,
                 const CompilerOptions &options, Dumper *dumper);

  /// Brings all functions of `module` to the `llvm` dialect.
  llvm::Error lower(mlir::ModuleOp module);
  /// All functions of a lowered module, as one file.
  llvm::Expected<std::string> emit(mlir::ModuleOp module,
                                   Compiler::Output output);

  /// The code of each of `kernels`, made in parallel. They may be lowered.
  llvm::Expected<std::vector<KernelCode>>
  compile(llvm::ArrayRef<mlir::FunctionOpInterface> kernels,
          const mlir::SymbolTable &symbols);

private:
  struct Job;
  Job prepareJob(mlir::FunctionOpInterface function,
                 const mlir::SymbolTable &symbols) const;
  llvm::Error runJobs(llvm::MutableArrayRef<Job> jobs);
  llvm::Error runJob(Job &job, size_t worker);
  llvm::Expected<Backend &> getBackend(size_t worker);

  Machine target;
  bool verifies;
  mlir::PassManager lowering;
  /// Only one thread at a time may use the MLIR context.
  std::mutex contextMutex;
  /// One for each thread, made on its first use.
  std::vector<std::unique_ptr<Backend>> backends;
  /// The object file of each shared routine that a kernel has called.
  llvm::StringMap<std::string> routines;
};

} // namespace latten

#endif // LATTEN_LIB_JIT_KERNELCOMPILER_H
