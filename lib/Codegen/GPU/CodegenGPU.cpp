//===- CodegenGPU.cpp - A function for each stage of each kernel ----------===//

#include "Attention.h"
#include "Loops.h"
#include "Products.h"

#include "latten/Codegen/GPU/Passes.h"
#include "latten/Conversion/ToPlan.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace latten {
#define GEN_PASS_DEF_CODEGENGPUPASS
#include "latten/Codegen/GPU/Passes.h.inc"
} // namespace latten

using namespace latten;
using namespace latten::gpu;
using llvm::SmallVector;

namespace {

class Generator : public KernelGenerator {
public:
  using KernelGenerator::KernelGenerator;

  std::optional<int64_t> getBufferAlignment() const override {
    return AccessBytes;
  }

  SmallVector<KernelStage, 1> generate(const LoopGraph &graph,
                                       Workspace &workspace) override {
    if (graph.find(LoopNode::Attend)) {
      AttentionSchedule schedule(graph);
      return {addStage(schedule, schedule.tile.countThreads(), emitAttention)};
    }
    SmallVector<KernelStage, 1> stages;
    std::optional<LoopGraph> loops;
    if (graph.product) {
      ProductSchedule schedule = scheduleProduct(graph, workspace, loops);
      stages.push_back(
          addStage(schedule, schedule.tile.countThreads(), emitProduct));
      stages.back().gemm = schedule.gemm;
    } else {
      loops = graph;
    }
    if (loops)
      for (const LoopSchedule &schedule : scheduleLoops(*loops, workspace))
        stages.push_back(addStage(schedule, countThreads(schedule), emitLoops));
    return stages;
  }

private:
  template <typename Schedule>
  KernelStage addStage(const Schedule &schedule, int64_t numThreads,
                       void (*emit)(Block &, const Schedule &)) {
    mlir::Type pointer = mlir::LLVM::LLVMPointerType::get(
        module.getContext(),
        static_cast<unsigned>(mlir::NVVM::NVVMMemorySpace::Global));
    auto emitBody = [&](CodeBuilder &builder, mlir::func::FuncOp) {
      Block block(builder, numThreads);
      emit(block, schedule);
    };
    return {.function = addFunction(schedule.print(), pointer, emitBody),
            .units = schedule.countUnits(),
            .threads = numThreads};
  }
};

struct CodegenGPUPass : latten::impl::CodegenGPUPassBase<CodegenGPUPass> {
  void runOnOperation() override {
    if (mlir::failed(Generator(getOperation(), hooks).run()))
      signalPassFailure();
  }
  CodegenHooks hooks;
};

} // namespace

std::unique_ptr<mlir::Pass> latten::createCodegenGPUPass(CodegenHooks hooks) {
  auto pass = std::make_unique<CodegenGPUPass>();
  pass->hooks = std::move(hooks);
  return pass;
}
