//===- Tile.cpp - A block's rectangle of a matrix product -----------------===//

#include "Tile.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace latten;
using namespace latten::gpu;
using llvm::ArrayRef;
using llvm::MutableArrayRef;

std::string Tile::print() const {
  return llvm::formatv("tile {0}/{1} x {2}/{3} layers {4}", rows, rowBands,
                       columns, columnBands, layers);
}

TileEmitter::TileEmitter(Block &block, NodeEmitter &nodes,
                         const LoopGraph &graph, const Tile &tile)
    : block(block), builder(block.getBuilder()), nodes(nodes), graph(graph),
      tile(tile), type(tile.type), sumType(computeType(type)),
      slabDepth(tile.getSlabDepth()), numThreads(tile.countThreads()) {}

//===----------------------------------------------------------------------===//
// Slabs
//===----------------------------------------------------------------------===//

/// Tensor cores read along the inner axis, and multiply-adds across it. The
/// padding spreads what a warp reads over the banks.
int64_t TileEmitter::getPitch(Side side) const {
  return tile.usesTensorCores() ? slabDepth + 8 : getSize(side) + Patch;
}

int64_t TileEmitter::countSlabElements(Side side) const {
  return getPitch(side) * (tile.usesTensorCores() ? getSize(side) : slabDepth);
}

TileEmitter::Slab TileEmitter::getSlab(Side side) const {
  return {side == Left ? 0 : countSlabElements(Left), getPitch(side)};
}

TileEmitter::Slab TileEmitter::getKeptSlab(Int firstStep) {
  int64_t start = countSlabElements(Left) + countSlabElements(Right);
  block.getSharedMemory((start + tile.columns * getPitch(Left)) * sizeOf(type));
  return {builder.add(start, builder.mul(firstStep, getPitch(Left))),
          getPitch(Left)};
}

Value TileEmitter::locate(const Slab &slab, Int outer, Int step) {
  Int position = tile.usesTensorCores()
                     ? builder.add(builder.mul(outer, slab.pitch), step)
                     : builder.add(builder.mul(step, slab.pitch), outer);
  int64_t size = countSlabElements(Left) + countSlabElements(Right);
  return builder.offset(block.getSharedMemory(size * sizeOf(type)), type,
                        builder.add(position, slab.start));
}

int64_t TileEmitter::chooseLanes(Axis axis, DType of) const {
  return std::gcd(graph.extents[axis],
                  std::min<int64_t>(AccessBytes / sizeOf(of), 4));
}

TileEmitter::Fetching TileEmitter::planFetching(Side side, const Factor &factor,
                                                Axis inner) const {
  auto strideAlong = [&](Axis axis) {
    return graph.getLargestStride(*factor.node, axis, chooseLanes(axis, type));
  };
  bool isAlongDepth = strideAlong(inner) <= strideAlong(factor.outer.axis);
  int64_t lanes = chooseLanes(isAlongDepth ? inner : factor.outer.axis, type);
  return {isAlongDepth, lanes, getSize(side) * slabDepth / numThreads / lanes};
}

TileEmitter::Place TileEmitter::getFetchPlace(Side side,
                                              const Fetching &fetching,
                                              int64_t number) {
  int64_t length = fetching.isAlongDepth ? slabDepth : getSize(side);
  Int first = builder.mul(block.getThread(), fetching.lanes);
  Int along = builder.rem(first, length);
  Int across = builder.add(builder.div(first, length),
                           number * numThreads * fetching.lanes / length);
  return fetching.isAlongDepth ? Place{across, along} : Place{along, across};
}

void TileEmitter::fetch(Side side, const Factor &factor, Span inner,
                        Values &fetched) {
  Fetching fetching = planFetching(side, factor, inner.axis);
  int64_t lanes = fetching.lanes > 1 ? fetching.lanes : 0;
  for (int64_t number = 0; number < fetching.count; ++number) {
    NodeEmitter::Scope scope(nodes);
    // What lies past an end repeats the last elements.
    auto bind = [&](Axis axis, Int position, int64_t size, bool isFetchAxis) {
      if (!nodes.isMultiple(axis, size))
        position = builder.min(
            position, graph.extents[axis] - (isFetchAxis ? fetching.lanes : 1));
      if (isFetchAxis)
        nodes.bindVector(axis, position, lanes, lanes);
      else
        nodes.bind(axis, position);
    };
    Place place = getFetchPlace(side, fetching, number);
    Int step = builder.add(inner.first, place.depth);
    bind(factor.outer.axis, builder.add(factor.outer.first, place.outer),
         getSize(side), !fetching.isAlongDepth);
    bind(inner.axis, step, slabDepth, fetching.isAlongDepth);
    Value value = nodes.get(*factor.node, lanes);
    if (!nodes.isMultiple(inner.axis, slabDepth))
      value = builder.apply(OpKind::Select, type,
                            {builder.less(step, graph.extents[inner.axis]),
                             value, emitConstant(builder, type, 0, lanes)});
    fetched.push_back(value);
  }
}

void TileEmitter::storeSlab(Side side, const Fetching &fetching,
                            ArrayRef<Value> &fetched) {
  Slab slab = getSlab(side);
  for (int64_t number = 0; number < fetching.count; ++number) {
    Value value = fetched.consume_front();
    auto [outer, step] = getFetchPlace(side, fetching, number);
    if (fetching.isAlongDepth == tile.usesTensorCores()) {
      builder.store(value, locate(slab, outer, step), type, nullptr,
                    fetching.lanes * sizeOf(type));
      continue;
    }
    for (int64_t lane = 0; lane < fetching.lanes; ++lane) {
      Value address = fetching.isAlongDepth
                          ? locate(slab, outer, builder.add(step, lane))
                          : locate(slab, builder.add(outer, lane), step);
      builder.store(builder.lane(value, lane), address, type);
    }
  }
}

void TileEmitter::keep(ArrayRef<Value> sums) {
  Slab slab = getKeptSlab(0);
  for (int64_t band = 0; band < tile.rowBands; ++band) {
    for (int64_t column = 0; column < tile.columnBands * Patch; ++column) {
      Values down;
      for (int64_t row = band * Patch; row < (band + 1) * Patch; ++row)
        down.push_back(builder.lane(
            sums[row * tile.columnBands + column / Patch], column % Patch));
      Int step =
          builder.add(getPatchStart(Right, column / Patch), column % Patch);
      builder.store(builder.pack(down),
                    locate(slab, getPatchStart(Left, band), step), type,
                    nullptr, AccessBytes);
    }
  }
}

//===----------------------------------------------------------------------===//
// Multiplying
//===----------------------------------------------------------------------===//

Values TileEmitter::getZeroSums() {
  int64_t count = tile.rows * tile.columns * tile.layers / numThreads;
  return tile.usesTensorCores()
             ? Values(count, emitConstant(builder, sumType, 0))
             : Values(count / Patch, emitConstant(builder, sumType, 0, Patch));
}

Int TileEmitter::getLayer() {
  return tile.layers == 1
             ? 0
             : builder.div(block.getThread(), numThreads / tile.layers);
}

Int TileEmitter::getPatchStart(Side side, int64_t band) {
  int64_t size =
      getSize(side) / (side == Left ? tile.rowBands : tile.columnBands);
  Int position = side == Left
                     ? builder.div(block.getThread(), tile.countThreadsAcross())
                     : block.getThread();
  return builder.add(builder.mul(builder.rem(position, size / Patch), Patch),
                     band * size);
}

void TileEmitter::multiplyPatches(const std::array<Slab, 2> &slabs,
                                  MutableArrayRef<Value> sums) {
  int64_t depth = slabDepth / tile.layers;
  // A step's addresses are these plus a constant, once ptxas has unrolled.
  std::array<Values, 2> starts;
  for (Side side : {Left, Right})
    for (int64_t band = 0;
         band < (side == Left ? tile.rowBands : tile.columnBands); ++band)
      starts[side].push_back(locate(slabs[side], getPatchStart(side, band),
                                    builder.mul(getLayer(), depth)));
  Values carried(sums.begin(), sums.end());
  builder.loop(0, depth, 1, carried, [&](Int step) {
    std::array<Values, 2> patches;
    for (Side side : {Left, Right})
      for (Value start : starts[side])
        patches[side].push_back(builder.load(
            builder.offset(start, type, builder.mul(step, slabs[side].pitch)),
            type, Patch, nullptr, std::min(Patch * sizeOf(type), AccessBytes)));
    Value *sum = carried.begin();
    for (int64_t row = 0; row < tile.rowBands * Patch; ++row) {
      Value left = builder.splat(
          builder.lane(patches[Left][row / Patch], row % Patch), Patch);
      for (Value right : patches[Right]) {
        *sum = builder.apply(OpKind::Fma, type, {left, right, *sum});
        ++sum;
      }
    }
  });
  llvm::copy(carried, sums.begin());
}

namespace {
/// The first element of this thread in the first 16 x 8 fragment of its warp.
/// Four warps lie down each band of 64 rows, and two across the tile.
struct Fragment {
  Fragment(CodeBuilder &builder, Int thread, int64_t columns)
      : group(builder.div(builder.rem(thread, WarpSize), 4)),
        pair(builder.mul(builder.rem(thread, 4), 2)),
        warpRow(builder.mul(builder.rem(builder.div(thread, WarpSize), 4), 16)),
        warpColumn(
            builder.mul(builder.div(thread, 4 * WarpSize), columns / 2)) {}
  Int group, pair, warpRow, warpColumn;
};
} // namespace

void TileEmitter::multiplyFragments(MutableArrayRef<Value> sums) {
  Fragment own(builder, block.getThread(), tile.columns);
  for (int64_t step = 0; step < slabDepth; step += 16) {
    auto loadWord = [&](Side side, int64_t outer, int64_t inner) {
      Int line =
          builder.add(side == Left ? own.warpRow : own.warpColumn, own.group);
      return builder.load(locate(getSlab(side), builder.add(line, outer),
                                 builder.add(own.pair, step + inner)),
                          DType::UInt32, 0);
    };
    MutableArrayRef<Value> rest = sums;
    for (int64_t row = 0; row < tile.rows; row += tile.rows / tile.rowBands) {
      Values left = {loadWord(Left, row, 0), loadWord(Left, row + 8, 0),
                     loadWord(Left, row, 8), loadWord(Left, row + 8, 8)};
      for (int64_t column = 0; column < tile.columns / 2; column += 8) {
        block.multiplyMatrices(
            type, left,
            {loadWord(Right, column, 0), loadWord(Right, column, 8)},
            rest.take_front(4));
        rest = rest.drop_front(4);
      }
    }
  }
}

void TileEmitter::multiply(const std::array<Factor, 2> &factors, Span inner,
                           Int end, MutableArrayRef<Value> sums) {
  llvm::SmallVector<Side, 2> sides = {Left, Right};
  if (!factors[Left].node)
    sides = {Right};
  auto fetchFrom = [&](Int step, Values &fetched) {
    fetched.clear();
    for (Side side : sides)
      fetch(side, factors[side], {inner.axis, step}, fetched);
  };
  Values carried;
  fetchFrom(inner.first, carried);
  size_t numFetched = carried.size();
  llvm::append_range(carried, sums);
  builder.loop(inner.first, end, slabDepth, carried, [&](Int step) {
    Values fetched(carried.begin(), carried.begin() + numFetched);
    ArrayRef<Value> rest = fetched;
    for (Side side : sides)
      storeSlab(side, planFetching(side, factors[side], inner.axis), rest);
    block.synchronize();
    Int next = builder.add(step, slabDepth);
    builder.ifLess(next, end, fetched, [&] { fetchFrom(next, fetched); });
    llvm::copy(fetched, carried.begin());

    MutableArrayRef<Value> own =
        MutableArrayRef(carried).drop_front(numFetched);
    if (tile.usesTensorCores())
      multiplyFragments(own);
    else
      multiplyPatches({factors[Left].node
                           ? getSlab(Left)
                           : getKeptSlab(builder.sub(step, inner.first)),
                       getSlab(Right)},
                      own);
    block.synchronize();
  });
  llvm::copy(ArrayRef(carried).drop_front(numFetched), sums.begin());
}

//===----------------------------------------------------------------------===//
// The epilogue
//===----------------------------------------------------------------------===//

Value TileEmitter::locateSum(Int layer, Int row, Int column) {
  int64_t length = tile.columns + Patch;
  int64_t size = tile.rows / tile.rowBands * length;
  return builder.offset(
      block.getSharedMemory(tile.layers * size * sizeOf(sumType)), sumType,
      builder.add(builder.add(builder.mul(row, length), column),
                  builder.mul(layer, size)));
}

/// Puts this thread's sums of one band of rows in shared memory.
void TileEmitter::storeBand(ArrayRef<Value> all, int64_t band) {
  size_t count = all.size() / tile.rowBands;
  for (auto [position, sum] : llvm::enumerate(all.slice(band * count, count))) {
    auto number = static_cast<int64_t>(position);
    if (tile.usesTensorCores()) {
      Fragment own(builder, block.getThread(), tile.columns);
      Int row =
          builder.add(builder.add(own.warpRow, own.group), number / 2 % 2 * 8);
      Int column = builder.add(builder.add(own.warpColumn, own.pair),
                               number / 4 * 8 + number % 2);
      builder.store(sum, locateSum(0, row, column), sumType);
      continue;
    }
    Int layer = getLayer();
    Int row = builder.add(getPatchStart(Left, 0), number / tile.columnBands);
    builder.store(
        sum,
        locateSum(layer, row, getPatchStart(Right, number % tile.columnBands)),
        sumType, nullptr, std::min(Patch * sizeOf(sumType), AccessBytes));
  }
}

/// Goes through shared memory, so that its stores coalesce and it is compiled
/// once.
void TileEmitter::emitEpilogue(ArrayRef<Value> sums, NodeId id, Span rows,
                               Span columns) {
  int64_t width = chooseLanes(columns.axis, sumType);
  int64_t lanes = width > 1 ? width : 0;
  int64_t bandRows = tile.rows / tile.rowBands;
  auto emitElement = [&](Int firstRow, Int element) {
    Int down = builder.div(element, tile.columns);
    Int across = builder.rem(element, tile.columns);
    Int row = builder.add(firstRow, down);
    Int column = builder.add(columns.first, across);
    Value isRow = builder.less(row, graph.extents[rows.axis]);
    Values none;
    builder.ifTrue(
        builder.both(isRow, builder.less(column, graph.extents[columns.axis])),
        none, [&] {
          NodeEmitter::Scope scope(nodes);
          nodes.bind(rows.axis, row);
          nodes.bindVector(columns.axis, column, lanes, lanes);
          Value total;
          for (int64_t layer = 0; layer < tile.layers; ++layer) {
            Value sum = builder.load(locateSum(layer, down, across), sumType,
                                     lanes, nullptr, width * sizeOf(sumType));
            total =
                total ? builder.apply(OpKind::Add, sumType, {total, sum}) : sum;
          }
          nodes.define(id, total);
          nodes.storeAll();
        });
  };
  builder.loop(0, tile.rowBands, 1, [&](Int band) {
    for (int64_t each = 0; each < tile.rowBands; ++each)
      builder.ifLess(each - 1, band, [&] {
        builder.ifLess(band, each + 1, [&] { storeBand(sums, each); });
      });
    block.synchronize();
    Int firstRow = builder.add(rows.first, builder.mul(band, bandRows));
    builder.loop(builder.mul(block.getThread(), width), bandRows * tile.columns,
                 numThreads * width,
                 [&](Int element) { emitElement(firstRow, element); });
    block.synchronize();
  });
}
