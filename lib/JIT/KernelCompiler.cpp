//===- KernelCompiler.cpp - From functions to machine code ----------------===//

#include "KernelCompiler.h"
#include "Dumper.h"
#include "LargeStack.h"

#include "latten/Conversion/Math.h"
#include "latten/Dialect/LazyOps.h"
#include "latten/Pipelines/Stages.h"
#include "latten/Runtime/Threads.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>

using namespace mlir;
using namespace latten;
using llvm::CodeGenFileType;
using llvm::createStringError;
using llvm::Expected;

/// Beyond this, threads only wait for their turn with the MLIR context.
static constexpr int MaxWorkers = 8;

/// One function, which becomes one object file or PTX module.
struct KernelCompiler::Job {
  /// The function, and what it refers to.
  llvm::SetVector<Operation *> members;
  /// The members that are compiled on their own, and only declared here.
  SmallVector<FunctionOpInterface, 1> routines;
  size_t numOps = 0;
  std::string code;
};

Operation *latten::getCodeModule(ModuleOp module) {
  Operation *inner = module.lookupSymbol("kernels");
  return inner && inner->hasTrait<OpTrait::SymbolTable>() ? inner : module;
}

/// Calls `work` with each number below `count`, on a thread each. The caller is
/// number 0, and the others are left out if no thread can be started. None
/// remains, so `fork` is safe.
static void runOnThreads(size_t count, function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 1;
  auto task = [&] { work(next++); };
  std::deque<CompilerThread> threads;
  while (threads.size() + 1 < count)
    threads.emplace_back(task);
  work(0);
}

static Expected<std::unique_ptr<llvm::Module>> translate(ModuleOp module,
                                                         Backend &backend) {
  // LLVM has no use for plans, so they wait outside.
  Block plans;
  for (auto plan : llvm::to_vector(module.getOps<lazy::PlanOp>()))
    plan->moveBefore(&plans, plans.end());
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(getCodeModule(module), backend.getContext(),
                              "latten", /*disableVerification=*/true);
  module.getBody()->getOperations().splice(module.getBody()->begin(),
                                           plans.getOperations());
  if (!translated)
    return createStringError("the module cannot be translated to LLVM IR");
  return translated;
}

KernelCompiler::KernelCompiler(MLIRContext &context, Machine machine,
                               const CompilerOptions &options, Dumper *dumper)
    : target(std::move(machine)), verifies(options.verify),
      lowering(&context, ModuleOp::getOperationName()) {
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  if (target.isGPU) {
    registerGPUDialectTranslation(context);
    registerNVVMDialectTranslation(context);
  }
  addLoweringPasses(lowering, target.isGPU ? Processor::GPU : Processor::CPU);
  lowering.enableVerifier(verifies);
  if (dumper)
    dumper->watch(lowering);
  int numThreads = options.pipeline.numThreads;
  backends.resize(
      std::min(numThreads > 0 ? numThreads : countAvailableCPUs(), MaxWorkers));
}

Expected<Backend &> KernelCompiler::getBackend(size_t worker) {
  if (!backends[worker])
    if (llvm::Error error = Backend::create(target).moveInto(backends[worker]))
      return error;
  return *backends[worker];
}

llvm::Error KernelCompiler::lower(ModuleOp module) {
  return failed(lowering.run(module)) ? createStringError("a pass failed")
                                      : llvm::Error::success();
}

Expected<std::string> KernelCompiler::emit(ModuleOp module,
                                           Compiler::Output output) {
  Expected<Backend &> backend = getBackend(0);
  if (!backend)
    return backend.takeError();
  Expected<std::unique_ptr<llvm::Module>> translated =
      translate(module, *backend);
  if (!translated)
    return translated.takeError();
  backend->prepare(**translated);
  if (output == Compiler::Output::LLVM)
    return llvm::formatv("{0}", **translated).str();
  return backend->generate(std::move(*translated),
                           output == Compiler::Output::Object
                               ? CodeGenFileType::ObjectFile
                               : CodeGenFileType::AssemblyFile);
}

KernelCompiler::Job
KernelCompiler::prepareJob(FunctionOpInterface function,
                           const SymbolTable &symbols) const {
  Job job;
  // PTX modules cannot call one another.
  bool sharesRoutines = !target.isGPU && !isMathRoutine(function.getName());
  auto refer = [&](StringRef name) {
    Operation *member = symbols.lookup(name);
    if (member && job.members.insert(member) && sharesRoutines &&
        isMathRoutine(name) && isa<func::FuncOp>(member))
      job.routines.push_back(cast<FunctionOpInterface>(member));
  };
  job.members.insert(function);
  for (size_t next = 0; next < job.members.size(); ++next) {
    job.members[next]->walk([&](Operation *op) {
      ++job.numOps;
      if (auto call = dyn_cast<func::CallOp>(op))
        refer(call.getCallee());
      else if (auto lowered = dyn_cast<LLVM::CallOp>(op))
        refer(lowered.getCallee().value_or(""));
      else if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
        refer(address.getGlobalName());
    });
  }
  return job;
}

llvm::Error KernelCompiler::runJob(Job &job, size_t worker) {
  Expected<Backend &> backend = getBackend(worker);
  if (!backend)
    return backend.takeError();
  std::unique_ptr<llvm::Module> translated;
  {
    std::lock_guard lock(contextMutex);
    Operation *function = job.members.front();
    OwningOpRef<ModuleOp> module = ModuleOp::create(function->getLoc());
    for (Operation *member : job.members)
      module->push_back(llvm::is_contained(job.routines, member)
                            ? member->cloneWithoutRegions()
                            : member->clone());
    if (!isa<LLVM::LLVMFuncOp>(function))
      if (llvm::Error error = lower(*module))
        return error;
    if (llvm::Error error = translate(*module, *backend).moveInto(translated))
      return error;
  }
  backend->prepare(*translated);
  std::string text =
      target.isGPU && verifies ? llvm::formatv("{0}", *translated).str() : "";
  if (llvm::Error error =
          backend
              ->generate(std::move(translated),
                         target.isGPU ? CodeGenFileType::AssemblyFile
                                      : CodeGenFileType::ObjectFile)
              .moveInto(job.code))
    return error;
  if (!text.empty())
    for (StringRef line : llvm::split(text, '\n'))
      job.code += ("//llvm " + line + "\n").str();
  return llvm::Error::success();
}

llvm::Error KernelCompiler::runJobs(MutableArrayRef<Job> jobs) {
  // The largest go first, so that the threads finish together.
  SmallVector<Job *> order(llvm::make_pointer_range(jobs));
  std::ranges::sort(order, std::greater(), &Job::numOps);
  std::atomic<size_t> numTaken = 0;
  std::vector<std::optional<std::string>> problems(backends.size());
  runOnThreads(std::min(jobs.size(), backends.size()), [&](size_t worker) {
    for (size_t next = numTaken++; next < order.size(); next = numTaken++) {
      if (llvm::Error error = runJob(*order[next], worker)) {
        problems[worker] = llvm::toString(std::move(error));
        numTaken = order.size();
      }
    }
  });
  for (const std::optional<std::string> &problem : problems)
    if (problem)
      return createStringError(*problem);
  return llvm::Error::success();
}

Expected<std::vector<KernelCode>>
KernelCompiler::compile(ArrayRef<FunctionOpInterface> kernels,
                        const SymbolTable &symbols) {
  std::vector<Job> jobs;
  llvm::SetVector<FunctionOpInterface> newRoutines;
  for (FunctionOpInterface kernel : kernels)
    for (FunctionOpInterface routine :
         jobs.emplace_back(prepareJob(kernel, symbols)).routines)
      if (!routines.contains(routine.getName()))
        newRoutines.insert(routine);
  for (FunctionOpInterface routine : newRoutines)
    jobs.push_back(prepareJob(routine, symbols));
  if (llvm::Error error = runJobs(jobs))
    return error;

  for (Job &job : llvm::drop_begin(jobs, kernels.size()))
    routines[SymbolTable::getSymbolName(job.members.front())] =
        std::move(job.code);
  std::vector<KernelCode> codes(kernels.size());
  for (auto [code, job] : llvm::zip(codes, jobs)) {
    for (FunctionOpInterface routine : job.routines)
      code.push_back(routines.at(routine.getName()));
    code.push_back(std::move(job.code));
  }
  return codes;
}
