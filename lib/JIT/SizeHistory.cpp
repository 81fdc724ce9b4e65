//===- SizeHistory.cpp - Which sizes of a program vary --------------------===//

#include "SizeHistory.h"
#include "latten/Conversion/LoopGraph.h"

using namespace latten;

void SizeHistory::startProgram(bool isNextHot) {
  isHot = isNextHot;
  hasGain = false;
  for (auto &[hash, family] : families)
    family.numVisited = 0;
}

/// Whether the bits of a result can depend on the schedule. Those of a product
/// depend only on its inner size.
static bool dependsOnSchedule(const LoopGraph &graph) {
  auto isOrdered = [](const LoopNode &node) {
    return isFloat(node.type) &&
           (node.kind == LoopNode::Reduce || node.kind == LoopNode::Attend);
  };
  return llvm::any_of(graph.getNodes(), isOrdered) ||
         graph.stores.front().mode == LoopStore::RunningSum;
}

void SizeHistory::visit(LoopGraph &graph) {
  Family &family = families[graph.hashStructure()];
  llvm::SmallVector<int64_t, 0> numbers = graph.listNumbers();
  if (family.numVisited == family.kernels.size())
    family.kernels.emplace_back();
  Kernel &kernel = family.kernels[family.numVisited++];
  if (kernel.firstNumbers.size() != numbers.size())
    kernel = {numbers, llvm::SmallVector<bool, 0>(numbers.size())};
  if (numbers == kernel.firstNumbers)
    return;

  for (auto [varies, first, number] :
       llvm::zip(kernel.varies, kernel.firstNumbers, numbers))
    varies |= first != number;
  bool isFree = !dependsOnSchedule(graph);
  hasGain |= isFree;
  if (!isHot || !isFree)
    graph.generalize(kernel.varies);
}
