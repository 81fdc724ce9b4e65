//===- ToPlan.h - From kernels to functions and launches --------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_TOPLAN_H
#define LATTEN_CONVERSION_TOPLAN_H

#include "latten/Conversion/CodegenHooks.h"
#include "latten/Conversion/Loops/CodeBuilder.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"

namespace latten {

/// One launch of a kernel. See `lazy.launch`.
struct KernelStage {
  std::string function;
  int64_t units;
  double work = 0;
  int64_t scratch = 0;
  int64_t threads = 1;
  llvm::SmallVector<int64_t, 0> gemm, parameters;
};

/// The part of code generation that no target changes.
class KernelGenerator {
public:
  KernelGenerator(mlir::ModuleOp module, CodegenHooks hooks)
      : module(module), hooks(std::move(hooks)) {}
  virtual ~KernelGenerator();

  /// Replaces each program of the module, whose memory is planned, by a
  /// `lazy.plan`.
  mlir::LogicalResult run();

  /// Called once for each distinct kernel of a program.
  virtual llvm::SmallVector<KernelStage, 1> generate(const LoopGraph &graph,
                                                     Workspace &workspace) = 0;
  /// A stage that sorts rows of int64, if the target has one. Its arguments are
  /// the operand, the result and the workspace.
  virtual std::optional<KernelStage> generateSort(int64_t rows, int64_t length,
                                                  Workspace &workspace) {
    return std::nullopt;
  }
  /// The alignment of buffers, if the target's code depends on that of
  /// operands.
  virtual std::optional<int64_t> getBufferAlignment() const {
    return std::nullopt;
  }

  /// The cache of one core, if the target runs chains of kernels within it.
  virtual std::optional<int64_t> getCacheBytes() const { return std::nullopt; }
  /// Gives `graph` parameters for the sizes that vary, if the target's code can
  /// take them.
  virtual void generalize(LoopGraph &graph) {}

protected:
  /// Adds the function that `key` determines, if it is new, and gives its name.
  std::string addFunction(
      const std::string &key, mlir::TypeRange parameters,
      llvm::function_ref<void(CodeBuilder &, mlir::func::FuncOp)> emitBody);

  mlir::ModuleOp module;
  CodegenHooks hooks;

private:
  llvm::StringSet<> names;
};

} // namespace latten

#endif // LATTEN_CONVERSION_TOPLAN_H
