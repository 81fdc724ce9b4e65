//===- PlanEncoding.cpp - A plan as a list of words -----------------------===//

#include "latten/Runtime/Standalone.h"

using namespace latten;

/// Calls `word` on each number of `plan`, which it may read or set. So the
/// order is written only once.
template <typename Word>
static void visit(Plan &plan, Word word) {
  auto list = [&](auto &items, auto visitItem) {
    size_t size = items.size();
    word(size);
    items.resize(size);
    llvm::for_each(items, visitItem);
  };
  auto bytes = [&](TensorDesc &desc) {
    desc = {DType::UInt8, {desc.numBytes()}};
    word(desc.shape[0]);
  };
  auto place = [&](Plan::Place &where) {
    word(where.buffer);
    word(where.offset);
    word(where.step);
  };
  list(plan.inputDescs, bytes);
  list(plan.resultDescs, bytes);
  list(plan.allocations, word);
  list(plan.advances, [&](Plan::Advance &advance) {
    word(advance.buffer);
    word(advance.count);
    word(advance.step);
    word(advance.most);
  });
  list(plan.launches, [&](Plan::Launch &launch) {
    list(launch.arguments, place);
    word(launch.units);
    word(launch.work);
    list(launch.parameters, word);
    word(launch.blocks.numLaunches);
    word(launch.blocks.rows);
    word(launch.blocks.size);
    word(launch.blocks.localBytes);
  });
  list(plan.reports, [&](Plan::Report &report) { place(report.place); });
  list(plan.results, place);
  word(plan.scratchBytes);
}

std::vector<int64_t> latten::encodePlan(Plan plan) {
  std::vector<int64_t> words;
  visit(plan,
        [&](auto &value) { words.push_back(static_cast<int64_t>(value)); });
  return words;
}

Plan latten::decodePlan(const int64_t *words, void *const *functions) {
  Plan plan;
  visit(plan, [&]<typename T>(T &value) { value = static_cast<T>(*words++); });
  for (Plan::Launch &launch : plan.launches)
    launch.function = *functions++;
  return plan;
}
