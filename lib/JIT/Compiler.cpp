//===- Compiler.cpp - From a module to a plan -----------------------------===//

#include "latten/JIT/Compiler.h"
#include "MachineCode.h"
#include "PerfMap.h"
#include "ReadPlan.h"

#include "latten/Conversion/KernelName.h"
#include "latten/Dialect/LazyOps.h"
#include "latten/Pipelines/ToCPU.h"
#include "latten/Pipelines/ToGPU.h"
#include "latten/Runtime/Counters.h"
#include "latten/Support/Format.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

using namespace mlir;
using namespace latten;
using llvm::createStringError;
using llvm::Expected;

Compiler::~Compiler() = default;

namespace {

/// Writes the module before the first pass, and after each.
class Dumper : public PassInstrumentation {
public:
  explicit Dumper(std::string directory) : directory(std::move(directory)) {}

  void start(ModuleOp next) {
    static std::atomic<int> numPrograms = 0;
    module = next;
    program = numPrograms++;
    stage = 0;
    problem = llvm::sys::fs::create_directories(directory);
    writeModule("input");
  }
  void runAfterPass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      writeModule(pass->getArgument());
  }
  llvm::Error finish() const {
    return problem ? llvm::createFileError(directory, problem)
                   : llvm::Error::success();
  }

  void write(const Twine &name, function_ref<void(raw_ostream &)> print) {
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

private:
  void writeModule(StringRef name) {
    write(name + ".mlir", [&](raw_ostream &file) { module.print(file); });
  }

  std::string directory;
  ModuleOp module;
  int program = 0, stage = 0;
  std::error_code problem;
};

class CompilerImpl : public Compiler {
public:
  CompilerImpl(MLIRContext &context, CompilerOptions options, Machine target,
               std::unique_ptr<Backend> backend);
  Expected<Plan> compile(ModuleOp module, StringRef entry) override;
  Expected<std::string> emit(ModuleOp module, Output output) override;

private:
  std::string getFullKey(StringRef key) const {
    return format(options.device, ' ', target.cpu, ": ", key.str());
  }
  /// The module that holds the functions, once `module` is lowered.
  Operation *getCodeModule(ModuleOp module) const {
    return target.isGPU ? module.lookupSymbol("kernels") : module;
  }
  llvm::Error loadOnGPU(llvm::Module &module,
                        ArrayRef<ExportedFunction> functions);
  llvm::Error lower(ModuleOp module);
  Expected<std::unique_ptr<llvm::Module>> translate(ModuleOp module,
                                                    llvm::LLVMContext &context);
  llvm::Error load(ModuleOp module);
  Expected<Plan> linkPlan(lazy::PlanOp op, const SymbolTable &symbols) const;

  CompilerOptions options;
  Machine target;
  std::unique_ptr<Backend> backend;
  PassManager passes;
  Dumper *dumper = nullptr;
  bool reusesCode = false;
  /// Keeps the functions of the current module loaded until its plan has them.
  std::vector<std::shared_ptr<const void>> pinned;
};

} // namespace

CompilerImpl::CompilerImpl(MLIRContext &context, CompilerOptions options,
                           Machine target, std::unique_ptr<Backend> backend)
    : options(options), target(std::move(target)), backend(std::move(backend)),
      passes(&context, ModuleOp::getOperationName()) {
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  options.pipeline.hooks.isCompiled = [this](StringRef key) {
    return reusesCode &&
           pinned.emplace_back(findFunction(getFullKey(key)).owner);
  };
  if (this->target.isGPU) {
    registerGPUDialectTranslation(context);
    registerNVVMDialectTranslation(context);
    buildToGPUPipeline(passes, options.pipeline);
  } else {
    buildToCPUPipeline(passes, options.pipeline);
  }
  passes.enableVerifier(options.verify);
  if (!options.dumpDirectory.empty()) {
    auto instrumentation = std::make_unique<Dumper>(options.dumpDirectory);
    dumper = instrumentation.get();
    passes.addInstrumentation(std::move(instrumentation));
  }
}

Expected<std::unique_ptr<Compiler>>
Compiler::create(MLIRContext &context, const CompilerOptions &options) {
  Expected<Machine> target = Machine::lookup(options.pipeline.target);
  if (!target)
    return target.takeError();
  Expected<std::unique_ptr<Backend>> backend = Backend::create(*target);
  if (!backend)
    return backend.takeError();
  return std::make_unique<CompilerImpl>(context, options, *target,
                                        std::move(*backend));
}

llvm::Error CompilerImpl::lower(ModuleOp module) {
  if (dumper)
    dumper->start(module);
  if (failed(passes.run(module)))
    return createStringError("a pass failed");
  return dumper ? dumper->finish() : llvm::Error::success();
}

Expected<std::unique_ptr<llvm::Module>>
CompilerImpl::translate(ModuleOp module, llvm::LLVMContext &context) {
  // LLVM has no use for plans, so they wait outside.
  Block plans;
  for (auto plan : llvm::to_vector(module.getOps<lazy::PlanOp>()))
    plan->moveBefore(&plans, plans.end());
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(getCodeModule(module), context, "latten",
                              /*disableVerification=*/true);
  module.getBody()->getOperations().splice(module.getBody()->begin(),
                                           plans.getOperations());
  if (!translated)
    return createStringError("the module cannot be translated to LLVM IR");
  backend->prepare(*translated);
  return translated;
}

llvm::Error CompilerImpl::loadOnGPU(llvm::Module &module,
                                    ArrayRef<ExportedFunction> functions) {
  std::string text = options.verify ? llvm::formatv("{0}", module).str() : "";
  std::string ptx;
  if (llvm::Error error =
          backend->generate(module, llvm::CodeGenFileType::AssemblyFile)
              .moveInto(ptx))
    return error;
  if (dumper)
    dumper->write("kernels.ptx", [&](raw_ostream &file) { file << ptx; });
  if (options.verify)
    for (StringRef line : llvm::split(text, '\n'))
      ptx += ("//llvm " + line + "\n").str();
  pinned.push_back(loadPTX(options.device, ptx, functions));
  return dumper ? dumper->finish() : llvm::Error::success();
}

/// Compiles and loads the functions that `module` defines.
llvm::Error CompilerImpl::load(ModuleOp module) {
  SmallVector<ExportedFunction> defined;
  for (auto function :
       getCodeModule(module)->getRegion(0).getOps<LLVM::LLVMFuncOp>())
    if (auto key = function->getAttrOfType<StringAttr>(lazy::KernelKeyAttrName);
        key && !function.isExternal())
      defined.push_back({function.getName().str(), getFullKey(key)});
  if (defined.empty())
    return llvm::Error::success();

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  Expected<std::unique_ptr<llvm::Module>> translated =
      translate(module, context);
  if (!translated)
    return translated.takeError();
  counters.kernels_compiled += static_cast<int64_t>(defined.size());
  if (target.isGPU)
    return loadOnGPU(**translated, defined);
  Expected<std::string> object =
      backend->generate(**translated, llvm::CodeGenFileType::ObjectFile);
  if (!object)
    return object.takeError();
  if (llvm::Error error =
          loadObject(*object, defined).moveInto(pinned.emplace_back()))
    return error;
  auto [address, owner] = findFunction(defined[0].key);
  return addToPerfMap(module, *object, defined[0].name,
                      reinterpret_cast<uintptr_t>(address), owner);
}

Expected<Plan> CompilerImpl::linkPlan(lazy::PlanOp op,
                                      const SymbolTable &symbols) const {
  Plan plan = readPlan(op);
  llvm::StringMap<void *> functions;
  for (auto [launch, step] :
       llvm::zip(op.getOps<lazy::LaunchOp>(), plan.launches)) {
    void *&function = functions[launch.getCallee()];
    if (!function) {
      Operation *callee = symbols.lookup(launch.getCallee());
      auto key =
          callee ? callee->getAttrOfType<StringAttr>(lazy::KernelKeyAttrName)
                 : nullptr;
      LoadedFunction loaded =
          findFunction(getFullKey(key ? key.getValue() : ""));
      if (!loaded.owner)
        return createStringError("the plan launches '" + launch.getCallee() +
                                 "', which has no code");
      function = loaded.function;
      plan.code.push_back(std::move(loaded.owner));
    }
    step.function = function;
    step.name = getKernelName(launch);
  }
  if (target.isGPU)
    plan.prepareFor(options.device, options.allowTF32);
  return plan;
}

Expected<Plan> CompilerImpl::compile(ModuleOp module, StringRef entry) {
  if (target.isGPU ? options.device.isCPU() : !target.runsOnHost)
    return createStringError("this machine cannot run code for '" +
                             options.pipeline.target + "'");
  pinned.clear();
  // A dump is to be complete, so that the tools can run it.
  reusesCode = !dumper;
  if (llvm::Error error = lower(module))
    return error;
  if (llvm::Error error = load(module))
    return error;

  SymbolTable symbols(getCodeModule(module));
  auto plans = module.getOps<lazy::PlanOp>();
  StringRef name = entry.empty() ? "main" : entry;
  lazy::PlanOp plan = entry.empty() && llvm::hasSingleElement(plans)
                          ? *plans.begin()
                          : module.lookupSymbol<lazy::PlanOp>(name);
  if (!plan)
    return createStringError("the module has no function '" + name + "'");
  return linkPlan(plan, symbols);
}

Expected<std::string> CompilerImpl::emit(ModuleOp module, Output output) {
  reusesCode = false;
  if (llvm::Error error = lower(module))
    return error;
  llvm::LLVMContext context;
  Expected<std::unique_ptr<llvm::Module>> translated =
      translate(module, context);
  if (!translated)
    return translated.takeError();
  if (output == Output::Object)
    return backend->generate(**translated, llvm::CodeGenFileType::ObjectFile);
  if (output == Output::Assembly)
    return backend->generate(**translated, llvm::CodeGenFileType::AssemblyFile);
  return llvm::formatv("{0}", **translated).str();
}
