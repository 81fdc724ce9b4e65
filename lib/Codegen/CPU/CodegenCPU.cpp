//===- CodegenCPU.cpp - A function for each stage of each kernel ----------===//

#include "Emit.h"
#include "ScheduleLoops.h"

#include "latten/Codegen/CPU/Passes.h"
#include "latten/Conversion/ToPlan.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/Format.h"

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

  std::optional<KernelStage> generateSort(int64_t rows, int64_t length,
                                          Workspace &workspace) override {
    // A merge holds two blocks, and as much again on the way.
    SortSchedule schedule{target.vectorBytes / 8,
                          target.numVectorRegisters / 8};
    int64_t blockSize = schedule.getBlockSize();
    int64_t numBlocks =
        llvm::divideCeilSigned(std::max<int64_t>(length, 1), blockSize);
    int64_t padded = numBlocks * blockSize;
    int64_t numPasses = llvm::Log2_64_Ceil(numBlocks);
    int64_t rowWords = 2 * padded + blockSize;
    // Every thread has scratch, even if there is one row.
    schedule.usesScratch = 8 * rowWords <= 4 * target.level2Bytes;
    if (!schedule.usesScratch)
      workspace.reserve(DType::Int64, rows * rowWords);
    return KernelStage{
        .function = addKernel(toText("sort ", schedule.lanes, ' ', blockSize,
                                     ' ', schedule.usesScratch),
                              schedule, emitSort),
        .units = rows,
        .work = 4.0 * static_cast<double>(rows * padded * (numPasses + 2)),
        .scratch = schedule.usesScratch ? 8 * rowWords : 0,
        .parameters = {length, padded, numPasses}};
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
  using EmitFunction = void(CodeBuilder &, const Schedule &,
                            const KernelParameters &);

  template <typename Schedule>
  std::string addKernel(const std::string &key, const Schedule &schedule,
                        EmitFunction<Schedule> emit) {
    Type pointer = LLVM::LLVMPointerType::get(module.getContext());
    Type integer = IntegerType::get(module.getContext(), 64);
    return addFunction(
        key, {pointer, integer, integer, pointer},
        [&](CodeBuilder &builder, func::FuncOp function) {
          ValueRange arguments = function.getArguments();
          emit(builder, schedule,
               {arguments[0], arguments[1], arguments[2], arguments[3]});
        });
  }

  template <typename Schedule>
  KernelStage addStage(Schedule schedule, EmitFunction<Schedule> emit) {
    KernelStage stage{.units = schedule.countUnits(),
                      .work = schedule.work,
                      .scratch = schedule.scratchBytes,
                      .parameters = schedule.graph.parameters};
    // The code is for every launch with this key, so it must not see them.
    llvm::fill(schedule.graph.parameters, 0);
    stage.function = addKernel(schedule.print(), schedule, emit);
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
