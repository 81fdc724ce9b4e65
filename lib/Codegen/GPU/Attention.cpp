//===- Attention.cpp - Softmax between two products, on a GPU -------------===//

#include "Attention.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace latten;
using namespace latten::gpu;
using llvm::ArrayRef;
using llvm::MutableArrayRef;

AttentionSchedule::AttentionSchedule(const LoopGraph &given)
    : Attention(given) {
  DType type = getType();
  // The largest tile that fills the GPU twice over, since masks make the work
  // of its blocks uneven.
  for (Tile candidate : {Tile{type, 128, 64, 2, 2}, Tile{type, 64, 64, 1, 2},
                         Tile{type, 32, 64}}) {
    tile = candidate;
    if (type == DType::Float32 && countUnits() >= 4 * Multiprocessors &&
        2 * graph.extents[graph.product->row] > tile.rows)
      break;
  }
}

int64_t AttentionSchedule::countUnits() const {
  return static_cast<int64_t>(graph.count(batch)) *
         llvm::divideCeilSigned(graph.extents[graph.product->row], tile.rows) *
         llvm::divideCeilSigned(graph.extents[graph.product->column],
                                tile.columns);
}

namespace {

class AttentionEmitter {
public:
  AttentionEmitter(Block &block, const AttentionSchedule &schedule)
      : block(block), builder(block.getBuilder()), schedule(schedule),
        graph(schedule.graph), tile(schedule.tile), type(tile.type),
        nodes(builder, graph, block.getAddresses()),
        tiles(block, nodes, graph, tile), queries{graph.product->row, 0},
        columns{graph.product->column, 0}, key(graph.product->depth),
        numKeys(graph.extents[key]), numRows(tile.rowBands * Patch) {}

  void emit();

private:
  /// For each of this thread's queries, the largest score so far and this
  /// thread's part of the sum of the weights relative to it; then the sums.
  struct Running {
    Running(MutableArrayRef<Value> all, int64_t numRows)
        : largest(all.take_front(numRows)), totals(all.slice(numRows, numRows)),
          sums(all.drop_front(2 * numRows)) {}
    MutableArrayRef<Value> largest, totals, sums;
  };

  Value bindPatchRow(int64_t row, int64_t band, Int firstKey);
  Value combineRow(OpKind combiner, Value own);
  Value hasAnyEffect(Int firstKey, const Running &running);
  void weighRow(int64_t row, Int firstKey, MutableArrayRef<Value> scores,
                const Running &running);
  void emitKeys(Int firstKey, const Running &running);
  void scaleRow(const Running &running, int64_t row, Value factor);
  Int getEndOfKeys(Int firstKey) {
    return builder.min(builder.add(firstKey, tile.columns), numKeys);
  }
  Value apply(OpKind kind, mlir::ValueRange operands) {
    return builder.apply(kind, type, operands);
  }

  Block &block;
  CodeBuilder &builder;
  const AttentionSchedule &schedule;
  const LoopGraph &graph;
  Tile tile;
  DType type;
  NodeEmitter nodes;
  TileEmitter tiles;
  TileEmitter::Span queries, columns;
  Axis key;
  int64_t numKeys, numRows;
  Value weightScale;
};

} // namespace

/// Binds a query and a vector of keys. Gives the lanes whose keys exist, or
/// null if all do.
Value AttentionEmitter::bindPatchRow(int64_t row, int64_t band, Int firstKey) {
  Int query = builder.add(
      builder.add(queries.first,
                  tiles.getPatchStart(TileEmitter::Left, row / Patch)),
      row % Patch);
  nodes.bind(queries.axis,
             nodes.isMultiple(queries.axis, tile.rows)
                 ? query
                 : builder.min(query, graph.extents[queries.axis] - 1));
  Int first =
      builder.add(firstKey, tiles.getPatchStart(TileEmitter::Right, band));
  if (nodes.isMultiple(key, tile.columns)) {
    nodes.bindVector(key, first, Patch, Patch);
    return nullptr;
  }
  Int clamped = builder.min(first, (numKeys - 1) / Patch * Patch);
  nodes.bindVector(
      key, clamped, Patch,
      nodes.isMultiple(key, Patch) ? Patch : builder.sub(numKeys, clamped));
  return builder.mask(Patch, 0, builder.sub(numKeys, first));
}

/// Combines `own` over the threads that have the same queries.
Value AttentionEmitter::combineRow(OpKind combiner, Value own) {
  return block.combine(combiner, type, own, tile.countThreadsAcross() - 1);
}

/// Keys that are masked for every query, and so far below the largest score
/// that their weight is 0, add nothing unless a value is not finite.
Value AttentionEmitter::hasAnyEffect(Int firstKey, const Running &running) {
  const Attention::Mask &mask = *schedule.mask;
  auto either = [&](Value lhs, Value rhs) {
    return builder.apply(OpKind::Or, DType::Bool, {lhs, rhs});
  };
  auto inAnyThread = [&](Value own) {
    return block.combine(OpKind::Or, DType::Bool, own, tile.countThreads() - 1);
  };
  Value matters = emitConstant(builder, DType::Bool, 0, Patch);
  for (int64_t row = 0; row < numRows; ++row) {
    matters = either(matters, builder.splat(schedule.emitHasWeight(
                                                builder, nodes.get(mask.fill),
                                                running.largest[row], 0),
                                            Patch));
    for (int64_t band = 0; band < tile.columnBands; ++band) {
      NodeEmitter::Scope scope(nodes);
      Value exists = bindPatchRow(row, band, firstKey);
      Value kept = nodes.get(mask.condition, Patch);
      if (!mask.keeps)
        kept = builder.apply(OpKind::Not, DType::Bool, kept);
      matters = either(matters, builder.both(kept, exists));
    }
  }

  Values result = {
      inAnyThread(builder.foldLanes(OpKind::Or, DType::Bool, matters))};
  builder.ifTrue(builder.apply(OpKind::Not, DType::Bool, result), result, [&] {
    Value zero = builder.constant(0, type);
    Values sum = {zero};
    builder.loop(firstKey, getEndOfKeys(firstKey), tile.getSlabDepth(), sum,
                 [&](Int step) {
                   Values fetched;
                   tiles.fetch(TileEmitter::Right,
                               {schedule.getValues(), columns}, {key, step},
                               fetched);
                   for (Value vector : fetched)
                     for (Value value : builder.unpack(vector))
                       sum[0] = apply(OpKind::Fma, {value, zero, sum[0]});
                 });
    result[0] = inAnyThread(
        emitPointwise(builder, OpKind::Ne, type, DType::Bool, {sum[0], zero}));
  });
  return result[0];
}

void AttentionEmitter::scaleRow(const Running &running, int64_t row,
                                Value factor) {
  for (Value &sum :
       running.sums.slice(row * tile.columnBands, tile.columnBands))
    sum = apply(OpKind::Mul, {sum, builder.splat(factor, Patch)});
}

/// Turns one query's products into weights.
void AttentionEmitter::weighRow(int64_t row, Int firstKey,
                                MutableArrayRef<Value> scores,
                                const Running &running) {
  Value largest = running.largest[row];
  for (auto [band, score] : llvm::enumerate(scores)) {
    NodeEmitter::Scope scope(nodes);
    Value exists = bindPatchRow(row, static_cast<int64_t>(band), firstKey);
    if (schedule.product)
      nodes.define(*schedule.product, score);
    score = nodes.get(schedule.getScores(), Patch);
    if (exists)
      score = apply(OpKind::Select,
                    {exists, score, builder.constant(-INFINITY, type, Patch)});
    // A NaN need not be the largest, since its weight spoils the total.
    for (Value one : builder.unpack(score))
      largest = mlir::arith::MaxNumFOp::create(builder, largest, one);
  }
  largest = combineRow(OpKind::Maximum, largest);
  auto weigh = [&](Value score, int64_t lanes) {
    return apply(OpKind::Exp,
                 apply(OpKind::Sub, {score, builder.splat(largest, lanes)}));
  };

  Value shrinkage = weigh(running.largest[row], 0);
  running.largest[row] = largest;
  scaleRow(running, row, shrinkage);
  Value &total = running.totals[row];
  total = apply(OpKind::Mul, {total, shrinkage});
  for (Value &score : scores) {
    score = apply(OpKind::Mul,
                  {weigh(score, Patch), builder.splat(weightScale, Patch)});
    total = apply(OpKind::Add,
                  {total, builder.foldLanes(OpKind::Add, type, score)});
  }
}

void AttentionEmitter::emitKeys(Int firstKey, const Running &running) {
  Values scores = tiles.getZeroSums();
  if (schedule.product) {
    ArrayRef<NodeId> operands = graph[*schedule.product].operands;
    Axis inner = schedule.getInnerAxis();
    tiles.multiply({{{operands[0], queries}, {operands[1], {key, firstKey}}}},
                   {inner, 0}, graph.extents[inner], scores);
  }
  for (int64_t row = 0; row < numRows; ++row)
    weighRow(
        row, firstKey,
        MutableArrayRef(scores).slice(row * tile.columnBands, tile.columnBands),
        running);
  tiles.keep(scores);
  tiles.multiply({{{std::nullopt, queries}, {schedule.getValues(), columns}}},
                 {key, firstKey}, getEndOfKeys(firstKey), running.sums);
}

void AttentionEmitter::emit() {
  Int unit = block.getNumber();
  columns.first = builder.mul(
      builder.takeDigit(unit, llvm::divideCeilSigned(
                                  graph.extents[columns.axis], tile.columns)),
      tile.columns);
  // Under a causal mask the last queries take longest, so they start first.
  int64_t count =
      llvm::divideCeilSigned(graph.extents[queries.axis], tile.rows);
  queries.first = builder.mul(
      builder.sub(count - 1, builder.takeDigit(unit, count)), tile.rows);
  nodes.bindDigits(schedule.batch, unit);
  nodes.computeInvariants();
  weightScale = schedule.emitWeightScale(builder, numKeys);

  Values carried(numRows, schedule.emitLowestScore(builder, 0));
  carried.append(numRows, builder.constant(0, type));
  carried.append(tiles.getZeroSums());
  builder.loop(0, numKeys, tile.columns, carried, [&](Int firstKey) {
    builder.ifTrue(schedule.mask ? hasAnyEffect(firstKey, {carried, numRows})
                                 : nullptr,
                   carried, [&] { emitKeys(firstKey, {carried, numRows}); });
  });

  Running running(carried, numRows);
  for (int64_t row = 0; row < numRows; ++row) {
    Value total = combineRow(OpKind::Add, running.totals[row]);
    scaleRow(running, row,
             apply(OpKind::Div, {builder.constant(1, type), total}));
  }
  tiles.emitEpilogue(running.sums, schedule.attend, queries, columns);
}

void gpu::emitAttention(Block &block, const AttentionSchedule &schedule) {
  AttentionEmitter(block, schedule).emit();
}
