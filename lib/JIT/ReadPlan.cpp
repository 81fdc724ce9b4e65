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
  for (auto alloc : op.getOps<lazy::AllocOp>()) {
    number(alloc);
    plan.allocations.push_back(alloc.getBytes());
  }
  for (auto advance : op.getOps<lazy::AdvanceOp>()) {
    number(advance);
    plan.advances.push_back({numbers.lookup(advance.getBuffer()),
                             numbers.lookup(advance.getCount()),
                             advance.getStep(), advance.getMost()});
  }
  auto getPlaces = [&](auto user) {
    SmallVector<Plan::Place, 4> places;
    for (auto [buffer, offset] :
         llvm::zip(user.getBuffers(), user.getOffsets()))
      places.push_back({numbers.lookup_or(buffer, Plan::LocalBuffer), offset});
    return places;
  };
  Plan::Blocks blocks;
  size_t numFinished = 0;
  auto addStop = [&] {
    plan.stops.push_back(
        {plan.launches.size(), plan.exchanges.size(), numFinished});
  };
  for (Operation &step : *op.getBody()) {
    if (auto start = dyn_cast<lazy::BlocksOp>(step)) {
      blocks = {start.getLaunches(), start.getRows(), start.getSize(),
                start.getBytes()};
    } else if (auto begin = dyn_cast<lazy::StartOp>(step)) {
      plan.exchanges.push_back(
          {lazy::getCollective(&begin.getBody()->front()),
           {numbers.lookup(begin.getInput()), begin.getInputOffset()},
           {numbers.lookup(begin.getOutput()), begin.getOutputOffset()},
           plan.reports.size()});
      addStop();
    } else if (auto await = dyn_cast<lazy::AwaitOp>(step)) {
      numFinished = await.getCount();
      addStop();
    } else if (auto report = dyn_cast<lazy::ReportOp>(step)) {
      plan.reports.push_back(
          {{numbers.lookup(report.getBuffer()), report.getOffset()},
           report.getCheck()});
    } else if (auto finish = dyn_cast<lazy::FinishOp>(step)) {
      llvm::append_range(plan.results, getPlaces(finish));
    } else if (auto launch = dyn_cast<lazy::LaunchOp>(step)) {
      Plan::Launch &added = plan.launches.emplace_back(Plan::Launch{
          nullptr, getPlaces(launch), launch.getUnits(), launch.getWork(),
          static_cast<int64_t>(launch.getThreads())});
      if (std::optional<ArrayRef<int64_t>> gemm = launch.getGemm())
        std::memcpy(&added.gemm.emplace(), gemm->data(), sizeof(Plan::Gemm));
      added.parameters.assign(
          launch.getParameters().value_or(ArrayRef<int64_t>()));
      std::optional<ArrayRef<int64_t>> steps = launch.getSteps();
      for (auto [place, bytes] :
           llvm::zip(added.arguments, steps.value_or(ArrayRef<int64_t>())))
        place.step = bytes;
      added.blocks = blocks;
      blocks.numLaunches = 0;
      plan.scratchBytes =
          std::max(plan.scratchBytes,
                   launch.getScratch() + (steps ? blocks.localBytes : 0));
      plan.bytesCopied += launch.getCopied();
      plan.numKernels += launch.getContinued() ? 0 : 1;
    }
  }
  return plan;
}
