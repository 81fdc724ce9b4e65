//===- CodegenCPU.cpp - A function for each stage of each kernel ----------===//

#include "Emit.h"
#include "ScheduleLoops.h"

#include "latten/Codegen/CPU/Passes.h"
#include "latten/Conversion/ToPlan.h"
#include "latten/Runtime/Threads.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace latten {
#define GEN_PASS_DEF_CODEGENCPUPASS
#include "latten/Codegen/CPU/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

namespace {

class Generator : public KernelGenerator {
public:
  Generator(ModuleOp module, const CodegenHooks &hooks, const CPUTarget &target,
            int numThreads)
      : KernelGenerator(module, hooks), target(target), numThreads(numThreads) {
  }

  SmallVector<KernelStage, 1> generate(const LoopGraph &graph,
                                       Workspace &workspace) override {
    if (graph.product) {
      TileSchedule schedule = scheduleTiles(graph, target, numThreads);
      auto emit = [&](CodeBuilder &builder,
                      const KernelParameters &parameters) {
        emitTiles(builder, schedule, parameters);
      };
      return {{addKernel(schedule.print(), emit), schedule.countUnits(),
               schedule.estimateWork(), schedule.scratchBytes()}};
    }
    SmallVector<KernelStage, 1> stages;
    for (const LoopSchedule &schedule :
         scheduleLoops(graph, target, workspace)) {
      auto emit = [&](CodeBuilder &builder,
                      const KernelParameters &parameters) {
        emitLoops(builder, schedule, parameters);
      };
      stages.push_back({addKernel(schedule.print(), emit),
                        schedule.countUnits(), schedule.work,
                        schedule.scratchBytes});
    }
    return stages;
  }

private:
  std::string
  addKernel(const std::string &key,
            function_ref<void(CodeBuilder &, const KernelParameters &)> emit) {
    Type pointer = LLVM::LLVMPointerType::get(module.getContext());
    Type integer = IntegerType::get(module.getContext(), 64);
    return addFunction(key, {pointer, integer, integer, pointer},
                       [&](CodeBuilder &builder, func::FuncOp function) {
                         ValueRange arguments = function.getArguments();
                         emit(builder, {arguments[0], arguments[1],
                                        arguments[2], arguments[3]});
                       });
  }

  const CPUTarget &target;
  int numThreads;
};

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
    int numThreads =
        threads > 0 ? std::min<int>(threads, MaxThreads) : countAvailableCPUs();
    if (failed(Generator(module, hooks, *target, numThreads).run()))
      signalPassFailure();
  }

  CodegenHooks hooks;
};

} // namespace

std::unique_ptr<Pass>
latten::createCodegenCPUPass(CodegenCPUPassOptions options,
                             CodegenHooks hooks) {
  auto pass = std::make_unique<CodegenCPUPass>(std::move(options));
  pass->hooks = std::move(hooks);
  return pass;
}
