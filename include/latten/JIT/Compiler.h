//===- Compiler.h - From a module to a plan ---------------------*- C++ -*-===//

#ifndef LATTEN_JIT_COMPILER_H
#define LATTEN_JIT_COMPILER_H

#include "latten/Pipelines/Options.h"
#include "latten/Runtime/Plan.h"

#include "llvm/Support/Error.h"

namespace mlir {
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace latten {

struct CompilerOptions {
  PipelineOptions pipeline;
  /// Runs the verifier after every pass, and puts the LLVM IR in PTX as
  /// comments.
  bool verify = false;
  /// If not empty, gets a file of IR for each stage of each compilation.
  std::string dumpDirectory;
  /// The GPU to load code on, if the target is one.
  Device device;
  bool allowTF32 = false;
  /// See `Options::cacheDirectory`.
  std::string cacheDirectory = "off";
  bool logCompiles = false;
};

/// Runs `--lazy-to-cpu` or `--lazy-to-gpu`, and LLVM, on modules of one
/// context, on one thread at a time. Only loading code on a GPU throws. Passes
/// report to the context's diagnostic handlers.
class Compiler {
public:
  static llvm::Expected<std::unique_ptr<Compiler>>
  create(mlir::MLIRContext &context, const CompilerOptions &options);
  virtual ~Compiler();

  /// Lowers `module` in place, and loads the function or plan `entry`; without
  /// a name, the only one there is, or else `main`. Functions that a loaded
  /// plan still has are not compiled again, whichever compiler made them.
  virtual llvm::Expected<Plan> compile(mlir::ModuleOp module,
                                       llvm::StringRef entry = "") = 0;

  enum class Output : uint8_t { LLVM, Assembly, Object };
  /// Lowers `module` in place and prints its functions. This works for a target
  /// that the host cannot run.
  virtual llvm::Expected<std::string> emit(mlir::ModuleOp module,
                                           Output output) = 0;
};

} // namespace latten

#endif // LATTEN_JIT_COMPILER_H
