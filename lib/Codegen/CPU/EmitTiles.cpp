//===- EmitTiles.cpp - The code of a matrix product -----------------------===//

#include "Emit.h"

#include "latten/Conversion/Loops/NodeEmitter.h"

using namespace mlir;
using namespace latten;
using namespace latten::cpu;
using Packing = TileSchedule::Packing;

namespace {

/// A *tile* is numbered by its rows and a *panel* by its columns, both within
/// the unit's block.
class TileEmitter {
public:
  TileEmitter(CodeBuilder &builder, const TileSchedule &schedule,
              const KernelParameters &parameters)
      : builder(builder), schedule(schedule), graph(schedule.graph),
        axes(*graph.product), type(schedule.type), lanes(schedule.lanes),
        parameters(parameters), nodes(builder, graph, parameters.addresses) {}
  void emit();

private:
  void emitUnit(Int unit);
  void emitStretch();
  void packRhs();
  void packRhsTransposed();
  void packLhs(Int firstTile, Int endTile);
  Values multiply(Int tile, Int groupTile, Int panel);
  void emitTile(Int tile, Int groupTile, Int panel);
  void emitEpilogue(Int tile, Int panel, Value totals);

  Int firstRowOf(Int tile);
  Int firstColumnOf(Int panel) {
    return builder.add(blockColumn, builder.mul(panel, schedule.tileColumns()));
  }
  Value locateRhs(Int panel, Int step, Int vector);
  Value locateLhs(Int groupTile, Int row, Int step);
  void bindColumns(Int panel, Int vector);
  Value getOperand(unsigned index, int64_t count) {
    return nodes.get(graph[schedule.product].operands[index], count);
  }

  CodeBuilder &builder;
  const TileSchedule &schedule;
  const LoopGraph &graph;
  ProductAxes axes;
  DType type;
  int64_t lanes;
  KernelParameters parameters;
  NodeEmitter nodes;

  // The current unit and stretch.
  Int blockRow = 0, blockColumn = 0, numTiles = 0, numPanels = 0;
  Int firstStep = 0, numSteps = 0;
};

} // namespace

/// The last tile moves up to overlap the one before, so that all are whole.
Int TileEmitter::firstRowOf(Int tile) {
  Int row = builder.add(blockRow, builder.mul(tile, schedule.tileRows));
  return schedule.rows % schedule.tileRows
             ? builder.min(row, schedule.rows - schedule.tileRows)
             : row;
}

Value TileEmitter::locateRhs(Int panel, Int step, Int vector) {
  Int line = builder.add(builder.mul(panel, schedule.paddedStretch()), step);
  return builder.offset(parameters.scratch, type,
                        builder.add(builder.mul(line, schedule.tileColumns()),
                                    builder.mul(vector, lanes)));
}

Value TileEmitter::locateLhs(Int groupTile, Int row, Int step) {
  int64_t height = schedule.paddedTileRows();
  int64_t length = schedule.paddedStretch();
  Int tile = builder.add(builder.mul(groupTile, height * length),
                         schedule.packedRhsSize());
  Int within = schedule.lhsPacking == Packing::Across
                   ? builder.add(builder.mul(step, height), row)
                   : builder.add(step, builder.mul(row, length));
  return builder.offset(parameters.scratch, type, builder.add(tile, within));
}

void TileEmitter::bindColumns(Int panel, Int vector) {
  Int column = builder.add(firstColumnOf(panel), builder.mul(vector, lanes));
  int64_t inLastPanel = schedule.columns % schedule.tileColumns();
  bool isWhole = inLastPanel == 0 ||
                 (vector.known && (*vector.known + 1) * lanes <= inLastPanel);
  nodes.bindVector(axes.column, column, lanes,
                   isWhole ? lanes : builder.sub(schedule.columns, column));
}

void TileEmitter::packRhs() {
  builder.loop(0, numSteps, 1, [&](Int step) {
    builder.loop(0, numPanels, 1, [&](Int panel) {
      for (int64_t vector = 0; vector < schedule.tileVectors; ++vector) {
        NodeEmitter::Scope scope(nodes);
        nodes.bind(axes.depth, builder.add(firstStep, step));
        bindColumns(panel, vector);
        Value value = getOperand(1, lanes);
        builder.store(value, locateRhs(panel, step, vector), type);
      }
    });
  });
}

void TileEmitter::packRhsTransposed() {
  builder.loop(
      0, builder.mul(numPanels, schedule.tileVectors), 1, [&](Int number) {
        Int panel = builder.div(number, schedule.tileVectors);
        Int vector = builder.rem(number, schedule.tileVectors);
        Int column = builder.add(blockColumn, builder.mul(number, lanes));
        // A panel may reach past the last column by whole vectors.
        if (schedule.columns % schedule.tileColumns())
          column = builder.min(column, (schedule.columns - 1) / lanes * lanes);
        builder.loop(0, numSteps, lanes, [&](Int step) {
          Values square = nodes.computeTransposed(
              graph[schedule.product].operands[1], {axes.column, column},
              {axes.depth, builder.add(firstStep, step)}, lanes);
          for (int64_t lane = 0; lane < lanes; ++lane)
            builder.store(square[lane],
                          locateRhs(panel, builder.add(step, lane), vector),
                          type);
        });
      });
}

void TileEmitter::packLhs(Int firstTile, Int endTile) {
  if (schedule.lhsPacking == Packing::AlongDepth) {
    builder.loop(0, schedule.tileRows, 1, [&](Int row) {
      builder.loop(0, numSteps, lanes, [&](Int step) {
        NodeEmitter::Scope scope(nodes);
        nodes.bind(axes.row, builder.add(firstRowOf(firstTile), row));
        Int position = builder.add(firstStep, step);
        nodes.bindVector(axes.depth, position, lanes,
                         builder.sub(numSteps, step));
        Value value = getOperand(0, lanes);
        builder.store(value, locateLhs(0, row, step), type);
      });
    });
    return;
  }
  builder.loop(0, numSteps, 1, [&](Int step) {
    builder.loop(firstTile, endTile, 1, [&](Int tile) {
      NodeEmitter::Scope scope(nodes);
      nodes.bind(axes.depth, builder.add(firstStep, step));
      nodes.bindVector(axes.row, firstRowOf(tile), schedule.paddedTileRows(),
                       schedule.tileRows);
      Value value = getOperand(0, schedule.paddedTileRows());
      builder.store(value, locateLhs(builder.sub(tile, firstTile), 0, step),
                    type);
    });
  });
}

/// The sums of one tile over the current stretch, row by row.
Values TileEmitter::multiply(Int tile, Int groupTile, Int panel) {
  Int firstRow = firstRowOf(tile);
  Values sums(schedule.tileRows * schedule.tileVectors,
              emitConstant(builder, type, 0, lanes));
  builder.loop(0, numSteps, 1, sums, [&](Int step) {
    Int position = builder.add(firstStep, step);
    Values right;
    for (int64_t vector = 0; vector < schedule.tileVectors; ++vector) {
      NodeEmitter::Scope scope(nodes);
      if (schedule.rhsPacking != Packing::None) {
        right.push_back(
            builder.load(locateRhs(panel, step, vector), type, lanes));
        continue;
      }
      nodes.bind(axes.depth, position);
      bindColumns(panel, vector);
      right.push_back(getOperand(1, lanes));
    }
    Value *sum = sums.begin();
    for (int64_t row = 0; row < schedule.tileRows; ++row) {
      NodeEmitter::Scope scope(nodes);
      nodes.bind(axes.depth, position);
      nodes.bind(axes.row, builder.add(firstRow, row));
      Value left =
          schedule.lhsPacking == Packing::None
              ? getOperand(0, lanes)
              : builder.splat(
                    builder.load(locateLhs(groupTile, row, step), type, 0),
                    lanes);
      for (Value factor : right) {
        *sum = emitPointwise(builder, OpKind::Fma, type, type,
                             {left, factor, *sum});
        ++sum;
      }
    }
  });
  return sums;
}

/// Goes through memory, so that a large epilogue is compiled once, not once for
/// each register of the tile.
void TileEmitter::emitEpilogue(Int tile, Int panel, Value totals) {
  Int firstRow = firstRowOf(tile);
  Int overlap = 0;
  if (schedule.rows % schedule.tileRows)
    overlap = builder.sub(
        builder.add(blockRow, builder.mul(tile, schedule.tileRows)), firstRow);
  int cost = 0;
  for (const LoopNode &node : graph.getNodes())
    cost += getCost(node);

  builder.loop(overlap, schedule.tileRows, 1, [&](Int row) {
    auto emitVector = [&](Int vector) {
      NodeEmitter::Scope scope(nodes);
      nodes.bind(axes.row, builder.add(firstRow, row));
      bindColumns(panel, vector);
      Int place = builder.add(builder.mul(row, schedule.tileVectors), vector);
      nodes.define(
          schedule.product,
          builder.load(builder.offset(totals, type, builder.mul(place, lanes)),
                       type, lanes));
      nodes.storeAll();
    };
    constexpr int mostUnrolledCost = 24;
    if (cost > mostUnrolledCost)
      return builder.loop(0, schedule.tileVectors, 1, emitVector);
    for (int64_t vector = 0; vector < schedule.tileVectors; ++vector)
      emitVector(vector);
  });
}

void TileEmitter::emitTile(Int tile, Int groupTile, Int panel) {
  Values sums = multiply(tile, groupTile, panel);
  Int start = schedule.packedRhsSize() + schedule.packedLhsSize();
  if (schedule.stretch < schedule.depth) {
    Int number = builder.add(builder.mul(tile, schedule.blockPanels), panel);
    start = builder.add(
        start, builder.mul(number, schedule.tileRows * schedule.tileColumns()));
  }
  Value totals = builder.offset(parameters.scratch, type, start);
  auto locateSum = [&](size_t number) {
    return builder.offset(totals, type, static_cast<int64_t>(number) * lanes);
  };
  builder.ifLess(0, firstStep, sums, [&] {
    for (auto [number, sum] : llvm::enumerate(sums))
      sum = emitPointwise(builder, OpKind::Add, type, type,
                          {sum, builder.load(locateSum(number), type, lanes)});
  });
  for (auto [number, sum] : llvm::enumerate(sums))
    builder.store(sum, locateSum(number), type);
  builder.ifLess(schedule.depth - 1, builder.add(firstStep, numSteps),
                 [&] { emitEpilogue(tile, panel, totals); });
}

void TileEmitter::emitStretch() {
  if (schedule.rhsPacking == Packing::Across)
    packRhs();
  else if (schedule.rhsPacking == Packing::AlongDepth)
    packRhsTransposed();
  builder.loop(0, numTiles, schedule.groupTiles, [&](Int firstTile) {
    auto emitPanels = [&](Int tile, Int groupTile) {
      builder.loop(0, numPanels, 1,
                   [&](Int panel) { emitTile(tile, groupTile, panel); });
    };
    Int endTile =
        builder.min(builder.add(firstTile, schedule.groupTiles), numTiles);
    if (schedule.lhsPacking != Packing::None)
      packLhs(firstTile, endTile);
    if (schedule.groupTiles == 1)
      return emitPanels(firstTile, 0);
    builder.loop(firstTile, endTile, 1, [&](Int tile) {
      emitPanels(tile, builder.sub(tile, firstTile));
    });
  });
}

void TileEmitter::emitUnit(Int unit) {
  auto takeDigit = [&](int64_t base) {
    Int digit = builder.rem(unit, base);
    unit = builder.div(unit, base);
    return digit;
  };
  /// Gives the first element of a block, and how many pieces of `size` it has.
  auto takeBlock = [&](int64_t extent, int64_t size, int64_t most) {
    int64_t pieces = llvm::divideCeilSigned(extent, size);
    Int first =
        builder.mul(takeDigit(llvm::divideCeilSigned(pieces, most)), most);
    Int count =
        pieces % most ? builder.min(builder.sub(pieces, first), most) : most;
    return std::pair(builder.mul(first, size), count);
  };
  std::tie(blockColumn, numPanels) =
      takeBlock(schedule.columns, schedule.tileColumns(), schedule.blockPanels);
  std::tie(blockRow, numTiles) =
      takeBlock(schedule.rows, schedule.tileRows, schedule.blockTiles);
  SmallVector<Axis, 8> batch = schedule.batch.list();
  for (Axis axis : llvm::reverse(batch))
    nodes.bind(axis, takeDigit(graph.extents[axis]));

  builder.loop(0, schedule.depth, schedule.stretch, [&](Int step) {
    firstStep = step;
    numSteps =
        schedule.depth % schedule.stretch
            ? builder.min(builder.sub(schedule.depth, step), schedule.stretch)
            : schedule.stretch;
    emitStretch();
  });
}

void TileEmitter::emit() {
  for (auto [id, node] : llvm::enumerate(graph.getNodes()))
    if (node.axes.empty())
      nodes.get(id);
  builder.loop(parameters.firstUnit, parameters.endUnit, 1,
               [&](Int unit) { emitUnit(unit); });
}

void cpu::emitTiles(CodeBuilder &builder, const TileSchedule &schedule,
                    const KernelParameters &parameters) {
  TileEmitter(builder, schedule, parameters).emit();
}
