//===- Backend.cpp - From LLVM IR to an object file -----------------------===//

#include "LoopPasses.h"
#include "LowerMasks.h"
#include "MachineCode.h"

#include "latten/Codegen/CPU/Target.h"
#include "latten/Runtime/GPU.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar.h"

#include <mutex>

using namespace latten;
using namespace llvm;

Expected<Machine> Machine::lookup(StringRef name) {
  if (StringRef number = name; number.consume_front("sm_")) {
    int capability = 0;
    if (number.getAsInteger(10, capability) || capability < GPU::MinCapability)
      return createStringError("unknown GPU '" + name +
                               "': expected sm_80 or later");
    // The code needs nothing newer, every CUDA 12 driver reads this PTX, and
    // the driver compiles it for any later GPU.
    return Machine{"nvptx64-nvidia-cuda", capability >= 90 ? "sm_90" : "sm_80",
                   "+ptx78",
                   /*isGPU=*/true, /*runsOnHost=*/false};
  }
  Expected<CPUTarget> target = CPUTarget::lookup(name);
  if (!target)
    return target.takeError();
  return Machine{target->triple, target->cpu, target->features, /*isGPU=*/false,
                 target->runsOnHost};
}

/// Whether Latten's loop passes stand in for LLVM's loop strength reduction.
/// Only on x86 have the two been compared.
static bool usesLoopPasses(const TargetMachine &machine) {
  return machine.getTargetTriple().isX86();
}

namespace {
/// A base class, so that it outlives the passes, which flush it.
struct Output {
  SmallString<0> output;
  raw_svector_ostream stream{output};
};
} // namespace

/// The passes of LLVM's code generator, and what they write.
class Backend::Pipeline : Output, legacy::PassManager {
public:
  explicit Pipeline(TargetMachine &machine) : machine(machine) {}

  bool build(CodeGenFileType type) {
    return !machine.addPassesToEmitFile(*this, stream, nullptr, type);
  }
  std::string generate(Module &module) {
    output.clear();
    run(module);
    return output.str().str();
  }

private:
  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    if (info && usesLoopPasses(machine) &&
        is_contained({"canon-freeze", "loop-reduce"}, info->getPassArgument()))
      delete pass;
    else
      PassManager::add(pass);
  }

  TargetMachine &machine;
};

namespace {
struct FatalError {
  std::string reason;
};
} // namespace

/// Whether this thread is in the code generator, and can leave it by throwing.
static constinit thread_local bool isGenerating = false;

/// If this returns, LLVM ends the process.
static void handleFatalError(void *, const char *reason, bool) {
  if (isGenerating)
    throw FatalError{reason};
  errs() << "LLVM ERROR: " << reason << '\n';
}

static void handleDiagnostic(const DiagnosticInfo *diagnostic, void *) {
  if (diagnostic->getSeverity() != DS_Error)
    return;
  std::string text;
  raw_string_ostream stream(text);
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  reportFatalInternalError(text.c_str());
}

Backend::Backend() { startContext(); }

void Backend::startContext() {
  context = std::make_unique<LLVMContext>();
  context->setDiscardValueNames(true);
  context->setDiagnosticHandlerCallBack(handleDiagnostic);
}

Backend::~Backend() = default;

Expected<std::unique_ptr<Backend>> Backend::create(const Machine &target) {
  static std::once_flag once;
  std::call_once(once, [] {
    install_fatal_error_handler(handleFatalError);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  Triple triple(target.triple);
  std::string problem;
  const Target *description = TargetRegistry::lookupTarget(triple, problem);
  if (!description)
    return createStringError(problem);
  TargetOptions options;
  // Which products are fused was decided on the graph.
  options.AllowFPOpFusion = FPOpFusion::Strict;
  std::unique_ptr<Backend> backend(new Backend);
  backend->machine.reset(description->createTargetMachine(
      triple, target.cpu, target.features, options, Reloc::PIC_,
      CodeModel::Small, CodeGenOptLevel::Default));
  return backend;
}

void Backend::prepare(Module &module) {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  // The schedule has already vectorized, unrolled and hoisted values.
  legacy::FunctionPassManager passes(&module);
  passes.add(createEarlyCSEPass());
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    if (usesLoopPasses(*machine)) {
      LoopInfo loops{DominatorTree(function)};
      hoistAddresses(function, loops);
      weighLoops(loops);
    }
    passes.run(function);
    if (!machine->getTargetTriple().isNVPTX())
      lowerMasks(function, *machine);
  }
}

Expected<std::string> Backend::generate(std::unique_ptr<Module> module,
                                        CodeGenFileType type) {
  std::unique_ptr<Pipeline> toAssembly;
  std::unique_ptr<Pipeline> &pipeline =
      type == CodeGenFileType::ObjectFile ? toObject : toAssembly;
  if (!pipeline) {
    auto built = std::make_unique<Pipeline>(*machine);
    if (!built->build(type))
      return createStringError("LLVM cannot write this kind of file");
    pipeline = std::move(built);
  }
  const void *stackTrace = SavePrettyStackState();
  SaveAndRestore mayThrow(isGenerating, true);
  try {
    return pipeline->generate(*module);
  } catch (const FatalError &error) {
    // LLVM's frames have run no destructors, so nothing that they were using
    // can be used or destroyed.
    RestorePrettyStackState(stackTrace);
    BuryPointer(std::move(module));
    BuryPointer(std::move(pipeline));
    BuryPointer(std::move(toObject));
    BuryPointer(std::move(context));
    startContext();
    return createStringError("LLVM failed: " + error.reason);
  }
}
