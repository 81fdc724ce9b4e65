//===- LoopParameters.cpp - One loop graph for many sizes -----------------===//

#include "latten/Conversion/LoopGraph.h"

#include "llvm/Support/MathExtras.h"

using namespace latten;
using llvm::SmallVector;

llvm::hash_code LoopGraph::hashStructure() const {
  SmallVector<uint64_t, 256> words = {extents.size(), serial.getBits()};
  for (const LoopNode &node : nodes) {
    words.append({node.kind | static_cast<unsigned>(node.type) << 8 |
                      static_cast<unsigned>(node.op) << 16,
                  node.kind == LoopNode::Load ? node.payload : 0,
                  node.reduced.getBits(),
                  hashExpr(node.index, /*withNumbers=*/false)});
    llvm::append_range(words, node.operands);
  }
  for (const LoopStore &store : stores)
    words.append({store.argument, store.operands[0],
                  hashExpr(store.index, /*withNumbers=*/false)});
  return llvm::hash_combine_range(words);
}

static void appendNumbers(SmallVector<int64_t, 0> &numbers,
                          const IndexExpr &index) {
  index.mapNumbers(
      [&](int64_t number) { return numbers.emplace_back(number); });
}

SmallVector<int64_t, 0> LoopGraph::listNumbers() const {
  SmallVector<int64_t, 0> numbers(extents.begin(), extents.end());
  for (const LoopNode &node : nodes) {
    if (node.kind == LoopNode::Constant)
      numbers.push_back(static_cast<int64_t>(node.payload));
    else if (node.kind < LoopNode::Apply)
      appendNumbers(numbers, node.index);
  }
  for (const LoopStore &store : stores)
    appendNumbers(numbers, store.index);
  return numbers;
}

/// Visits the numbers in the order of `listNumbers`.
LoopGraph
LoopGraph::mapNumbers(llvm::function_ref<int64_t(int64_t)> replace,
                      llvm::function_ref<void(LoopNode &)> editConstant) const {
  LoopGraph result = withoutNodes();
  for (int64_t &extent : result.extents)
    extent = replace(extent);
  SmallVector<NodeId> newIds =
      result.addNodesOf(*this, [&](NodeId, LoopNode &node) {
        if (node.kind == LoopNode::Constant)
          editConstant(node);
        else if (node.kind < LoopNode::Apply)
          node.index = node.index.mapNumbers(replace);
        return std::nullopt;
      });
  result.stores = stores;
  for (LoopStore &store : result.stores) {
    store.index = store.index.mapNumbers(replace);
    for (NodeId &operand : store.operands)
      operand = newIds[operand];
  }
  return result;
}

void LoopGraph::generalize(llvm::ArrayRef<int> slots) {
  bool isNarrow = true;
  forEachIndex([&](const IndexExpr &index) {
    index.walk([&](const IndexExpr &expr) {
      isNarrow &= llvm::isInt<31>(expr.min()) && llvm::isInt<31>(expr.max());
    });
  });

  SmallVector<int64_t, 0> values(*llvm::max_element(slots) + 1);
  auto takeSlot = [&](int64_t value) -> int64_t {
    int slot = slots.consume_front();
    if (slot >= 0)
      values[slot] = value;
    return slot;
  };
  *this = mapNumbers(
      [&](int64_t number) {
        int64_t slot = takeSlot(number);
        return slot < 0 ? number : FirstParameter + slot;
      },
      [&](LoopNode &node) {
        int64_t slot = takeSlot(static_cast<int64_t>(node.payload));
        if (slot < 0)
          return;
        node.kind = LoopNode::Load;
        node.index = slot * sizeOf(DType::Int64) / sizeOf(node.type);
        node.payload = parameterArgument;
      });
  assert(slots.empty() && "there must be a slot for each number");
  parameters = std::move(values);
  hasNarrowIndices = isNarrow;
}

LoopGraph LoopGraph::specialize() const {
  return mapNumbers([&](int64_t number) { return valueOf(number); },
                    [](LoopNode &) {});
}

int64_t LoopGraph::addNumber(int64_t value, bool varies) {
  if (!varies)
    return value;
  parameters.push_back(value);
  return FirstParameter + std::ssize(parameters) - 1;
}

AxisSet LoopGraph::getVaryingAxes() const {
  AxisSet axes;
  for (Axis axis = 0; axis < extents.size(); ++axis)
    if (varies(axis))
      axes |= AxisSet::of(axis);
  return axes;
}
