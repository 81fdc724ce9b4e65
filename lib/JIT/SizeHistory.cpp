//===- SizeHistory.cpp - Which sizes of a program vary --------------------===//

#include "SizeHistory.h"
#include "KeyShapes.h"
#include "latten/Conversion/LoopGraph.h"

using namespace latten;

llvm::SmallVector<size_t>
SizeHistory::startProgram(const ProgramKey::Contents &program, bool isNextHot) {
  isHot = isNextHot;
  hasGain = false;
  for (auto &[hash, family] : families)
    family.numVisited = 0;

  llvm::SmallVector<size_t> varying;
  llvm::SmallVector<TensorDesc, 0> descs = inferDescs(program);
  size_t numSeen = 0;
  for (auto [number, value] : llvm::enumerate(program.values)) {
    bool isProduct = value.kind == OpKind::Matmul;
    if (!isProduct && getOpInfo(value.kind).opClass != OpClass::Reduction)
      continue;
    const TensorDesc &input = descs[value.operands[0]];
    int64_t length =
        isProduct ? input.shape.back()
                  : input.numElements() /
                        std::max<int64_t>(descs[number].numElements(), 1);
    if (numSeen == firstLengths.size())
      firstLengths.push_back(length);
    if (firstLengths[numSeen++] != length && length <= MaxShortReduction &&
        !value.isRepeated)
      varying.push_back(number);
  }
  return varying;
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
