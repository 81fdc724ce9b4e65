//===- SizeHistory.cpp - Which sizes of a program vary --------------------===//

#include "SizeHistory.h"
#include "KeyShapes.h"
#include "latten/Conversion/LoopGraph.h"

using namespace latten;

/// A short reduction of more elements than this is worth code of its own.
static constexpr int64_t MaxLengthened = 1 << 16;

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
        !value.isRepeated && input.numElements() <= MaxLengthened)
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
    kernel = {numbers, llvm::SmallVector<int, 0>(numbers.size(), -1)};
  if (numbers == kernel.firstNumbers)
    return;

  llvm::SmallVector<std::tuple<int, int64_t, int64_t>> seen;
  for (auto [slot, first, number] :
       llvm::zip(kernel.slots, kernel.firstNumbers, numbers)) {
    if (slot < 0 && first == number)
      continue;
    std::tuple past(slot, first, number);
    slot = static_cast<int>(llvm::find(seen, past) - seen.begin());
    if (slot == std::ssize(seen))
      seen.push_back(past);
  }
  bool isFree = !dependsOnSchedule(graph);
  hasGain |= isFree;
  if (!isHot || !isFree)
    graph.generalize(kernel.slots);
}
