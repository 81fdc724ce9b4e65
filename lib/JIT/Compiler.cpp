//===- Compiler.cpp - From a module to a plan -----------------------------===//

#include "latten/JIT/Compiler.h"
#include "DiskCache.h"
#include "Dumper.h"
#include "KernelCompiler.h"
#include "ReadPlan.h"

#include "latten/Conversion/KernelName.h"
#include "latten/Dialect/LazyOps.h"
#include "latten/Pipelines/Stages.h"
#include "latten/Runtime/Counters.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace latten;
using llvm::createStringError;
using llvm::Expected;

Compiler::~Compiler() = default;

namespace {

class CompilerImpl : public Compiler {
public:
  CompilerImpl(MLIRContext &context, CompilerOptions options, Machine target,
               DiskCache disk);
  Expected<Plan> compile(ModuleOp module, StringRef entry) override;
  Expected<std::string> emit(ModuleOp module, Output output) override;

private:
  /// A function of the current module, loaded or not yet.
  struct Kernel {
    LoadedFunction loaded;
    KernelCode code;
  };

  KernelCompiler &getKernelCompiler();
  bool findInCaches(StringRef key);
  llvm::Error generate(ModuleOp module, bool isWhole);
  llvm::Error compileMissing(const SymbolTable &symbols);
  Expected<Plan> linkPlan(lazy::PlanOp op, const SymbolTable &symbols);

  CompilerOptions options;
  Machine target;
  DiskCache disk;
  /// Tells apart the loaded functions of each device and CPU family.
  std::string keyPrefix;
  std::unique_ptr<Dumper> dumper;
  PassManager passes;
  std::optional<KernelCompiler> kernelCompiler;
  bool usesCaches = false;
  llvm::StringMap<Kernel> kernelsByKey;
};

} // namespace

static StringAttr getKey(Operation *function) {
  return function->getAttrOfType<StringAttr>(lazy::KernelKeyAttrName);
}

CompilerImpl::CompilerImpl(MLIRContext &context, CompilerOptions options,
                           Machine target, DiskCache disk)
    : options(options), target(std::move(target)), disk(std::move(disk)),
      keyPrefix(toText(options.device, ' ', this->target.cpu, ": ")),
      passes(&context, ModuleOp::getOperationName()) {
  options.pipeline.hooks.isCompiled = [this](StringRef key) {
    return usesCaches && findInCaches(key);
  };
  addGenerationPasses(passes,
                      this->target.isGPU ? Processor::GPU : Processor::CPU,
                      options.pipeline);
  passes.enableVerifier(options.verify);
  if (!options.dumpDirectory.empty()) {
    dumper = std::make_unique<Dumper>(options.dumpDirectory);
    dumper->watch(passes);
  }
}

Expected<std::unique_ptr<Compiler>>
Compiler::create(MLIRContext &context, const CompilerOptions &options) {
  Expected<Machine> target = Machine::lookup(options.pipeline.target);
  if (!target)
    return target.takeError();
  // The other options reach code only through the schedule, which is its key.
  Expected<DiskCache> disk =
      DiskCache::create(options.cacheDirectory,
                        toText(target->triple, ' ', target->cpu, ' ',
                               target->features, " verify=", options.verify));
  if (!disk)
    return disk.takeError();
  return std::make_unique<CompilerImpl>(context, options, std::move(*target),
                                        std::move(*disk));
}

KernelCompiler &CompilerImpl::getKernelCompiler() {
  if (!kernelCompiler)
    kernelCompiler.emplace(*passes.getContext(), target, options, dumper.get());
  return *kernelCompiler;
}

/// Loads nothing, since a pass calls this and a GPU's driver may throw.
bool CompilerImpl::findInCaches(StringRef key) {
  if (LoadedFunction loaded = findFunction(keyPrefix + key.str()); loaded.owner)
    kernelsByKey[key].loaded = std::move(loaded);
  else if (std::optional<KernelCode> code = disk.find(key))
    kernelsByKey[key].code = std::move(*code);
  return kernelsByKey.contains(key);
}

/// Makes plans and their functions. If `isWhole`, every function gets a body,
/// and is lowered in place.
llvm::Error CompilerImpl::generate(ModuleOp module, bool isWhole) {
  usesCaches = !isWhole;
  if (dumper)
    dumper->start(module);
  if (failed(passes.run(module)))
    return createStringError("a pass failed");
  if (isWhole)
    if (llvm::Error error = getKernelCompiler().lower(module))
      return error;
  return dumper ? dumper->finish() : llvm::Error::success();
}

/// Compiles the kernels that have a body.
llvm::Error CompilerImpl::compileMissing(const SymbolTable &symbols) {
  SmallVector<FunctionOpInterface> missing;
  for (auto function :
       symbols.getOp()->getRegion(0).getOps<FunctionOpInterface>())
    if (!function.isExternal() && getKey(function))
      missing.push_back(function);
  if (missing.empty())
    return llvm::Error::success();

  Expected<std::vector<KernelCode>> codes =
      getKernelCompiler().compile(missing, symbols);
  if (!codes)
    return codes.takeError();
  counters.kernels_compiled += static_cast<int64_t>(missing.size());
  if (dumper && target.isGPU)
    for (const KernelCode &code : *codes)
      dumper->write("kernel.ptx", [&](raw_ostream &file) { file << code[0]; });
  for (auto [function, code] : llvm::zip(missing, *codes)) {
    if (usesCaches)
      disk.insert(getKey(function), code);
    kernelsByKey[getKey(function)].code = std::move(code);
  }
  return dumper ? dumper->finish() : llvm::Error::success();
}

Expected<Plan> CompilerImpl::linkPlan(lazy::PlanOp op,
                                      const SymbolTable &symbols) {
  Plan plan = readPlan(op);
  DenseMap<Attribute, void *> functions;
  for (auto [launch, step] :
       llvm::zip(op.getOps<lazy::LaunchOp>(), plan.launches)) {
    step.name = getKernelName(launch);
    void *&function = functions[launch.getCalleeAttr()];
    if (!function) {
      Operation *callee = symbols.lookup(launch.getCallee());
      StringAttr key = callee ? getKey(callee) : nullptr;
      auto found = key ? kernelsByKey.find(key) : kernelsByKey.end();
      if (found == kernelsByKey.end())
        return createStringError("the plan launches '" + launch.getCallee() +
                                 "', which has no code");
      auto &[loaded, code] = found->second;
      if (!loaded.owner)
        if (llvm::Error error = loadKernel(options.device, code,
                                           {launch.getCallee(),
                                            keyPrefix + key.str(), step.name})
                                    .moveInto(loaded))
          return error;
      function = loaded.function;
      plan.code.push_back(loaded.owner);
    }
    step.function = function;
  }
  if (target.isGPU)
    plan.prepareFor(options.device, options.allowTF32);
  return plan;
}

Expected<Plan> CompilerImpl::compile(ModuleOp module, StringRef entry) {
  if (target.isGPU ? options.device.isCPU() : !target.runsOnHost)
    return createStringError("this machine cannot run code for '" +
                             options.pipeline.target + "'");
  llvm::scope_exit forgetKernels([&] { kernelsByKey.clear(); });
  // A dump is to be complete, so that the tools can run it.
  if (llvm::Error error = generate(module, /*isWhole=*/dumper != nullptr))
    return error;
  SymbolTable symbols(getCodeModule(module));
  if (llvm::Error error = compileMissing(symbols))
    return error;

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
  if (llvm::Error error = generate(module, /*isWhole=*/true))
    return error;
  return getKernelCompiler().emit(module, output);
}
