//===- Dumper.cpp - A file of IR for each stage ---------------------------===//

#include "Dumper.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <atomic>

using namespace mlir;
using namespace latten;

class Dumper::Watcher : public PassInstrumentation {
public:
  explicit Watcher(Dumper &dumper) : dumper(dumper) {}
  void runAfterPass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      dumper.writeModule(pass->getArgument());
  }

private:
  Dumper &dumper;
};

void Dumper::watch(PassManager &passes) {
  passes.addInstrumentation(std::make_unique<Watcher>(*this));
}

void Dumper::start(ModuleOp next) {
  static std::atomic<int> numPrograms = 0;
  module = next;
  program = numPrograms++;
  stage = 0;
  problem = llvm::sys::fs::create_directories(directory);
  writeModule("input");
}

void Dumper::write(const Twine &name, function_ref<void(raw_ostream &)> print) {
  if (problem)
    return;
  llvm::raw_fd_ostream file(llvm::formatv("{0}/{1}-{2:d4}-{3:d2}-{4}",
                                          directory,
                                          llvm::sys::Process::getProcessId(),
                                          program, stage++, name.str())
                                .str(),
                            problem);
  if (problem)
    return;
  print(file);
  file.close();
  problem = file.error();
  file.clear_error();
}

llvm::Error Dumper::finish() const {
  return problem ? llvm::createFileError(directory, problem)
                 : llvm::Error::success();
}

void Dumper::writeModule(StringRef name) {
  write(name + ".mlir", [&](raw_ostream &file) { module.print(file); });
}
