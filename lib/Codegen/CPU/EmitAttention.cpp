//===- EmitAttention.cpp - Code for an attention schedule -----------------===//

#include "Emit.h"
#include "latten/Conversion/Loops/NodeEmitter.h"

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

namespace {

/// A *line* is one value for each of the unit's queries.
class AttentionEmitter {
public:
  AttentionEmitter(CodeBuilder &builder, const AttentionSchedule &schedule,
                   const KernelParameters &parameters)
      : builder(builder), schedule(schedule), graph(schedule.graph),
        query(graph.product->row), column(graph.product->column),
        key(graph.product->depth), tile(schedule.tile), type(tile.type),
        lanes(tile.lanes), width(tile.columns()), parameters(parameters),
        nodes(builder, graph, parameters.addresses),
        sumsStart(nodes.getNumber(schedule.sumsStart)) {}

  void emit();

private:
  /// For each query, the largest score so far, and the sum of the weights
  /// relative to it.
  enum Running : uint8_t { Largest, Total };
  struct Range {
    Int begin, end;
  };

  void emitUnit(Int unit);
  void transposeInto(Int start, NodeId id, Axis axis, Range range);
  Range findUnmaskedKeys();
  void emitKeys(Range keys, Values &running);
  void emitMaskedKeys(Range keys);
  void multiplyKeys(Range keys);
  Value weighScores(Range keys, Values &running);
  void multiplyValues(Range keys, Value scale);
  void emitEpilogue(Value total);

  /// One tile: the first `rows` along `axis` of the node `left`, times the
  /// lines from `start`, which stand for the `steps` along `inner`.
  Values multiply(NodeId left, Axis axis, Range rows, Axis inner, Range steps,
                  Int start);
  /// Register `vector` of line `line` of the lines from `start`.
  Value locate(Int start, Int line, Int vector = 0,
               std::optional<DType> of = {});
  Int getTransposedStart(size_t number) const {
    return static_cast<int64_t>(number + 1) * schedule.getBlockSize();
  }
  Value locateMasked(Int position) {
    return builder.offset(
        parameters.scratch, type,
        builder.add(nodes.getNumber(schedule.maskedStart), position));
  }
  Int countLanes(Axis axis, Int first, int64_t size) {
    return nodes.isMultiple(axis, size)
               ? size
               : builder.sub(nodes.getExtent(axis), first);
  }
  Value constant(double value, int64_t count) {
    return builder.constant(value, type, count);
  }
  Value apply(OpKind kind, ValueRange operands) {
    return emitPointwise(builder, kind, type,
                         kind == OpKind::Lt ? DType::Bool : type, operands);
  }

  CodeBuilder &builder;
  const AttentionSchedule &schedule;
  const LoopGraph &graph;
  Axis query, column, key;
  RegisterTile tile;
  DType type;
  int64_t lanes, width;
  KernelParameters parameters;
  NodeEmitter nodes;
  Int sumsStart;

  Value weightScale;
  Int firstQuery = 0, numQueries = 0;
};

} // namespace

Value AttentionEmitter::locate(Int start, Int line, Int vector,
                               std::optional<DType> of) {
  return builder.offset(
      builder.offset(parameters.scratch, type, start), of.value_or(type),
      builder.add(builder.mul(line, width), builder.mul(vector, lanes)));
}

Values AttentionEmitter::multiply(NodeId left, Axis axis, Range rows,
                                  Axis inner, Range steps, Int start) {
  // Rows past the end repeat the last.
  SmallVector<NodeEmitter::Cursor, 0> cursors;
  for (int64_t row = 0; row < tile.rows; ++row) {
    NodeEmitter::Scope scope(nodes);
    nodes.bind(axis, builder.min(builder.add(rows.begin, row),
                                 builder.sub(rows.end, 1)));
    cursors.push_back(nodes.startCursor(left, inner));
  }
  return tile.multiply(
      builder, builder.sub(steps.end, steps.begin),
      [&](Int step, int64_t row) {
        return nodes.get(cursors[row], builder.add(steps.begin, step));
      },
      [&](Int step, int64_t vector) {
        return builder.load(locate(start, step, vector), type, lanes);
      });
}

/// Stores the node `id` as a line for each step of `axis`.
void AttentionEmitter::transposeInto(Int start, NodeId id, Axis axis,
                                     Range range) {
  // Lanes past the last query must be defined, so they repeat others.
  Int lastVector = builder.div(builder.sub(numQueries, 1), lanes);
  builder.loop(0, tile.vectors, 1, [&](Int vector) {
    Int first = builder.add(
        firstQuery, builder.mul(builder.min(vector, lastVector), lanes));
    builder.loop(range.begin, range.end, lanes, [&](Int step) {
      Int line = builder.sub(step, range.begin);
      for (auto [lane, value] : llvm::enumerate(
               nodes.computeTransposed(id, {query, first}, {axis, step}, lanes,
                                       /*isAligned=*/axis != key)))
        builder.store(value,
                      locate(start,
                             builder.add(line, static_cast<int64_t>(lane)),
                             vector, graph[id].type),
                      graph[id].type);
    });
  });
}

/// The whole vectors of keys from the first to the last that a query sees.
AttentionEmitter::Range AttentionEmitter::findUnmaskedKeys() {
  Int numKeys = nodes.getExtent(key);
  Int numVectors = builder.ceilDiv(numKeys, lanes);
  const AttentionSchedule::Mask &mask = *schedule.mask;
  auto countMasked = [&](bool fromEnd) {
    Values count = {builder.toValue(0)};
    builder.loop(0, numVectors, 1, count, [&](Int step) {
      // The search is over once the count has fallen behind.
      builder.ifLess(builder.sub(step, 1), count[0], count, [&] {
        Int first = builder.mul(
            fromEnd ? builder.sub(builder.sub(numVectors, 1), step) : step,
            lanes);
        Int active = countLanes(key, first, lanes);
        Values seen = {emitConstant(builder, DType::Bool, 0, lanes)};
        Int numRows =
            graph[mask.condition].axes.contains(query) ? numQueries : 1;
        builder.loop(0, numRows, 1, seen, [&](Int row) {
          NodeEmitter::Scope scope(nodes);
          nodes.bind(query, builder.add(firstQuery, row));
          nodes.bindVector(key, first, lanes, active);
          Value kept = nodes.get(mask.condition, lanes);
          if (!mask.keeps)
            kept = emitPointwise(builder, OpKind::Not, DType::Bool, DType::Bool,
                                 kept);
          seen[0] = emitPointwise(builder, OpKind::Or, DType::Bool, DType::Bool,
                                  {seen[0], kept});
        });
        count[0] = emitPointwise(
            builder, OpKind::Select, DType::Int64, DType::Int64,
            {builder.any(builder.both(seen[0], builder.mask(lanes, 0, active))),
             count[0], builder.toValue(builder.add(count[0], 1))});
      });
    });
    return Int(count[0]);
  };
  Int end = builder.min(
      builder.mul(builder.sub(numVectors, countMasked(true)), lanes), numKeys);
  return {builder.min(builder.mul(countMasked(false), lanes), end), end};
}

void AttentionEmitter::multiplyKeys(Range keys) {
  const LoopNode &product = graph[*schedule.product];
  Axis depth = schedule.getInnerAxis();
  builder.loop(keys.begin, keys.end, tile.rows, [&](Int first) {
    Values sums =
        multiply(product.operands[1], key, {first, keys.end}, depth,
                 {0, nodes.getExtent(depth)}, schedule.getQueriesStart());
    Int line = builder.sub(first, keys.begin);
    for (auto [number, sum] : llvm::enumerate(sums))
      builder.store(sum, locate(0, line, static_cast<int64_t>(number)), type);
  });
}

/// Turns the block's products into weights, and gives the factor by which
/// earlier weights shrink.
Value AttentionEmitter::weighScores(Range keys, Values &running) {
  Int count = builder.sub(keys.end, keys.begin);
  Values largest = {running[Largest]};
  builder.loop(0, count, 1, largest, [&](Int line) {
    NodeEmitter::Scope scope(nodes);
    nodes.bind(key, builder.add(keys.begin, line));
    nodes.bindVector(query, firstQuery, width, numQueries);
    if (schedule.product)
      nodes.define(*schedule.product,
                   builder.load(locate(0, line), type, width));
    for (auto [number, id] : llvm::enumerate(schedule.transposedLoads))
      nodes.define(id, builder.load(locate(getTransposedStart(number), line, 0,
                                           graph[id].type),
                                    graph[id].type, width));
    Value score = nodes.get(schedule.getScores(), width);
    builder.store(score, locate(0, line), type);
    // A NaN need not be the largest, since its weight spoils the total.
    largest[0] = apply(OpKind::Select, {apply(OpKind::Lt, {largest[0], score}),
                                        score, largest[0]});
  });
  auto weigh = [&](Value score) {
    return apply(OpKind::Exp, apply(OpKind::Sub, {score, largest[0]}));
  };

  Values total = {constant(0, width)};
  builder.loop(0, count, 1, total, [&](Int line) {
    Value weight =
        apply(OpKind::Mul,
              {weigh(builder.load(locate(0, line), type, width)), weightScale});
    builder.store(weight, locate(0, line), type);
    total[0] = apply(OpKind::Add, {total[0], weight});
  });
  Value scale = weigh(running[Largest]);
  running = {largest[0], apply(OpKind::Fma, {running[Total], scale, total[0]})};
  return scale;
}

void AttentionEmitter::multiplyValues(Range keys, Value scale) {
  Int numColumns = nodes.getExtent(column);
  Values scales;
  for (int64_t first = 0; first < width; first += lanes)
    scales.push_back(builder.shuffle(
        scale, llvm::to_vector(llvm::seq(first, first + lanes))));
  builder.loop(0, numColumns, tile.rows, [&](Int first) {
    Values sums = multiply(schedule.getValues(), column, {first, numColumns},
                           key, keys, 0);
    for (auto [number, sum] : llvm::enumerate(sums)) {
      Value place = locate(sumsStart, first, static_cast<int64_t>(number));
      builder.store(apply(OpKind::Fma, {builder.load(place, type, lanes),
                                        scales[number % scales.size()], sum}),
                    place, type);
    }
  });
}

void AttentionEmitter::emitKeys(Range keys, Values &running) {
  builder.loop(
      keys.begin, keys.end, schedule.blockKeys, running, [&](Int first) {
        Range block = {
            first,
            builder.min(builder.add(first, schedule.blockKeys), keys.end)};
        if (schedule.product)
          multiplyKeys(block);
        for (auto [number, id] : llvm::enumerate(schedule.transposedLoads))
          transposeInto(getTransposedStart(number), id, key, block);
        multiplyValues(block, weighScores(block, running));
      });
}

/// Keys that are masked for every query, and so far below the largest score
/// that their weight is 0, add nothing unless a value is not finite.
void AttentionEmitter::emitMaskedKeys(Range keys) {
  builder.loop(0, nodes.getExtent(column), width, [&](Int first) {
    Values sum = {builder.load(locateMasked(first), type, width)};
    builder.loop(keys.begin, keys.end, 1, sum, [&](Int position) {
      NodeEmitter::Scope scope(nodes);
      nodes.bind(key, position);
      nodes.bindVector(column, first, width, countLanes(column, first, width));
      sum[0] = apply(OpKind::Fma, {nodes.get(schedule.getValues(), width),
                                   constant(0, width), sum[0]});
    });
    builder.store(sum[0], locateMasked(first), type);
  });
}

void AttentionEmitter::emitEpilogue(Value total) {
  // The block of scores is free to hold a line, and then a square.
  builder.store(apply(OpKind::Div, {constant(1, width), total}), locate(0, 0),
                type);
  auto locateInSquare = [&](Int row) { return locate(0, 1, row); };
  builder.loop(0, numQueries, lanes, [&](Int row) {
    Int vector = builder.div(row, lanes);
    Value inverse = builder.load(locate(0, 0, vector), type, lanes);
    builder.loop(0, nodes.getExtent(column), lanes, [&](Int first) {
      Values square;
      for (int64_t lane = 0; lane < lanes; ++lane)
        square.push_back(apply(
            OpKind::Mul,
            {builder.load(locate(sumsStart, builder.add(first, lane), vector),
                          type, lanes),
             inverse}));
      builder.transpose(square);
      for (int64_t lane = 0; lane < lanes; ++lane)
        builder.store(square[lane], locateInSquare(lane), type);

      builder.loop(
          0, builder.min(builder.sub(numQueries, row), lanes), 1,
          [&](Int lane) {
            NodeEmitter::Scope scope(nodes);
            nodes.bind(query, builder.add(firstQuery, builder.add(row, lane)));
            nodes.bindVector(column, first, lanes,
                             countLanes(column, first, lanes));
            Value result = builder.load(locateInSquare(lane), type, lanes);
            if (schedule.mask)
              result = apply(
                  OpKind::Add,
                  {result, builder.load(locateMasked(first), type, lanes)});
            nodes.define(schedule.attend, result);
            nodes.storeAll();
          });
    });
  });
}

void AttentionEmitter::emitUnit(Int unit) {
  firstQuery = builder.mul(
      builder.takeDigit(unit, builder.ceilDiv(nodes.getExtent(query), width)),
      width);
  numQueries = builder.min(countLanes(query, firstQuery, width), width);
  nodes.bindDigits(schedule.batch, unit);

  if (schedule.product) {
    const LoopNode &product = graph[*schedule.product];
    Axis depth = schedule.getInnerAxis();
    transposeInto(schedule.getQueriesStart(), product.operands[0], depth,
                  {0, nodes.getExtent(depth)});
  }
  // The sums, and what masked keys add to them.
  Int end = builder.add(nodes.getNumber(schedule.maskedStart),
                        nodes.getExtent(column));
  builder.loop(sumsStart, end, width, [&](Int position) {
    builder.store(constant(0, width), locate(position, 0), type);
  });

  Values running = {schedule.emitLowestScore(builder, width),
                    constant(0, width)};
  Int numKeys = nodes.getExtent(key);
  if (!schedule.mask) {
    emitKeys({0, numKeys}, running);
    return emitEpilogue(running[Total]);
  }

  // The unmasked keys come first, then those before them, and those after.
  Range unmasked = findUnmaskedKeys();
  builder.loop(0, 3, 1, running, [&](Int round) {
    auto pick = [&](Value condition, Int onTrue, Int onFalse) -> Int {
      return emitPointwise(
          builder, OpKind::Select, DType::Int64, DType::Int64,
          {condition, builder.toValue(onTrue), builder.toValue(onFalse)});
    };
    Value isFirst = builder.less(round, 1);
    Value isEarly = builder.less(round, 2);
    Range keys = {
        pick(isFirst, unmasked.begin, pick(isEarly, 0, unmasked.end)),
        pick(isFirst, unmasked.end, pick(isEarly, unmasked.begin, numKeys))};
    Value matters = builder.both(
        schedule.emitHasWeight(builder, nodes.get(schedule.mask->fill, width),
                               running[Largest], width),
        builder.mask(width, 0, numQueries));
    Int split = pick(isFirst, keys.end,
                     pick(builder.any(matters), keys.end, keys.begin));
    emitKeys({keys.begin, split}, running);
    emitMaskedKeys({split, keys.end});
  });
  emitEpilogue(running[Total]);
}

void AttentionEmitter::emit() {
  nodes.computeInvariants();
  weightScale = builder.splat(
      schedule.emitWeightScale(builder, nodes.getExtent(key)), width);
  builder.loop(parameters.firstUnit, parameters.endUnit, 1,
               [&](Int unit) { emitUnit(unit); });
}

void cpu::emitAttention(CodeBuilder &builder, const AttentionSchedule &schedule,
                        const KernelParameters &parameters) {
  AttentionEmitter(builder, schedule, parameters).emit();
}
