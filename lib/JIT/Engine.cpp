//===- Engine.cpp - Running recorded nodes --------------------------------===//

#include "latten/JIT/Engine.h"
#include "Import.h"
#include "Session.h"

#include "latten/Codegen/CPU/Target.h"
#include "latten/Runtime/Counters.h"
#include "latten/Runtime/GPU.h"
#include "latten/Runtime/Profile.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <chrono>
#include <list>
#include <unordered_map>

using namespace latten;
using llvm::ArrayRef;

/// The plan cache forgets the least recently used beyond either of these, which
/// also frees machine code that no other plan has.
static constexpr size_t MaxPlans = 1024;
static constexpr size_t MaxKeyWords = 8 << 20;

class Engine::PlanCache {
public:
  std::shared_ptr<const Plan> find(ArrayRef<int64_t> key) {
    std::lock_guard lock(mutex);
    // A loop asks for the same plan again, and comparing is faster than
    // hashing.
    if (!entries.empty() && ArrayRef(entries.front().key) == key)
      return entries.front().plan;
    auto found = index.find(key);
    if (found == index.end())
      return nullptr;
    entries.splice(entries.begin(), entries, found->second);
    return found->second->plan;
  }

  void insert(ArrayRef<int64_t> key, std::shared_ptr<const Plan> plan) {
    std::lock_guard lock(mutex);
    entries.push_front({key.vec(), std::move(plan)});
    index.emplace(entries.front().key, entries.begin());
    numWords += key.size();
    while (entries.size() > MaxPlans ||
           (numWords > MaxKeyWords && entries.size() > 1)) {
      numWords -= entries.back().key.size();
      index.erase(entries.back().key);
      entries.pop_back();
    }
  }

private:
  struct Entry {
    std::vector<int64_t> key;
    std::shared_ptr<const Plan> plan;
  };
  struct Hash {
    size_t operator()(ArrayRef<int64_t> key) const {
      return llvm::xxh3_64bits(
          ArrayRef(reinterpret_cast<const uint8_t *>(key.data()),
                   key.size() * sizeof(int64_t)));
    }
  };

  std::mutex mutex;
  std::list<Entry> entries;
  std::unordered_map<ArrayRef<int64_t>, std::list<Entry>::iterator, Hash> index;
  size_t numWords = 0;
};

Engine::Engine(CompilerOptions given)
    : options(std::move(given)), plans(std::make_unique<PlanCache>()) {
  PipelineOptions &pipeline = options.pipeline;
  llvm::Expected<CPUTarget> target = CPUTarget::lookup(pipeline.target);
  if (!target)
    fail(llvm::toString(target.takeError()));
  if (!target->runsOnHost)
    fail("this machine cannot run code for '", pipeline.target, "'");
  if (options.device.isCUDA())
    pipeline.target = format("sm_", GPU::get(options.device).getCapability());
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

std::shared_ptr<const Plan> Engine::compile(const ProgramKey &key) {
  std::lock_guard lock(compileMutex);
  if (std::shared_ptr<const Plan> plan = plans->find(key.getWords()))
    return plan;

  ProfileSpan span("compilation", "compile");
  auto start = std::chrono::steady_clock::now();
  auto plan = std::make_shared<const Plan>(session->compile(key));
  ++counters.programs_compiled;
  counters.compile_nanoseconds +=
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start)
          .count();

  plans->insert(key.getWords(), plan);
  return plan;
}

std::shared_ptr<const Plan> Engine::getPlan(const ProgramKey &key,
                                            ArrayRef<Memory> inputs) {
  std::shared_ptr<const Plan> plan = plans->find(key.getWords());
  return plan ? std::move(plan) : compile(key);
}

llvm::SmallVector<NewFault, 0> Engine::evaluate(ArrayRef<Node *> roots) {
  Program program(roots);
  if (program.empty())
    return {};
  std::shared_ptr<const Plan> plan =
      getPlan(program.getKey(), program.getInputs());
  return program.commit(*plan, plan->run(program.getInputs(), getNumThreads()));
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
