//===- LowerKernel.cpp - From a kernel's ops to its loop graph ------------===//

#include "latten/Conversion/LoopGraph.h"
#include "latten/Transforms/LoopNest.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

namespace {

/// Until `numberArguments`, an argument is an index into `sources`.
class GraphBuilder {
public:
  GraphBuilder(KernelOp kernel, const KernelAccesses &accesses)
      : kernel(kernel), accesses(accesses) {
    for (unsigned operand = 0;
         operand < kernel.getInputs().size() + kernel.getNumResults();
         ++operand)
      sources.push_back({operand});
  }
  LoopGraph build();

  /// The kernel's operands, and then one for each dynamic window.
  SmallVector<LoweredKernel::Argument> sources;

private:
  NodeId lower(OpResult result, const IndexTuple &index,
               ArrayRef<NodeId> operands, AxisSet reduced);
  NodeId lowerGather(GatherOp op, IndexTuple index, NodeId position);
  NodeId clamp(NodeId position, int64_t size);
  unsigned shift(unsigned operand, Operation *window);
  SmallVector<NodeId, 3> getOperands(Value value, unsigned access);
  LoopStore lowerStore(unsigned index);
  void anchorAtProduct(const ContractionAxes &axes);

  KernelOp kernel;
  const KernelAccesses &accesses;
  LoopGraph graph;
  /// For each access to a value.
  DenseMap<Value, SmallVector<NodeId, 1>> nodes;
  DenseMap<Operation *, unsigned> shifted;
};

} // namespace

/// Stands for a value that is never loaded or computed as such.
static constexpr NodeId NoNode = ~0U;

/// Keeps any index, however wrong, inside its buffer.
NodeId GraphBuilder::clamp(NodeId position, int64_t size) {
  NodeId last = graph.add({.kind = LoopNode::Constant,
                           .type = DType::UInt64,
                           .payload = static_cast<uint64_t>(size - 1)});
  return graph.apply(
      OpKind::Minimum, DType::UInt64,
      {graph.apply(OpKind::Bitcast, DType::UInt64, position), last});
}

/// A source for `operand`, moved by the offset of a dynamic window or write.
unsigned GraphBuilder::shift(unsigned operand, Operation *window) {
  sources.push_back(
      {operand,
       0,
       {{cast<BlockArgument>(window->getOperand(1)).getArgNumber(),
         getDesc(window->getOperand(0)).numElements() -
             getDynamicWindow(window).span}}});
  return sources.size() - 1;
}

NodeId GraphBuilder::lowerGather(GatherOp op, IndexTuple index,
                                 NodeId position) {
  Value source = op.getInput();
  int64_t size = getDesc(source).shape[op.getAxis()];
  index[op.getAxis()] = IndexExpr::variable(IndirectAxis, size);
  for (; isa<OpResult>(source); source = source.getDefiningOp()->getOperand(0))
    index = mapThroughView(cast<OpResult>(source), index);
  TensorDesc desc = getDesc(source);
  LoopNode load{.kind = LoopNode::Load,
                .type = desc.dtype,
                .index = linearize(index, desc.shape),
                .payload = cast<BlockArgument>(source).getArgNumber()};
  if (load.index.axes().contains(IndirectAxis))
    load.operands = {clamp(position, size)};
  return graph.add(load);
}

NodeId GraphBuilder::lower(OpResult result, const IndexTuple &index,
                           ArrayRef<NodeId> operands, AxisSet reduced) {
  auto op = cast<PrimitiveOp>(result.getOwner());
  OpKind kind = op.getKind();
  DType type = getDesc(result).dtype;
  LoopNode node{LoopNode::Reduce, type, OpKind::Add,
                SmallVector<NodeId, 3>(operands)};
  node.axes = axesOf(index);
  node.reduced = reduced;
  switch (getOpInfo(kind).opClass) {
  case OpClass::Source:
    if (kind == OpKind::Iota)
      return graph.add(
          {.kind = LoopNode::Position, .type = type, .index = index[0]});
    return graph.add(
        {.kind = LoopNode::Constant,
         .type = type,
         .payload =
             Attributes(kind, packAttributes(op)).getSplat("value").bits});
  case OpClass::Pointwise: {
    // Narrow positions keep a mask or an argmax at the width of its data.
    LoopNode input = graph[operands[0]];
    if (kind == OpKind::Cast && input.kind == LoopNode::Position &&
        input.type == DType::Int64 && type == DType::Int32) {
      input.type = type;
      return graph.add(input);
    }
    return kind == OpKind::Copy ? operands[0]
                                : graph.apply(kind, type, operands);
  }
  case OpClass::Gather: {
    if (kind == OpKind::Gather)
      return lowerGather(cast<GatherOp>(*op), index, operands[1]);
    auto [entry, isNew] = shifted.try_emplace(op);
    if (isNew)
      entry->second =
          shift(cast<BlockArgument>(op->getOperand(0)).getArgNumber(), op);
    Layout layout = getDynamicWindow(op).layout;
    return graph.load(type, entry->second,
                      linearize(index, layout.strides, layout.offset));
  }
  case OpClass::Reduction:
    if (reduced.empty())
      return operands.size() == 1 ? operands[0]
                                  : graph.apply(OpKind::Mul, type, operands);
    node.op = getCombiner(kind);
    return graph.add(node);
  case OpClass::Contraction:
    node.kind = kind == OpKind::Attend ? LoopNode::Attend : LoopNode::Product;
    return graph.add(node);
  default:
    // A view has done its work on the index, and a store does the rest.
    return operands.back();
  }
}

SmallVector<NodeId, 3> GraphBuilder::getOperands(Value value, unsigned access) {
  SmallVector<NodeId, 3> operands;
  for (auto [operand, read] :
       llvm::zip(value.getDefiningOp()->getOperands(),
                 accesses.lookup(value)->operands[access]))
    operands.push_back(nodes[operand][read]);
  return operands;
}

LoopStore GraphBuilder::lowerStore(unsigned index) {
  Value value = kernel.getYielded()[index];
  LoopStore store{static_cast<unsigned>(kernel.getInputs().size() + index),
                  accesses.getStorePosition(index),
                  {nodes[value][0]},
                  axesOf(accesses.lookup(value)->accesses[0].index)};
  if (value.getDefiningOp<CumsumOp>() && !graph.serial.empty())
    store.mode = LoopStore::RunningSum;
  if (auto write = value.getDefiningOp<DynamicWriteOp>())
    store.argument = shift(store.argument, write);
  if (auto scatter = value.getDefiningOp<ScatterOp>()) {
    if (store.index.axes().contains(IndirectAxis))
      store.operands.push_back(clamp(getOperands(value, 0)[1],
                                     getDesc(value).shape[scatter.getAxis()]));
    if (scatter.getAccumulate())
      store.mode = LoopStore::Add;
  }
  return store;
}

/// Restates the epilogue, which is in the anchor's axes, in the product's.
void GraphBuilder::anchorAtProduct(const ContractionAxes &axes) {
  SmallVector<IndexExpr> replacements;
  for (Axis axis = 0; axis < graph.extents.size(); ++axis)
    replacements.push_back(graph.variable(axis));
  IndexExpr row;
  for (Axis axis : (axes.batch | AxisSet::of(axes.row)).list())
    row = row * graph.extents[axis] + graph.variable(axis);
  for (const auto &[atom, weight] : axes.anchorRow.getTerms())
    replacements[atom.axis] = row.floorDiv(weight).mod(atom.size);
  graph.product = {axes.row, axes.column, axes.depth};
  graph = graph.substitute(graph.extents, replacements);
}

/// The inputs in the order in which ops other than views read them. So a slice
/// that is the whole tensor, and has been folded, leaves the graph as it was.
static SmallVector<Value> listInputsByUse(KernelOp kernel) {
  auto isView = [](Operation *op) {
    auto primitive = dyn_cast_if_present<PrimitiveOp>(op);
    return primitive && getOpInfo(primitive.getKind()).opClass == OpClass::View;
  };
  llvm::SetVector<Value, SmallVector<Value>> inputs;
  for (Operation &op : *kernel.getBody()) {
    if (isView(&op))
      continue;
    for (Value value : op.getOperands()) {
      while (isView(value.getDefiningOp()))
        value = value.getDefiningOp()->getOperand(0);
      if (isa<BlockArgument>(value))
        inputs.insert(value);
    }
  }
  return inputs.takeVector();
}

LoopGraph GraphBuilder::build() {
  const LoopNest &nest = accesses.getNest();
  graph.extents.assign(nest.getExtents());
  graph.serial = nest.getSerialAxis();
  SmallVector<Value> values = listInputsByUse(kernel);
  for (Operation &op : *kernel.getBody())
    llvm::append_range(values, op.getResults());
  for (Value value : values) {
    const KernelAccesses::Uses *uses = accesses.lookup(value);
    if (!uses)
      continue;
    TensorDesc desc = getDesc(value);
    for (auto [number, access] : llvm::enumerate(uses->accesses)) {
      NodeId node = NoNode;
      if (access.role < Access::Gathered)
        node = isa<OpResult>(value)
                   ? lower(cast<OpResult>(value), access.index,
                           getOperands(value, number), uses->reduced[number])
                   : graph.load(desc.dtype,
                                cast<BlockArgument>(value).getArgNumber(),
                                linearize(access.index, desc.shape));
      nodes[value].push_back(node);
    }
  }
  for (unsigned index = 0; index < kernel.getNumResults(); ++index)
    graph.stores.push_back(lowerStore(index));

  if (nest.getContraction()) {
    anchorAtProduct(*nest.getContraction());
    return graph;
  }
  for (Axis axis : nest.getUnrolledAxes().list())
    graph = graph.unroll(axis);
  return graph.simplifyAxes();
}

static LoweredKernel
numberArguments(LoopGraph graph, ArrayRef<LoweredKernel::Argument> sources) {
  struct Base {
    int64_t first;
    int64_t elementBytes;
  };
  llvm::MapVector<unsigned, Base> bases;
  auto note = [&](unsigned operand, const IndexExpr &index, DType type) {
    Base &base = bases.insert({operand, {index.getConstant(), sizeOf(type)}})
                     .first->second;
    base.first = std::min(base.first, index.getConstant());
  };
  for (const LoopNode &node : graph.getNodes())
    if (node.kind == LoopNode::Load)
      note(node.payload, node.index, node.type);
  for (const LoopStore &store : graph.stores)
    note(store.argument, store.index, graph[store.operands[0]].type);

  auto rebase = [&](auto &argument, IndexExpr &index) {
    auto *base = bases.find(argument);
    argument = base - bases.begin();
    index = index + -base->second.first;
  };
  for (LoopStore &store : graph.stores)
    rebase(store.argument, store.index);
  LoweredKernel lowered;
  lowered.graph = graph.rebuild([&](NodeId, LoopNode &node) {
    if (node.kind == LoopNode::Load)
      rebase(node.payload, node.index);
  });
  for (const auto &[source, base] : bases)
    lowered.arguments.emplace_back(sources[source]).byteOffset =
        base.first * base.elementBytes;
  return lowered;
}

std::optional<LoweredKernel> latten::lowerKernel(KernelOp kernel) {
  std::optional<KernelAccesses> accesses = KernelAccesses::analyze(kernel);
  if (!accesses)
    return std::nullopt;
  for (Operation &op : *kernel.getBody()) {
    if (isa<SumOp, ProdOp, CumsumOp, MatmulOp, AttendOp>(op) &&
        isHalf(getDesc(op.getResult(0)).dtype)) {
      op.emitOpError("accumulates in a half type; run --lazy-decompose first");
      return std::nullopt;
    }
  }
  GraphBuilder builder(kernel, *accesses);
  LoopGraph graph = builder.build();
  return numberArguments(std::move(graph), builder.sources);
}
