//===- EmitTiles.cpp - Code for a tile schedule ---------------------------===//

#include "Emit.h"
#include "latten/Conversion/Loops/NodeEmitter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace latten;
using namespace latten::cpu;
using Packing = TileSchedule::Packing;

/// Weights come from memory, in pieces too short for the processor to foresee.
static constexpr int64_t PrefetchedSteps = 24;

namespace {

/// A *tile* is numbered by its rows and a *panel* by its columns, both within
/// the unit's block.
class TileEmitter {
public:
  TileEmitter(CodeBuilder &builder, const TileSchedule &schedule,
              const KernelParameters &parameters)
      : builder(builder), schedule(schedule), graph(schedule.graph),
        axes(*graph.product), shape(schedule.tile), type(shape.type),
        lanes(shape.lanes), parameters(parameters),
        nodes(builder, graph, parameters.addresses),
        rows(nodes.getExtent(axes.row)), columns(nodes.getExtent(axes.column)),
        depth(nodes.getExtent(axes.depth)),
        paddedStretch(nodes.getNumber(schedule.paddedStretch)) {}

  void emit();

private:
  void emitUnit(Int unit);
  void emitStretch();
  void packRhs();
  Value computeRhs(Int panel, Int step, int64_t vector, int64_t ahead = 0);
  void packRhsTransposed();
  void packLhs(Int firstTile, Int endTile);
  void listOffsets();
  void prefetchRhs(Int tile, Int panel, Int step);
  Values multiply(Int tile, Int groupTile, Int panel);
  void emitTile(Int tile, Int groupTile, Int panel);
  void emitEpilogue(Int tile, Int panel, Value totals);

  Int firstRowOf(Int tile);
  /// The rows of a tile that exist.
  Int countTileRows() {
    return rows.known ? shape.rows : builder.min(rows, shape.rows);
  }
  Int firstColumnOf(Int panel) {
    return builder.add(blockColumn, builder.mul(panel, shape.columns()));
  }
  Value locateRhs(Int panel, Int step, Int vector);
  Value locateLhs(Int groupTile, Int row, Int step);
  Value locateOffset(Int step) {
    return builder.offset(locateLhs(0, 0, 0), DType::Int64, step);
  }
  void forPanel(Int panel, function_ref<void()> emit);
  bool bindColumns(Int panel, Int vector);
  NodeId getOperand(unsigned index) const {
    return graph[schedule.product].operands[index];
  }

  CodeBuilder &builder;
  const TileSchedule &schedule;
  const LoopGraph &graph;
  ProductAxes axes;
  RegisterTile shape;
  DType type;
  int64_t lanes;
  KernelParameters parameters;
  NodeEmitter nodes;
  Int rows, columns, depth, paddedStretch;

  // The current unit and stretch.
  Int blockRow = 0, blockColumn = 0, numTiles = 0, numPanels = 0;
  Int firstStep = 0, numSteps = 0;
  /// Where the next of either starts, and the vectors to prefetch at a time.
  Int nextColumn = 0, nextStep = 0, prefetchShare = 0;
  /// What the current code knows of its panel.
  enum class Panel : uint8_t { Any, Whole, Last } panelKind = Panel::Any;
};

} // namespace

/// The last tile moves up to overlap the one before, so that all are whole.
Int TileEmitter::firstRowOf(Int tile) {
  Int row = builder.add(blockRow, builder.mul(tile, shape.rows));
  return nodes.isMultiple(axes.row, shape.rows)
             ? row
             : builder.min(row, builder.sub(rows, countTileRows()));
}

Value TileEmitter::locateRhs(Int panel, Int step, Int vector) {
  Int line = builder.add(builder.mul(panel, paddedStretch), step);
  return builder.offset(parameters.scratch, type,
                        builder.add(builder.mul(line, shape.columns()),
                                    builder.mul(vector, lanes)));
}

Value TileEmitter::locateLhs(Int groupTile, Int row, Int step) {
  int64_t height = schedule.paddedTileRows();
  Int tile =
      builder.add(builder.mul(groupTile, builder.mul(paddedStretch, height)),
                  nodes.getNumber(schedule.lhsStart));
  Int within = schedule.lhsPacking == Packing::Across
                   ? builder.add(builder.mul(step, height), row)
                   : builder.add(step, builder.mul(row, paddedStretch));
  return builder.offset(parameters.scratch, type, builder.add(tile, within));
}

/// Without mask registers a masked access is slow, so a last panel that is not
/// whole gets code of its own.
void TileEmitter::forPanel(Int panel, function_ref<void()> emit) {
  if (shape.target->hasMaskRegisters || panelKind != Panel::Any ||
      nodes.isMultiple(axes.column, shape.columns()))
    return emit();
  if (columns.known && *columns.known < shape.columns()) {
    llvm::SaveAndRestore kind(panelKind, Panel::Last);
    return emit();
  }
  Int room = builder.sub(columns, firstColumnOf(panel));
  llvm::SaveAndRestore kind(panelKind, Panel::Whole);
  builder.ifLess(shape.columns() - 1, room, emit);
  panelKind = Panel::Last;
  builder.ifLess(room, shape.columns(), emit);
}

/// Binds nothing, and gives false, if no column of the vector exists.
bool TileEmitter::bindColumns(Int panel, Int vector) {
  Int first = builder.mul(vector, lanes);
  Int column = builder.add(firstColumnOf(panel), first);
  Int inLast = builder.sub(builder.rem(columns, shape.columns()), first);
  bool isWhole = panelKind == Panel::Whole ||
                 nodes.isMultiple(axes.column, shape.columns()) ||
                 inLast.known >= lanes;
  Int active = isWhole                    ? lanes
               : panelKind == Panel::Last ? inLast
                                          : builder.sub(columns, column);
  if (active.known && *active.known <= 0)
    return false;
  nodes.bindVector(axes.column, column, lanes, active);
  return true;
}

void TileEmitter::packRhs() {
  builder.loop(0, numSteps, 1, [&](Int step) {
    builder.loop(0, numPanels, 1, [&](Int panel) {
      forPanel(panel, [&] {
        for (int64_t vector = 0; vector < shape.vectors; ++vector)
          builder.store(computeRhs(panel, step, vector, PrefetchedSteps),
                        locateRhs(panel, step, vector), type);
      });
    });
  });
}

/// If `ahead` is not 0, also prefetches for that many steps later.
Value TileEmitter::computeRhs(Int panel, Int step, int64_t vector,
                              int64_t ahead) {
  NodeEmitter::Scope scope(nodes);
  nodes.bind(axes.depth, builder.add(firstStep, step));
  if (!bindColumns(panel, vector))
    return builder.constant(0, type, lanes);
  if (ahead)
    nodes.prefetch(getOperand(1), axes.depth, ahead);
  return nodes.get(getOperand(1), lanes);
}

void TileEmitter::packRhsTransposed() {
  builder.loop(0, builder.mul(numPanels, shape.vectors), 1, [&](Int number) {
    Int panel = builder.div(number, shape.vectors);
    Int vector = builder.rem(number, shape.vectors);
    Int column = builder.add(blockColumn, builder.mul(number, lanes));
    // A panel may reach past the last column by whole vectors.
    if (!nodes.isMultiple(axes.column, shape.columns()))
      column = builder.min(
          column,
          builder.mul(builder.div(builder.sub(columns, 1), lanes), lanes));
    builder.loop(0, numSteps, lanes, [&](Int step) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        NodeEmitter::Scope scope(nodes);
        nodes.bind(axes.column, column);
        nodes.bindVector(axes.depth, builder.add(firstStep, step), lanes,
                         lanes);
        nodes.prefetch(getOperand(1), axes.column, lanes + lane);
      }
      Values square = nodes.computeTransposed(
          getOperand(1), {axes.column, column},
          {axes.depth, builder.add(firstStep, step)}, lanes);
      for (int64_t lane = 0; lane < lanes; ++lane)
        builder.store(square[lane],
                      locateRhs(panel, builder.add(step, lane), vector), type);
    });
  });
}

void TileEmitter::packLhs(Int firstTile, Int endTile) {
  if (schedule.lhsPacking == Packing::AlongDepth) {
    builder.loop(0, countTileRows(), 1, [&](Int row) {
      builder.loop(0, numSteps, lanes, [&](Int step) {
        NodeEmitter::Scope scope(nodes);
        nodes.bind(axes.row, builder.add(firstRowOf(firstTile), row));
        Int position = builder.add(firstStep, step);
        nodes.bindVector(axes.depth, position, lanes,
                         builder.sub(numSteps, step));
        Value value = nodes.get(getOperand(0), lanes);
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
                       countTileRows());
      nodes.prefetch(getOperand(0), axes.depth, PrefetchedSteps);
      Value value = nodes.get(getOperand(0), schedule.paddedTileRows());
      builder.store(value, locateLhs(builder.sub(tile, firstTile), 0, step),
                    type);
    });
  });
}

void TileEmitter::listOffsets() {
  IndexExpr offset = graph[getOperand(0)].index.separate(axes.depth)->first;
  builder.loop(0, numSteps, 1, [&](Int step) {
    NodeEmitter::Scope scope(nodes);
    nodes.bind(axes.depth, builder.add(firstStep, step));
    builder.store(builder.toValue(nodes.evaluate(offset)), locateOffset(step),
                  DType::Int64);
  });
}

/// Prefetches a share of the vectors of `panel` in the next stretch or block.
/// Each tile asks for the same number before each few steps.
void TileEmitter::prefetchRhs(Int tile, Int panel, Int step) {
  constexpr int64_t few = RegisterTile::StepsBetweenChores;
  Int first =
      builder.mul(builder.add(builder.mul(tile, builder.ceilDiv(numSteps, few)),
                              builder.div(step, few)),
                  prefetchShare);
  builder.loop(first, builder.add(first, prefetchShare), 1, [&](Int number) {
    NodeEmitter::Scope scope(nodes);
    Int column = builder.add(nextColumn, builder.mul(panel, shape.columns()));
    if (schedule.rhsPacking == Packing::Across) {
      Int vector = builder.takeDigit(number, shape.vectors);
      nodes.bind(axes.depth,
                 builder.add(nextStep, builder.min(number, numSteps)));
      nodes.bindVector(axes.column,
                       builder.add(column, builder.mul(vector, lanes)), lanes,
                       lanes);
    } else {
      nodes.bind(
          axes.column,
          builder.add(column, builder.takeDigit(number, shape.columns())));
      nodes.bindVector(
          axes.depth,
          builder.add(nextStep,
                      builder.min(builder.mul(number, lanes), numSteps)),
          lanes, lanes);
    }
    nodes.prefetch(getOperand(1), axes.depth, 0);
  });
}

/// The sums of one tile over the current stretch, row by row.
Values TileEmitter::multiply(Int tile, Int groupTile, Int panel) {
  // Rows that do not exist repeat the last.
  SmallVector<Int> tileRows;
  for (int64_t row = 0; row < shape.rows; ++row)
    tileRows.push_back(builder.min(row, builder.sub(countTileRows(), 1)));
  Int firstRow = firstRowOf(tile);
  auto loadRight = [&](Int step, int64_t vector) {
    return schedule.rhsPacking == Packing::None
               ? computeRhs(panel, step, vector)
               : builder.load(locateRhs(panel, step, vector), type, lanes);
  };

  SmallVector<NodeEmitter::Cursor, 0> cursors;
  for (Int row : schedule.copiesLhs() ? ArrayRef<Int>() : tileRows) {
    NodeEmitter::Scope scope(nodes);
    nodes.bind(axes.row, builder.add(firstRow, row));
    cursors.push_back(nodes.startCursor(getOperand(0), axes.depth));
  }
  Value offset;
  auto loadLeft = [&](Int step, int64_t row) {
    if (schedule.copiesLhs())
      return builder.load(locateLhs(groupTile,
                                    schedule.lhsPacking == Packing::Across
                                        ? row
                                        : tileRows[row],
                                    step),
                          type, 0);
    if (schedule.lhsPacking == Packing::Offsets && row == 0)
      offset = builder.load(locateOffset(step), DType::Int64, 0);
    return nodes.get(cursors[row], builder.add(firstStep, step), offset);
  };

  if (!schedule.prefetchesRhs)
    return shape.multiply(builder, numSteps, loadLeft, loadRight);
  return shape.multiply(builder, numSteps, loadLeft, loadRight,
                        [&](Int step) { prefetchRhs(tile, panel, step); });
}

/// Goes through memory, so that a large epilogue is compiled once, not once for
/// each register of the tile.
void TileEmitter::emitEpilogue(Int tile, Int panel, Value totals) {
  Int firstRow = firstRowOf(tile);
  Int overlap = 0;
  if (!nodes.isMultiple(axes.row, shape.rows))
    overlap = builder.sub(builder.add(blockRow, builder.mul(tile, shape.rows)),
                          firstRow);

  int cost = graph.getTotalCost();
  builder.loop(overlap, countTileRows(), 1, [&](Int row) {
    auto emitVector = [&](Int vector) {
      NodeEmitter::Scope scope(nodes);
      nodes.bind(axes.row, builder.add(firstRow, row));
      if (!bindColumns(panel, vector))
        return;
      Int place = builder.add(builder.mul(row, shape.vectors), vector);
      nodes.define(
          schedule.product,
          builder.load(builder.offset(totals, type, builder.mul(place, lanes)),
                       type, lanes));
      nodes.storeAll();
    };
    constexpr int mostUnrolledCost = 24;
    if (cost > mostUnrolledCost)
      return builder.loop(0, shape.vectors, 1, emitVector);
    for (int64_t vector = 0; vector < shape.vectors; ++vector)
      emitVector(vector);
  });
}

void TileEmitter::emitTile(Int tile, Int groupTile, Int panel) {
  Values sums = multiply(tile, groupTile, panel);

  Int number = builder.add(
      builder.mul(tile, nodes.getNumber(schedule.blockPanels)), panel);
  Value totals = builder.offset(
      parameters.scratch, type,
      builder.add(nodes.getNumber(schedule.totalsStart),
                  builder.mul(number, nodes.getNumber(schedule.totalsStride))));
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
  builder.ifLess(builder.sub(depth, 1), builder.add(firstStep, numSteps), [&] {
    forPanel(panel, [&] { emitEpilogue(tile, panel, totals); });
  });
}

void TileEmitter::emitStretch() {
  if (schedule.prefetchesRhs) {
    nextStep = builder.add(firstStep, numSteps);
    nextColumn = builder.add(
        blockColumn, builder.mul(builder.div(nextStep, depth),
                                 builder.mul(numPanels, shape.columns())));
    nextStep = builder.rem(nextStep, depth);
    prefetchShare = builder.ceilDiv(
        RegisterTile::StepsBetweenChores * shape.vectors, numTiles);
  }
  if (schedule.rhsPacking == Packing::Across)
    packRhs();
  else if (schedule.rhsPacking == Packing::AlongDepth)
    packRhsTransposed();
  if (schedule.lhsPacking == Packing::Offsets)
    listOffsets();

  Int groupTiles = nodes.getNumber(schedule.groupTiles);
  builder.loop(0, numTiles, groupTiles, [&](Int firstTile) {
    Int endTile = builder.min(builder.add(firstTile, groupTiles), numTiles);
    if (schedule.copiesLhs())
      packLhs(firstTile, endTile);
    builder.loop(0, numPanels, 1, [&](Int panel) {
      auto emitGroup = [&] {
        if (groupTiles.known == 1)
          return emitTile(firstTile, 0, panel);
        builder.loop(firstTile, endTile, 1, [&](Int tile) {
          emitTile(tile, builder.sub(tile, firstTile), panel);
        });
      };
      if (schedule.rhsPacking == Packing::None)
        return forPanel(panel, emitGroup);
      emitGroup();
    });
  });
}

void TileEmitter::emitUnit(Int unit) {
  /// Gives the first element of a block, and how many pieces of `size` it has.
  auto takeBlock = [&](Int extent, int64_t size, Int most) {
    Int pieces = builder.ceilDiv(extent, size);
    Int first = builder.mul(
        builder.takeDigit(unit, builder.ceilDiv(pieces, most)), most);
    bool isEven =
        pieces.known && most.known && *pieces.known % *most.known == 0;
    return std::pair(builder.mul(first, size),
                     isEven ? most
                            : builder.min(builder.sub(pieces, first), most));
  };
  std::tie(blockColumn, numPanels) = takeBlock(
      columns, shape.columns(), nodes.getNumber(schedule.blockPanels));
  std::tie(blockRow, numTiles) =
      takeBlock(rows, shape.rows, nodes.getNumber(schedule.blockTiles));
  nodes.bindDigits(schedule.batch, unit);

  Int stretch = nodes.getNumber(schedule.stretch);
  builder.loop(0, depth, stretch, [&](Int step) {
    firstStep = step;
    numSteps = nodes.isMultiple(axes.depth, schedule.stretch)
                   ? stretch
                   : builder.min(builder.sub(depth, step), stretch);
    emitStretch();
  });
}

void TileEmitter::emit() {
  nodes.computeInvariants();
  builder.loop(parameters.firstUnit, parameters.endUnit, 1,
               [&](Int unit) { emitUnit(unit); });
}

void cpu::emitTiles(CodeBuilder &builder, const TileSchedule &schedule,
                    const KernelParameters &parameters) {
  TileEmitter(builder, schedule, parameters).emit();
}
