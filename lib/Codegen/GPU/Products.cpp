//===- Products.cpp - Blocks and stages of a matrix product ---------------===//

#include "Products.h"

#include "llvm/Support/FormatVariadic.h"

using namespace latten;
using namespace latten::gpu;
using llvm::SmallVector;

/// From this many multiplications on, a library's kernels gain more than a
/// separate epilogue loses.
static constexpr double MinLibraryWork = 1 << 28;
/// A shorter part of the inner axis would not repay storing its sums.
static constexpr int64_t MinPartDepth = 256;

AxisSet ProductSchedule::getBatchAxes() const {
  return graph[graph.findProduct()].axes - AxisSet::of(graph.product->row) -
         AxisSet::of(graph.product->column);
}

int64_t ProductSchedule::countUnits() const {
  auto pieces = [&](Axis axis, int64_t size) {
    return llvm::divideCeilSigned(graph.extents[axis], size);
  };
  return static_cast<int64_t>(graph.count(getBatchAxes())) *
         pieces(graph.product->row, tile.rows) *
         pieces(graph.product->column, tile.columns) *
         pieces(graph.product->depth, partDepth);
}

std::string ProductSchedule::print() const {
  return graph.print() +
         llvm::formatv("; {0} part {1}", tile.print(), partDepth).str();
}

static std::array<NodeId, 2> findFactors(const LoopGraph &graph) {
  llvm::ArrayRef<NodeId> operands = graph[graph.findProduct()].operands;
  std::array<NodeId, 2> narrow;
  for (auto [source, operand] : llvm::zip(narrow, operands)) {
    const LoopNode &node = graph[operand];
    bool widens = node.kind == LoopNode::Apply && node.op == OpKind::Cast &&
                  node.type == DType::Float32;
    source = widens ? node.operands[0] : operand;
  }
  if (isHalf(graph[narrow[0]].type) &&
      graph[narrow[0]].type == graph[narrow[1]].type)
    return narrow;
  return {operands[0], operands[1]};
}

/// The position of an element of the product in a dense row-major buffer.
static IndexExpr getDensePosition(const ProductSchedule &schedule,
                                  IndexExpr position = 0) {
  const LoopGraph &graph = schedule.graph;
  SmallVector<Axis, 8> axes = schedule.getBatchAxes().list();
  axes.append({graph.product->row, graph.product->column});
  for (Axis axis : axes)
    position = position * graph.extents[axis] + graph.variable(axis);
  return position;
}

/// The batch, row and column strides of a factor, if a library can read it.
static std::optional<std::array<int64_t, 3>>
getLibraryStrides(const ProductSchedule &schedule, NodeId id, Axis row,
                  Axis column) {
  const LoopGraph &graph = schedule.graph;
  const LoopNode &node = graph[id];
  std::optional<int64_t> down = node.index.stride(row);
  std::optional<int64_t> across = node.index.stride(column);
  if (node.kind != LoopNode::Load || !isFloat(node.type) ||
      !node.operands.empty() || !down || !across ||
      !((across == 1 && down >= graph.extents[column]) ||
        (down == 1 && across >= graph.extents[row])))
    return std::nullopt;
  SmallVector<Axis, 8> batchAxes = schedule.getBatchAxes().list();
  int64_t batchStride =
      batchAxes.empty() ? 0 : node.index.stride(batchAxes.back()).value_or(-1);
  IndexExpr batch;
  for (Axis axis : batchAxes)
    batch = batch * graph.extents[axis] + graph.variable(axis);
  if (batchStride < 0 || node.index != batch * batchStride +
                                           graph.variable(row) * *down +
                                           graph.variable(column) * *across)
    return std::nullopt;
  return std::array{batchStride, *down, *across};
}

/// Whether the graph only stores the product densely, perhaps in the factors'
/// type.
static bool hasNoEpilogue(const ProductSchedule &schedule) {
  const LoopGraph &graph = schedule.graph;
  const LoopStore &store = graph.stores.front();
  const LoopNode &value = graph[store.operands[0]];
  bool narrows = value.kind == LoopNode::Apply && value.op == OpKind::Cast &&
                 value.type == schedule.getFactorType();
  return graph.stores.size() == 1 &&
         store.index == getDensePosition(schedule) &&
         (narrows ? value.operands[0] : store.operands[0]) ==
             graph.findProduct();
}

/// Makes the product store its sums in the workspace, and returns the graph
/// that goes on from there.
static LoopGraph separateEpilogue(ProductSchedule &schedule,
                                  Workspace &workspace) {
  LoopGraph &graph = schedule.graph;
  NodeId id = graph.findProduct();
  LoopNode product = graph[id];
  Axis depth = graph.product->depth;
  int64_t numParts =
      llvm::divideCeilSigned(graph.extents[depth], schedule.partDepth);
  int64_t start = workspace.reserve(
      product.type, numParts * static_cast<int64_t>(graph.count(product.axes)));

  // In the second stage, the inner axis counts the parts.
  LoopGraph second = graph.withoutNodes();
  second.product.reset();
  second.extents[depth] = numParts;
  NodeId total =
      second.load(product.type, workspace.argument,
                  getDensePosition(schedule, second.variable(depth)) + start);
  if (numParts > 1) {
    LoopNode sum = product;
    sum.kind = LoopNode::Reduce;
    sum.operands = {total};
    total = second.add(sum);
  }
  SmallVector<NodeId> newIds =
      second.addNodesOf(graph, [&](NodeId old, LoopNode &) {
        return old == id ? std::optional(total) : std::nullopt;
      });
  for (LoopStore store : graph.stores) {
    store.operands[0] = newIds[store.operands[0]];
    second.stores.push_back(store);
  }

  IndexExpr part = graph.variable(depth).floorDiv(schedule.partDepth);
  graph.stores = {{workspace.argument,
                   getDensePosition(schedule, part) + start,
                   {id},
                   product.axes}};
  graph = graph.rebuild();
  schedule.factors = findFactors(graph);
  return second.rebuild().simplifyAxes();
}

/// The largest tile that fills the GPU, and is itself more than half full.
static void chooseTile(ProductSchedule &schedule) {
  const LoopGraph &graph = schedule.graph;
  auto [row, column, depth] = *graph.product;
  DType type = schedule.getFactorType();
  SmallVector<Tile, 4> tiles;
  if (isHalf(type)) {
    tiles = {{type, 128, 128, 2}, {type, 64, 64}};
  } else {
    // A thread has registers for 64 sums only if they are narrow.
    if (type == DType::Float32)
      tiles = {{type, 128, 64, 2, 2}, {type, 64, 128, 2, 2}};
    int64_t steps = graph.extents[depth];
    tiles.append({{type, 64, 64, 2, 1},
                  {type, 32, 32, 1, 1,
                   steps > 48   ? 4
                   : steps > 16 ? 2
                                : 1}});
  }
  for (const Tile &tile : tiles) {
    schedule.tile = tile;
    if (schedule.countUnits() >= Multiprocessors &&
        2 * graph.extents[row] > tile.rows &&
        2 * graph.extents[column] > tile.columns)
      return;
  }
}

ProductSchedule gpu::scheduleProduct(const LoopGraph &given,
                                     Workspace &workspace,
                                     std::optional<LoopGraph> &epilogue) {
  ProductSchedule schedule{given, findFactors(given)};
  const LoopGraph &graph = schedule.graph;
  auto [row, column, depth] = *graph.product;
  DType type = schedule.getFactorType();
  schedule.partDepth = graph.extents[depth];
  chooseTile(schedule);

  std::optional<std::array<int64_t, 3>> lhs =
      getLibraryStrides(schedule, schedule.factors[0], row, depth);
  std::optional<std::array<int64_t, 3>> rhs =
      getLibraryStrides(schedule, schedule.factors[1], depth, column);
  if (!lhs || !rhs || graph.count(graph.usedAxes()) < MinLibraryWork) {
    int64_t numParts = std::min(2 * Multiprocessors / schedule.countUnits(),
                                schedule.partDepth / MinPartDepth);
    if (numParts >= 4) {
      schedule.partDepth = static_cast<int64_t>(
          llvm::alignTo(llvm::divideCeilSigned(schedule.partDepth, numParts),
                        schedule.tile.getSlabDepth()));
      epilogue = separateEpilogue(schedule, workspace);
    }
    return schedule;
  }

  if (!hasNoEpilogue(schedule))
    epilogue = separateEpilogue(schedule, workspace);
  const LoopStore &store = graph.stores.front();
  schedule.gemm = {static_cast<int64_t>(graph[schedule.factors[0]].payload),
                   static_cast<int64_t>(graph[schedule.factors[1]].payload),
                   store.argument,
                   static_cast<int64_t>(type),
                   static_cast<int64_t>(graph[store.operands[0]].type),
                   static_cast<int64_t>(graph.count(schedule.getBatchAxes())),
                   graph.extents[row],
                   graph.extents[column],
                   graph.extents[depth]};
  llvm::append_range(schedule.gemm, llvm::concat<int64_t>(*lhs, *rhs));
  return schedule;
}

void gpu::emitProduct(Block &block, const ProductSchedule &schedule) {
  CodeBuilder &builder = block.getBuilder();
  const LoopGraph &graph = schedule.graph;
  NodeEmitter nodes(builder, graph, block.getAddresses());
  Int unit = block.getNumber();
  auto takeSpan = [&](Axis axis, int64_t size) {
    int64_t count = llvm::divideCeilSigned(graph.extents[axis], size);
    Int first =
        builder.mul(builder.takeDigit(unit, count, /*isNarrow=*/true), size);
    nodes.bind(axis, first);
    return TileEmitter::Span{axis, first};
  };
  auto columns = takeSpan(graph.product->column, schedule.tile.columns);
  auto rows = takeSpan(graph.product->row, schedule.tile.rows);
  auto inner = takeSpan(graph.product->depth, schedule.partDepth);
  nodes.bindDigits(schedule.getBatchAxes(), unit);

  TileEmitter tiles(block, nodes, graph, schedule.tile);
  Values sums = tiles.getZeroSums();
  tiles.multiply(
      {{{schedule.factors[0], rows}, {schedule.factors[1], columns}}}, inner,
      builder.min(builder.add(inner.first, schedule.partDepth),
                  graph.extents[inner.axis]),
      sums);
  tiles.emitEpilogue(sums, graph.findProduct(), rows, columns);
}
