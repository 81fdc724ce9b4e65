//===- Reproducer.cpp - IR on which the compiler has failed ---------------===//

#include "Reproducer.h"

#include "latten/Pipelines/ToCPU.h"
#include "latten/Pipelines/ToGPU.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace latten;

static std::string printPipeline(const CompilerOptions &options) {
  OpPassManager passes(ModuleOp::getOperationName());
  if (options.device.isCPU())
    buildToCPUPipeline(passes, options.pipeline);
  else
    buildToGPUPipeline(passes, options.pipeline);
  std::string text;
  llvm::raw_string_ostream stream(text);
  passes.printAsTextualPipeline(stream);
  return text;
}

llvm::Expected<std::string>
latten::writeReproducer(ModuleOp module, const CompilerOptions &options) {
  int descriptor = -1;
  SmallString<64> path;
  if (std::error_code problem = llvm::sys::fs::createTemporaryFile(
          "latten-failure", "mlir", descriptor, path))
    return llvm::errorCodeToError(problem);

  // MLIR's `makeReproducer` would end the process if the disk were full.
  AsmState state(module);
  state.attachResourcePrinter(
      "mlir_reproducer", [&](Operation *, AsmResourceBuilder &builder) {
        builder.buildString("pipeline", printPipeline(options));
        builder.buildBool("verify_each", true);
      });
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  module->print(file, state);
  file.close();
  std::error_code problem = file.error();
  file.clear_error();
  if (problem)
    return llvm::createFileError(path, problem);
  return path.str().str();
}
