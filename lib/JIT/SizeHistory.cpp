//===- SizeHistory.cpp - Which sizes of a program vary --------------------===//

#include "SizeHistory.h"
#include "KeyShapes.h"
#include "latten/Conversion/LoopGraph.h"

using namespace latten;
using llvm::ArrayRef;

/// A short reduction of more elements than this is worth code of its own.
static constexpr int64_t MaxLengthened = 1 << 16;
/// What turns a count of scalar operations into rough instructions.
static constexpr double TypicalLanes = 8;

/// If `slice` reads the filled part of a tensor that the program appends to, as
/// attention reads a key-value cache, the length of that part.
static std::optional<int64_t>
findGrowingLength(const ProgramKey::Contents &program,
                  ArrayRef<TensorDesc> descs, const ProgramKey::Value &slice) {
  const ProgramKey::Value &write = program.values[slice.operands[0]];
  if (write.kind != OpKind::Write && write.kind != OpKind::DynamicWrite)
    return std::nullopt;
  const Shape &whole = descs[slice.operands[0]].shape;
  Attributes attrs(slice.kind, slice.attributes);
  Shape part = attrs.getDims("sizes");
  int64_t axis = std::ranges::mismatch(part, whole).in1 - part.begin();
  int64_t written = descs[write.operands[1]].numElements();
  if (axis == part.size() || attrs.getInts("starts")[axis] != 0 ||
      attrs.getInts("steps")[axis] != 1 || written == 0 ||
      4 * written > part.product())
    return std::nullopt;
  if (write.kind == OpKind::Write) {
    int64_t place = Attributes(write.kind, write.attributes).getInt("offset") /
                    rowMajorStrides(whole)[axis] % whole[axis];
    if (place == 0 || place >= part[axis])
      return std::nullopt;
  }
  return part[axis];
}

llvm::SmallVector<size_t>
SizeHistory::startProgram(const ProgramKey::Contents &program, bool isNextHot) {
  isHot = isNextHot;
  isExtended = false;
  workToSpecialize = 0;
  hasGrown |= !growingLengths.empty();
  growingLengths.clear();
  for (auto &[hash, group] : groups) {
    group.isFirstProgram = false;
    group.numVisited = 0;
  }

  llvm::SmallVector<size_t> varying;
  llvm::SmallVector<TensorDesc, 0> descs = inferDescs(program);
  size_t numSeen = 0;
  for (auto [number, value] : llvm::enumerate(program.values)) {
    if (value.kind == OpKind::Slice && !hasGrown)
      if (auto length = findGrowingLength(program, descs, value);
          length && !llvm::is_contained(growingLengths, *length))
        growingLengths.push_back(*length);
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

static double estimateWork(const LoopGraph &graph) {
  double work = 0;
  for (const LoopNode &node : graph.getNodes())
    work += getCost(node) * graph.count(node.axes | node.reduced);
  for (const LoopStore &store : graph.stores)
    work += graph.count(store.axes);
  return work / TypicalLanes;
}

SizeHistory::Kernel &SizeHistory::findKernel(Group &group,
                                             ArrayRef<int64_t> numbers) {
  if (group.numVisited == group.kernels.size()) {
    // One more round of a function is like its last.
    group.kernels.push_back(group.isFirstProgram ? Kernel()
                                                 : group.kernels.back());
    isExtended = true;
  }
  Kernel &kernel = group.kernels[group.numVisited++];
  if (kernel.firstNumbers.size() != numbers.size()) {
    kernel.firstNumbers.assign(numbers);
    kernel.slots.assign(numbers.size(), -1);
    group.firstHashes.insert(llvm::hash_value(numbers));
  }
  return kernel;
}

/// Makes the numbers that may follow from a growing length look as if each had
/// changed on its own.
void SizeHistory::anticipateGrowth(Kernel &kernel, const LoopGraph &graph,
                                   ArrayRef<int64_t> numbers) const {
  for (int64_t length : growingLengths) {
    if (kernel.grows || !llvm::is_contained(graph.extents, length))
      continue;
    kernel.grows = true;
    for (auto [position, number] : llvm::enumerate(numbers))
      if (number != 0 && number % length == 0)
        kernel.firstNumbers[position] =
            INT64_MAX - static_cast<int64_t>(position);
  }
}

void SizeHistory::visit(LoopGraph &graph) {
  Group &group = groups[graph.hashStructure()];
  llvm::SmallVector<int64_t, 0> numbers = graph.listNumbers();
  Kernel &kernel = findKernel(group, numbers);
  anticipateGrowth(kernel, graph, numbers);
  if (!kernel.grows &&
      group.firstHashes.contains(llvm::hash_value(ArrayRef(numbers))))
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
  // Code for one length of a growing tensor would soon be of no use.
  bool isFree = !dependsOnSchedule(graph) && !kernel.grows;
  if (isFree)
    workToSpecialize += estimateWork(graph);
  if ((!isHot || !isFree) && !seen.empty())
    graph.generalize(kernel.slots);
  graph.isGrowing = kernel.grows;
}
