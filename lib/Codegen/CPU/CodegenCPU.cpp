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
    if (graph.find(LoopNode::Attend))
      return {addStage(scheduleAttention(graph, target), emitAttention)};
    SmallVector<KernelStage, 1> stages;
    if (!graph.product) {
      for (LoopSchedule &schedule : scheduleLoops(graph, target, workspace))
        stages.push_back(addStage(std::move(schedule), emitLoops));
      return stages;
    }
    for (WinogradSchedule &schedule :
         scheduleWinograd(graph, target, numThreads, workspace))
      stages.push_back(addStage(std::move(schedule), emitWinograd));
    if (stages.empty())
      stages.push_back(
          addStage(scheduleTiles(graph, target, numThreads), emitTiles));
    return stages;
  }

  std::optional<int64_t> getCacheBytes() const override {
    return target.level2Bytes;
  }

  void generalize(LoopGraph &graph) override {
    if (hooks.generalize)
      hooks.generalize(graph);
  }

private:
  template <typename Schedule>
  KernelStage addStage(Schedule schedule,
                       void (*emit)(CodeBuilder &, const Schedule &,
                                    const KernelParameters &)) {
    KernelStage stage{.units = schedule.countUnits(),
                      .work = schedule.work,
                      .scratch = schedule.scratchBytes,
                      .parameters = schedule.graph.parameters};
    // The code is for every launch with this key, so it must not see them.
    llvm::fill(schedule.graph.parameters, 0);
    Type pointer = LLVM::LLVMPointerType::get(module.getContext());
    Type integer = IntegerType::get(module.getContext(), 64);
    stage.function = addFunction(
        schedule.print(), {pointer, integer, integer, pointer},
        [&](CodeBuilder &builder, func::FuncOp function) {
          ValueRange arguments = function.getArguments();
          emit(builder, schedule,
               {arguments[0], arguments[1], arguments[2], arguments[3]});
        });
    return stage;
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
