//===- Module.cpp - The kernels of one PTX text ---------------------------===//

#include "Module.h"
#include "Fault.h"
#include "Retarget.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

using namespace latten;
using namespace latten::sim;
namespace orc = llvm::orc;

/// The most that a kernel may declare. Beyond it, memory must be dynamic.
static constexpr size_t MaxSharedBytes = 48 << 10;

static void require(llvm::Error error) {
  if (error)
    reject(Status::InvalidPtx, toString(std::move(error)));
}

template <typename T>
static T require(llvm::Expected<T> value) {
  require(value.takeError());
  return std::forward<T>(*value);
}

/// Never destroyed, since modules can outlive static destructors.
static orc::LLJIT &getJIT() {
  static orc::LLJIT *jit = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto machine = require(orc::JITTargetMachineBuilder::detectHost());
    // Most kernels run once, on little data.
    machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
    machine.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return require(orc::LLJITBuilder()
                       .setJITTargetMachineBuilder(std::move(machine))
                       .setPlatformSetUp(orc::setUpInactivePlatform)
                       .create())
        .release();
  }();
  return *jit;
}

static std::string extractIR(llvm::StringRef ptx) {
  std::string text;
  for (llvm::StringRef line : split(ptx, '\n'))
    if (line.consume_front("//llvm "))
      text.append(line).push_back('\n');
  if (text.empty())
    reject(Status::InvalidPtx, "the PTX holds no LLVM IR: set LATTEN_VERIFY=1");
  return text;
}

struct Module::Code {
  orc::ThreadSafeModule source;
  orc::JITDylib *library = nullptr;
};

Module::Module(std::string_view ptx) : code(new Code) {
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module =
      parseAssemblyString(extractIR(ptx), problem, *context);
  if (!module)
    reject(Status::InvalidPtx, problem.getMessage().str(), " in ",
           problem.getLineContents().str());
  module->setTargetTriple(getJIT().getTargetTriple());
  module->setDataLayout(getJIT().getDataLayout());
  kernels = retarget(*module);
  for (const Kernel &kernel : kernels) {
    size_t bytes = 0;
    for (const SharedVariable &variable : kernel.shared)
      bytes += variable.size;
    if (bytes > MaxSharedBytes)
      reject(Status::InvalidPtx, kernel.name,
             " uses too much shared memory: ", bytes, " bytes");
  }
  code->source = {std::move(module), std::move(context)};
}

Module::~Module() {
  if (code->library)
    consumeError(getJIT().getExecutionSession().removeJITDylib(*code->library));
}

Kernel &Module::getKernel(std::string_view name) {
  for (Kernel &kernel : kernels)
    if (kernel.name == name)
      return kernel;
  reject(Status::NotFound, "no kernel is named ", name);
}

void Module::compile() {
  static uint64_t numLibraries = 0;
  if (code->library)
    return;
  orc::LLJIT &jit = getJIT();
  code->library = &require(jit.createJITDylib(std::to_string(numLibraries++)));
  require(jit.addIRModule(*code->library, std::move(code->source)));
  for (Kernel &kernel : kernels)
    kernel.function = require(jit.lookup(*code->library, kernel.name))
                          .toPtr<void (*)(Address)>();
}
