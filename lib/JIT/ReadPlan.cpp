//===- ReadPlan.cpp - From a lazy.plan to what the runtime runs -----------===//

#include "ReadPlan.h"

using namespace mlir;
using namespace latten;

Plan latten::readPlan(lazy::PlanOp op) {
  Plan plan;
  for (Type type : op.getSignature().getInputs())
    plan.inputDescs.push_back(lazy::getDesc(type));
  for (Type type : op.getSignature().getResults())
    plan.resultDescs.push_back(lazy::getDesc(type));
  plan.liveIds = op.getLiveIds().vec();

  DenseMap<Value, unsigned> numbers;
  auto number = [&](Value buffer) { numbers.insert({buffer, numbers.size()}); };
  llvm::for_each(op.getBody()->getArguments(), number);
  auto getPlaces = [&](auto user) {
    SmallVector<Plan::Place, 4> places;
    for (auto [buffer, offset] :
         llvm::zip(user.getBuffers(), user.getOffsets()))
      places.push_back({numbers.lookup(buffer), offset});
    return places;
  };
  for (Operation &step : *op.getBody()) {
    if (auto alloc = dyn_cast<lazy::AllocOp>(step)) {
      number(alloc);
      plan.allocations.push_back(alloc.getBytes());
    } else if (auto report = dyn_cast<lazy::ReportOp>(step)) {
      plan.reports.push_back(
          {{numbers.lookup(report.getBuffer()), report.getOffset()},
           report.getCheck()});
    } else if (auto finish = dyn_cast<lazy::FinishOp>(step)) {
      llvm::append_range(plan.results, getPlaces(finish));
    } else if (auto launch = dyn_cast<lazy::LaunchOp>(step)) {
      plan.launches.push_back({nullptr, getPlaces(launch), launch.getUnits(),
                               launch.getWork(),
                               static_cast<int64_t>(launch.getThreads())});
      if (std::optional<ArrayRef<int64_t>> gemm = launch.getGemm())
        std::memcpy(&plan.launches.back().gemm.emplace(), gemm->data(),
                    sizeof(Plan::Gemm));
      plan.launches.back().parameters.assign(
          launch.getParameters().value_or(ArrayRef<int64_t>()));
      plan.scratchBytes = std::max(plan.scratchBytes, launch.getScratch());
      plan.bytesCopied += launch.getCopied();
      plan.numKernels += launch.getContinued() ? 0 : 1;
    }
  }
  return plan;
}
