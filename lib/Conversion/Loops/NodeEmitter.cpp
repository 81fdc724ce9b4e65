//===- NodeEmitter.cpp - The nodes of a graph at one point ----------------===//

#include "latten/Conversion/Loops/NodeEmitter.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace latten;

/// Where the lanes of a load or store lie.
struct NodeEmitter::Address {
  /// That of the first lane if there is a stride, and else a vector of all.
  Value pointer;
  std::optional<int64_t> stride;
  /// In bytes, of a consecutive access; 0 if nothing is known.
  int64_t alignment = 0;
};

NodeEmitter::NodeEmitter(CodeBuilder &builder, const LoopGraph &graph,
                         Value addresses)
    : builder(builder), graph(graph) {
  state.axes.assign(graph.extents.size(), 0);
  state.nodes.resize(graph.getNodes().size());
  auto use = [&](size_t argument) {
    arguments.resize(std::max(arguments.size(), argument + 1));
    if (!arguments[argument])
      arguments[argument] =
          builder.loadPointer(addresses, static_cast<int64_t>(argument));
  };
  for (const LoopNode &node : graph.getNodes())
    if (node.kind == LoopNode::Load)
      use(node.payload);
  for (const LoopStore &store : graph.stores)
    use(store.argument);
  for (int64_t slot = 0; slot < std::ssize(graph.parameters); ++slot) {
    use(graph.parameterArgument);
    parameters.push_back(builder.load(
        builder.offset(arguments[graph.parameterArgument], DType::Int64, slot),
        DType::Int64, 0));
  }
}

void NodeEmitter::bindDigits(AxisSet axes, Int number) {
  SmallVector<Axis, 8> list = axes.list();
  for (Axis axis : llvm::reverse(list))
    bind(axis, builder.takeDigit(number, getExtent(axis)));
}

void NodeEmitter::computeInvariants() {
  for (auto [id, node] : llvm::enumerate(graph.getNodes()))
    if (node.axes.empty())
      get(id);
}

void NodeEmitter::bindVector(Axis axis, Int first, int64_t lanes, Int active) {
  bind(axis, first);
  state.vectorAxis = lanes ? AxisSet::of(axis) : AxisSet();
  state.lanes = lanes;
  state.activeLanes = active;
}

Value NodeEmitter::get(NodeId id) {
  if (!state.nodes[id] && reload)
    state.nodes[id] = reload(id);
  if (!state.nodes[id])
    state.nodes[id] = compute(graph[id]);
  return state.nodes[id];
}

Value NodeEmitter::get(NodeId id, int64_t lanes) {
  const LoopNode &node = graph[id];
  return node.kind == LoopNode::Constant
             ? emitConstant(builder, node.type, node.payload, lanes)
             : builder.splat(get(id), lanes);
}

Values NodeEmitter::computeTransposed(NodeId id, Start columns, Start rows,
                                      int64_t lanes, bool isAligned) {
  Int numColumns = getExtent(columns.axis);
  Int active = isAligned && isMultiple(rows.axis, lanes)
                   ? lanes
                   : builder.sub(getExtent(rows.axis), rows.first);
  // How many columns are sure to exist.
  int64_t numSafe = numColumns.known ? (*numColumns.known - 1) % lanes + 1 : 1;
  Values square;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    Scope scope(*this);
    Int column = builder.add(columns.first, lane);
    bind(columns.axis, lane < numSafe
                           ? column
                           : builder.min(column, builder.sub(numColumns, 1)));
    bindVector(rows.axis, rows.first, lanes, active);
    square.push_back(builder.splat(compute(graph[id]), lanes));
  }
  builder.transpose(square);
  return square;
}

Value NodeEmitter::compute(const LoopNode &node) {
  int64_t lanes = lanesOf(node.axes);
  switch (node.kind) {
  case LoopNode::Constant:
    return emitConstant(builder, node.type, node.payload);
  case LoopNode::Position:
    return lanes ? evaluateLanes(node.index, node.type, nullptr)
                 : emitCast(builder, builder.toValue(evaluate(node.index)),
                            DType::Int64, node.type);
  case LoopNode::Load:
    return load(node);
  case LoopNode::Apply: {
    Values operands;
    for (NodeId operand : node.operands)
      operands.push_back(get(operand, lanes));
    return emitPointwise(builder, node.op, graph[node.operands.back()].type,
                         node.type, operands);
  }
  default:
    llvm_unreachable("a reduction is read before its loop has run");
  }
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

Int NodeEmitter::evaluate(const IndexExpr &index, Value indirect) {
  Int sum = 0;
  for (const auto &[atom, weight] : index.getTerms()) {
    Int value = 0;
    if (atom.kind == IndexExpr::Atom::Quotient)
      value = builder.div(evaluate(*atom.dividend, indirect),
                          getNumber(atom.size), isNarrow(*atom.dividend));
    else if (atom.kind == IndexExpr::Atom::Remainder)
      value = builder.rem(evaluate(*atom.dividend, indirect),
                          getNumber(atom.size), isNarrow(*atom.dividend));
    else
      value = atom.axis == IndirectAxis ? Int(indirect) : state.axes[atom.axis];
    sum = builder.add(sum, builder.mul(value, getNumber(weight)));
  }
  return builder.add(sum, getNumber(index.getConstant()));
}

bool NodeEmitter::isNarrow(const IndexExpr &index) const {
  if (index.hasParameters())
    return graph.hasNarrowIndices;
  return llvm::isInt<31>(index.min()) && llvm::isInt<31>(index.max());
}

/// The value of `index` in every lane, as integers of `type`.
Value NodeEmitter::evaluateLanes(const IndexExpr &index, DType type,
                                 Value indirect) {
  int64_t lanes = state.lanes;
  // A narrow result may wrap, but what is divided must not.
  bool needsWide = false;
  for (const IndexExpr::Term &term : index.getTerms())
    needsWide |= term.atom.dividend && !isNarrow(*term.atom.dividend);
  if (needsWide && type != DType::Int64)
    return emitCast(builder, evaluateLanes(index, DType::Int64, indirect),
                    DType::Int64, type);

  auto constant = [&](int64_t value) {
    return builder.splat(getNumber(value), type, lanes);
  };
  auto spread = [&](Value value) {
    return builder.splat(emitCast(builder, value, DType::Int64, type), lanes);
  };
  Value varying;
  Int uniform = getNumber(index.getConstant());
  for (const auto &[atom, weight] : index.getTerms()) {
    Value value;
    if (atom.dividend) {
      Value dividend = evaluateLanes(*atom.dividend, type, indirect);
      value =
          atom.kind == IndexExpr::Atom::Quotient
              ? Value(arith::DivUIOp::create(builder, dividend,
                                             constant(atom.size)))
              : arith::RemUIOp::create(builder, dividend, constant(atom.size));
    } else if (atom.axis == IndirectAxis) {
      value = spread(indirect);
    } else {
      uniform = builder.add(
          uniform, builder.mul(state.axes[atom.axis], getNumber(weight)));
      if (!state.vectorAxis.contains(atom.axis))
        continue;
      value = builder.ramp(type, lanes, 1);
    }
    if (weight != 1)
      value = arith::MulIOp::create(builder, value, constant(weight));
    varying = varying ? arith::AddIOp::create(builder, varying, value) : value;
  }
  Value sum = spread(builder.toValue(uniform));
  return varying ? arith::AddIOp::create(builder, varying, sum) : sum;
}

NodeEmitter::Address NodeEmitter::locate(unsigned argument,
                                         const IndexExpr &index, DType type,
                                         ArrayRef<NodeId> indirect) {
  Value position = indirect.empty() ? nullptr : get(indirect[0]);
  std::optional<int64_t> stride = 0;
  for (Axis axis : state.vectorAxis.list())
    stride = graph.getStride(index, axis, state.lanes);
  if (position && lanesOf(graph[indirect[0]].axes))
    stride.reset();
  if (stride)
    return {
        builder.offset(arguments[argument], type, evaluate(index, position)),
        stride,
        stride == 1 ? graph.getAlignment(argument, index, type,
                                         state.vectorAxis, state.lanes)
                    : 0};
  Value offsets = evaluateLanes(
      index, isNarrow(index) ? DType::Int32 : DType::Int64, position);
  return {builder.offset(arguments[argument], type, offsets), std::nullopt};
}

NodeEmitter::Cursor NodeEmitter::startCursor(NodeId id, Axis axis) {
  Cursor cursor{id, axis, state.axes, id};
  while (graph[cursor.load].kind == LoopNode::Apply &&
         graph[cursor.load].operands.size() == 1)
    cursor.load = graph[cursor.load].operands[0];
  const LoopNode &load = graph[cursor.load];
  if (load.kind != LoopNode::Load || !load.operands.empty())
    return cursor;
  if (auto parts = load.index.separate(axis)) {
    cursor.offset = parts->first;
    cursor.start = locate(load.payload, parts->second, load.type, {}).pointer;
  }
  return cursor;
}

Value NodeEmitter::get(const Cursor &cursor, Int position, Value offset) {
  Scope scope(*this);
  state.axes = cursor.axes;
  bind(cursor.axis, position);
  if (cursor.start) {
    DType type = graph[cursor.load].type;
    Value address = builder.offset(cursor.start, type,
                                   offset ? offset : evaluate(cursor.offset));
    define(cursor.load, builder.load(address, type, 0));
  }
  return get(cursor.id);
}

/// The addresses of elements that lie `stride` apart, one for each lane.
Value NodeEmitter::spreadPointer(Value first, DType type, int64_t stride) {
  int64_t lanes = state.lanes;
  bool fits = isParameter(stride) ? graph.hasNarrowIndices
                                  : llvm::isInt<32>(lanes * stride);
  DType offsets = fits ? DType::Int32 : DType::Int64;
  if (!isParameter(stride))
    return builder.offset(first, type, builder.ramp(offsets, lanes, stride));
  Value step = builder.splat(getNumber(stride), offsets, lanes);
  return builder.offset(first, type,
                        Value(arith::MulIOp::create(
                            builder, builder.ramp(offsets, lanes, 1), step)));
}

//===----------------------------------------------------------------------===//
// Loads and stores
//===----------------------------------------------------------------------===//

/// Loads the whole vectors that the lanes lie in, and picks the lanes out.
Value NodeEmitter::loadStrided(const LoopNode &node, const Address &address) {
  int64_t lanes = state.lanes;
  int64_t stride = *address.stride;
  // Loads of neighbouring fields cover the same vectors, for LLVM to merge. All
  // that lies between two elements that are read is inside the buffer.
  int64_t own = node.index.getConstant();
  SmallVector<int64_t> fields;
  for (const LoopNode &other : graph.getNodes())
    if (stride > 1 && other.kind == LoopNode::Load && !isParameter(own) &&
        !isParameter(other.index.getConstant()) &&
        other.payload == node.payload && other.operands == node.operands &&
        other.index.withoutConstant() == node.index.withoutConstant())
      fields.push_back(other.index.getConstant());
  int64_t before =
      fields.empty() ? 0 : (own - *llvm::min_element(fields)) % stride;
  int64_t after = 0;
  for (int64_t field : fields)
    if (field - own + before < stride)
      after = std::max(after, field - own);

  int64_t count = std::abs(stride);
  int64_t start = stride > 0 ? -before : 1 - count * lanes;
  Int last = builder.mul(builder.sub(builder.min(state.activeLanes, lanes), 1),
                         stride);
  Int first = stride > 0 ? 0 : builder.sub(last, start);
  Int end = stride > 0 ? builder.add(last, before + after + 1) : count * lanes;
  Values vectors;
  for (int64_t part = 0; part < count * lanes; part += lanes)
    vectors.push_back(builder.load(
        builder.offset(address.pointer, node.type, start + part), node.type,
        lanes,
        builder.mask(lanes, builder.sub(first, part), builder.sub(end, part))));
  SmallVector<int64_t> positions;
  for (int64_t lane = 0; lane < lanes; ++lane)
    positions.push_back(lane * stride - start);
  return builder.shuffle(vectors, positions);
}

Value NodeEmitter::load(const LoopNode &node) {
  Address address = locate(node.payload, node.index, node.type, node.operands);
  int64_t lanes = lanesOf(node.axes);
  if (address.stride == 0)
    return builder.splat(builder.load(address.pointer, node.type, 0), lanes);
  if (address.stride && address.stride != 1) {
    if (std::abs(*address.stride) <= std::min(MaxShuffledStride, lanes))
      return loadStrided(node, address);
    address.pointer =
        spreadPointer(address.pointer, node.type, *address.stride);
  }
  return builder.load(address.pointer, node.type, lanes, getMask(),
                      address.alignment);
}

void NodeEmitter::store(const LoopStore &store, Value value) {
  DType type = graph[store.operands[0]].type;
  int64_t lanes = lanesOf(store.axes);
  Address address = locate(store.argument, store.index, type,
                           ArrayRef(store.operands).drop_front());
  // A scatter writes its lanes in order, so the last of equal addresses wins.
  if (lanes && address.stride && address.stride != 1)
    address.pointer = spreadPointer(address.pointer, type, *address.stride);
  Value mask = lanes ? getMask() : nullptr;
  if (store.mode == LoopStore::Add)
    value = emitPointwise(
        builder, OpKind::Add, type, type,
        {builder.load(address.pointer, type, lanes, mask, address.alignment),
         value});
  builder.store(value, address.pointer, type, mask, address.alignment);
}

/// Stores whole vectors, if the first of `stores` fill consecutive fields.
bool NodeEmitter::storeInterleaved(ArrayRef<const LoopStore *> stores,
                                   ArrayRef<Value> values) {
  const LoopStore &first = *stores.front();
  auto count = static_cast<int64_t>(stores.size());
  int64_t lanes = lanesOf(first.axes);
  if (count == 1 || lanes == 0 || first.operands.size() > 1 ||
      first.mode == LoopStore::Add || isParameter(first.index.getConstant()) ||
      first.index.stride(state.vectorAxis.list().front()) != count)
    return false;
  for (auto [field, store] : llvm::enumerate(stores))
    if (store->index != first.index + static_cast<int64_t>(field))
      return false;

  DType type = graph[first.operands[0]].type;
  Value pointer = locate(first.argument, first.index, type, {}).pointer;
  Int end = builder.mul(state.activeLanes, count);
  for (int64_t part = 0; part < count * lanes; part += lanes) {
    SmallVector<int64_t> positions;
    for (int64_t element = part; element < part + lanes; ++element)
      positions.push_back(element % count * lanes + element / count);
    Value vector = builder.shuffle(values, positions);
    Value address = builder.offset(pointer, type, part);
    builder.store(vector, address, type,
                  builder.mask(lanes, 0, builder.sub(end, part)));
  }
  return true;
}

void NodeEmitter::store(ArrayRef<const LoopStore *> stores,
                        ArrayRef<Value> values) {
  // Unrolling leaves the stores to one argument next to each other.
  while (!stores.empty()) {
    size_t count = stores
                       .take_while([&](const LoopStore *other) {
                         return other->argument == stores.front()->argument;
                       })
                       .size();
    if (!storeInterleaved(stores.take_front(count), values.take_front(count)))
      for (size_t i = 0; i < count; ++i)
        store(*stores[i], values[i]);
    stores = stores.drop_front(count);
    values = values.drop_front(count);
  }
}

void NodeEmitter::storeAll() {
  SmallVector<const LoopStore *> stores(llvm::make_pointer_range(graph.stores));
  Values values;
  for (const LoopStore &each : graph.stores)
    values.push_back(get(each.operands[0], lanesOf(each.axes)));
  store(stores, values);
}
