//===- CodegenCPU.cpp - A function for each stage of each kernel ----------===//

#include "Emit.h"

#include "latten/Codegen/CPU/Passes.h"
#include "latten/Conversion/ToPlan.h"
#include "latten/Dialect/LazyOps.h"
#include "latten/Runtime/Threads.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/xxhash.h"

namespace latten {
#define GEN_PASS_DEF_CODEGENCPUPASS
#include "latten/Codegen/CPU/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

namespace {

class Generator {
public:
  Generator(ModuleOp module, const CPUTarget &target, int numThreads,
            const KernelFilter &isCompiled)
      : module(module), target(target), numThreads(numThreads),
        isCompiled(isCompiled) {}

  KernelCode operator()(const LoopGraph &graph, unsigned numArguments);

private:
  using BodyEmitter =
      function_ref<void(CodeBuilder &, const KernelParameters &)>;
  std::string addFunction(const std::string &key, BodyEmitter emitBody);

  ModuleOp module;
  const CPUTarget &target;
  int numThreads;
  const KernelFilter &isCompiled;
  llvm::StringSet<> names;
};

} // namespace

std::string Generator::addFunction(const std::string &key,
                                   BodyEmitter emitBody) {
  llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(key));
  std::string name = "kernel_" + llvm::utohexstr(hash.high64, true, 16) +
                     llvm::utohexstr(hash.low64, true, 16);
  if (!names.insert(name).second)
    return name;

  CodeBuilder builder(UnknownLoc::get(module.getContext()),
                      module.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  Type integer = builder.getI64Type();
  auto function = func::FuncOp::create(
      builder, name,
      builder.getFunctionType({pointer, integer, integer, pointer}, {}));
  function->setAttr(lazy::KernelKeyAttrName, builder.getStringAttr(key));
  if (isCompiled && isCompiled(key)) {
    function.setPrivate();
    return name;
  }
  Block *entry = function.addEntryBlock();
  builder.setInsertionPointToEnd(entry);
  emitBody(builder, {entry->getArgument(0), entry->getArgument(1),
                     entry->getArgument(2), entry->getArgument(3)});
  func::ReturnOp::create(builder);
  return name;
}

KernelCode Generator::operator()(const LoopGraph &graph,
                                 unsigned numArguments) {
  KernelCode code;
  auto addStage = [&](const auto &schedule, auto emit, double work,
                      int64_t scratch) {
    std::string name =
        addFunction(schedule.print(), [&](CodeBuilder &builder,
                                          const KernelParameters &parameters) {
          emit(builder, schedule, parameters);
        });
    code.stages.push_back({name, schedule.countUnits(),
                           static_cast<int64_t>(std::min(work, 1e18)),
                           scratch});
  };
  if (graph.product) {
    TileSchedule schedule = scheduleTiles(graph, target, numThreads);
    addStage(schedule, emitTiles, schedule.estimateWork(),
             schedule.scratchBytes());
    return code;
  }
  for (const LoopSchedule &schedule :
       scheduleLoops(graph, target, numArguments, code.workspace))
    addStage(schedule, emitLoops, schedule.work, schedule.scratchBytes);
  return code;
}

namespace {

class CodegenCPUPass : public latten::impl::CodegenCPUPassBase<CodegenCPUPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::Expected<CPUTarget> target = CPUTarget::lookup(cpu);
    if (!target) {
      emitError(module.getLoc(), llvm::toString(target.takeError()));
      return signalPassFailure();
    }
    Generator generator(module, *target,
                        threads > 0 ? std::min<int>(threads, MaxThreads)
                                    : countAvailableCPUs(),
                        isCompiled);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!lazy::isGeneratedFunction(function) &&
          failed(convertToPlan(function, generator)))
        return signalPassFailure();
    }
  }

  KernelFilter isCompiled;
};

} // namespace

std::unique_ptr<Pass>
latten::createCodegenCPUPass(CodegenCPUPassOptions options,
                             KernelFilter isCompiled) {
  auto pass = std::make_unique<CodegenCPUPass>(std::move(options));
  pass->isCompiled = std::move(isCompiled);
  return pass;
}
