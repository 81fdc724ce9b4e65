//===- CompilerFailureTest.cpp - Faults inside the compiler ---------------===//

#include "Harness/Process.h"
#include "JIT/MachineCode.h"
#include "JIT/Session.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

using namespace latten;

namespace {

/// The error for a program whose pipeline lacks a pass that it needs.
std::string provokeFailure() {
  ProgramKey key;
  key.start(/*numInputs=*/1, /*numValues=*/2);
  key.addValue({OpKind::Constant, DType::Float32, {}, {8}});
  key.addValue({OpKind::Exp, DType::Float32, {0}, {}});
  key.addResult(1);
  CompilerOptions options;
  options.pipeline.skippedPasses = {"lazy-plan-memory"};
  try {
    Session(options).compile(key);
  } catch (const Error &error) {
    EXPECT_EQ(error.kind(), Error::Kind::Internal);
    return error.what();
  }
  return "";
}

TEST(CompilerFailureTest, APassLeavesIRThatRepeatsIt) {
  test::ScratchFolder folder;
  setenv("TMPDIR", folder.path.c_str(), 1);
  std::string message = provokeFailure();
  unsetenv("TMPDIR");
  EXPECT_NE(message.find("has no memory"), std::string::npos) << message;
  auto [_, path] = llvm::StringRef(message).split("--run-reproducer ");
  ASSERT_TRUE(path.starts_with(folder.path)) << message;

  EXPECT_NE(test::runTool({"/bin/sh", "-c", "\"$0\" --run-reproducer $1 2>$2",
                           LATTEN_OPT, path.str(), folder / "errors"}),
            0);
  EXPECT_EQ(folder.count("errors", "has no memory"), 1);
}

TEST(CompilerFailureTest, TheCauseIsNamedIfTheIRCannotBeSaved) {
  setenv("TMPDIR", "/dev/null/folder", 1);
  std::string message = provokeFailure();
  unsetenv("TMPDIR");
  EXPECT_NE(message.find("has no memory"), std::string::npos) << message;
  EXPECT_NE(message.find("could not be saved"), std::string::npos) << message;
}

TEST(CompilerFailureTest, LLVMWorksAfterAFatalError) {
  auto backend =
      llvm::cantFail(Backend::create(llvm::cantFail(Machine::lookup("avx2"))));
  auto generate = [&](const std::string &value) {
    llvm::SMDiagnostic problem;
    backend->getContext().setDiscardValueNames(false);
    std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(
        "define i32 @f(i32 %x) { %y = " + value + " ret i32 %y }", problem,
        backend->getContext());
    backend->prepare(*module);
    auto code =
        backend->generate(std::move(module), llvm::CodeGenFileType::ObjectFile);
    return code ? *code : llvm::toString(code.takeError());
  };
  std::string object = generate("add i32 %x, 1");
  EXPECT_TRUE(object.starts_with("\177ELF"));
  std::string error = generate("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
  EXPECT_TRUE(error.starts_with("LLVM failed: Cannot select")) << error;
  EXPECT_EQ(generate("add i32 %x, 1"), object);
}

} // namespace
