//===- Engine.cpp - Running recorded nodes --------------------------------===//

#include "latten/JIT/Engine.h"
#include "Import.h"
#include "OffsetHistory.h"
#include "PlanCache.h"
#include "Session.h"

#include "latten/Codegen/CPU/Target.h"
#include "latten/Runtime/GPU.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/StringExtras.h"

using namespace latten;
using llvm::ArrayRef;

/// Code for many sizes is a little slower. After both this many runs and this
/// many instructions, code for just these sizes is likely to repay its compile.
static constexpr int64_t HotRuns = 50;
static constexpr int64_t HotWork = 200'000'000;

Engine::Engine(CompilerOptions given)
    : options(std::move(given)), plans(std::make_unique<PlanCache>()),
      offsets(std::make_unique<OffsetHistory>()) {
  PipelineOptions &pipeline = options.pipeline;
  llvm::Expected<CPUTarget> target = CPUTarget::lookup(pipeline.target);
  if (!target)
    fail(llvm::toString(target.takeError()));
  if (!target->runsOnHost)
    fail("this machine cannot run code for '", pipeline.target, "'");
  if (options.device.isCUDA())
    pipeline.target = toText("sm_", GPU::get(options.device).getCapability());
  if (pipeline.numThreads < 0 || pipeline.numThreads > MaxThreads)
    fail("the number of threads must be from 0 to ", MaxThreads, ", not ",
         pipeline.numThreads);
  if (pipeline.numThreads == 0)
    pipeline.numThreads = countAvailableCPUs();
  for (const std::string &pass : pipeline.skippedPasses)
    if (!llvm::is_contained(getOptionalPasses(), pass))
      fail("cannot skip '", pass, "': the optional passes are ",
           llvm::join(getOptionalPasses(), ", "));
  session = std::make_unique<Session>(options);
}

Engine::~Engine() = default;

/// 0 stands for never.
static int64_t countRunsUntilHot(double work) {
  return work < 1 ? 0 : std::max(HotRuns, static_cast<int64_t>(HotWork / work));
}

std::shared_ptr<const Plan> Engine::compile(const ProgramKey &key, bool isHot) {
  std::lock_guard lock(compileMutex);
  if (std::shared_ptr<const Plan> plan =
          isHot ? nullptr : plans->find(key.getWords()).plan)
    return plan;
  auto plan = std::make_shared<const Plan>(session->compile(key, isHot));
  plans->insert(key.getWords(), plan,
                isHot ? 0 : countRunsUntilHot(session->getWorkToSpecialize()));
  return plan;
}

std::shared_ptr<const Plan> Engine::find(const ProgramKey &key) {
  auto [plan, becomesHot] = plans->find(key.getWords());
  return becomesHot ? compile(key, /*isHot=*/true) : std::move(plan);
}

Engine::Run Engine::run(const ProgramKey &key, ArrayRef<Memory> inputs,
                        Plan::SpoilTest isSpoiled) {
  std::shared_ptr<const Plan> plan = find(key);
  std::optional<OffsetHistory::Moving> moving;
  PooledVector<Memory> withOffsets;
  if (!plan && (moving = offsets->generalize(key))) {
    plan = find(moving->key);
    withOffsets.assign(inputs.begin(), inputs.end());
    for (int64_t &offset : moving->offsets)
      withOffsets.push_back({nullptr, reinterpret_cast<std::byte *>(&offset)});
    inputs = withOffsets;
  }
  if (!plan)
    plan = compile(moving ? moving->key : key, /*isHot=*/false);
  Plan::Outcome outcome = plan->run(inputs, getNumThreads(), isSpoiled);
  return {std::move(plan), std::move(outcome)};
}

llvm::SmallVector<NewFault, 0> Engine::evaluate(ArrayRef<Node *> roots) {
  Program program(roots, options.device);
  if (program.empty())
    return {};
  auto [plan, outcome] = run(program.getKey(), program.getInputs(),
                             [&](size_t exchange, const Plan::Outcome &soFar) {
                               return program.isOperandSpoiled(exchange, soFar);
                             });
  return program.commit(*plan, std::move(outcome));
}

std::string latten::printProgram(ArrayRef<Node *> roots) {
  DistinctResults results(roots);
  Program program(results.get());
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string text;
  llvm::raw_string_ostream stream(text);
  importProgram(context, program.getKey())->print(stream);
  return text;
}
