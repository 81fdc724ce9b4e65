//===- EmitProducts.cpp - The code of a matrix product --------------------===//

#include "Products.h"

#include "latten/Conversion/Loops/NodeEmitter.h"

#include <numeric>

using namespace latten;
using namespace latten::gpu;
using llvm::SmallVector;

/// The square is cut into bands of this many rows, and of as many columns.
static constexpr int64_t Band = 64;
/// For multiply-adds, a thread has a patch of this side in each pair of bands.
static constexpr int64_t Patch = 4;

namespace {

class ProductEmitter {
public:
  ProductEmitter(Block &block, const ProductSchedule &schedule);
  void emit();

private:
  /// One operand. *Outer* is its row axis on the left and its column axis on
  /// the right.
  struct Factor {
    NodeId node;
    Axis outer;
    Int firstOuter = 0;
    /// Threads fetch `lanes` consecutive elements, along the inner axis or not.
    bool fetchesAlongDepth;
    int64_t lanes;
    /// Where its slab starts in shared memory, in elements.
    int64_t start;
  };
  struct Place {
    Int outer, depth;
  };

  Factor describeFactor(size_t index) const;
  int64_t countFetches(const Factor &factor) const {
    return side * schedule.slabDepth / BlockSize / factor.lanes;
  }
  Place getFetchPlace(const Factor &factor, int64_t fetch);
  void fetch(Int firstStep, Values &fetched);
  void storeSlabs(llvm::ArrayRef<Value> fetched);
  Value locate(const Factor &factor, Int outer, Int depth);
  void multiplyPatches(llvm::MutableArrayRef<Value> sums);
  void multiplyFragments(llvm::MutableArrayRef<Value> sums);
  void storeBand(llvm::ArrayRef<Value> sums, int64_t band);
  Value locateSum(Int row, Int column);
  void emitEpilogue(llvm::ArrayRef<Value> sums);
  int64_t chooseLanes(Axis axis, DType of) const {
    return std::gcd(graph.extents[axis],
                    std::min<int64_t>(AccessBytes / sizeOf(of), 4));
  }

  Block &block;
  CodeBuilder &builder;
  const ProductSchedule &schedule;
  const LoopGraph &graph;
  NodeEmitter nodes;
  Axis depth;
  DType type, sumType;
  int64_t side, numBands;
  bool usesTensorCores;
  /// Tensor cores read along the inner axis, and multiply-adds across it. The
  /// padding spreads what a warp reads over the banks.
  int64_t pitch, slabSize;
  SmallVector<Factor, 2> factors;
  Int endStep = 0;
};

} // namespace

ProductEmitter::ProductEmitter(Block &block, const ProductSchedule &schedule)
    : block(block), builder(block.getBuilder()), schedule(schedule),
      graph(schedule.graph), nodes(builder, graph, block.getAddresses()),
      depth(graph.product->depth), type(schedule.getFactorType()),
      sumType(computeType(type)), side(schedule.side), numBands(side / Band),
      usesTensorCores(isHalf(type)),
      pitch(usesTensorCores ? schedule.slabDepth + 8 : side + Patch),
      slabSize(pitch * (usesTensorCores ? side : schedule.slabDepth)),
      factors{describeFactor(0), describeFactor(1)} {}

ProductEmitter::Factor ProductEmitter::describeFactor(size_t index) const {
  NodeId node = schedule.factors[index];
  Axis outer = index == 0 ? graph.product->row : graph.product->column;
  bool alongDepth = graph.getLargestStride(node, depth) <=
                    graph.getLargestStride(node, outer);
  return {node,
          outer,
          0,
          alongDepth,
          chooseLanes(alongDepth ? depth : outer, type),
          static_cast<int64_t>(index) * slabSize};
}

Value ProductEmitter::locate(const Factor &factor, Int outer, Int step) {
  Int position = usesTensorCores ? builder.add(builder.mul(outer, pitch), step)
                                 : builder.add(builder.mul(step, pitch), outer);
  return builder.offset(block.getSharedMemory(2 * slabSize * sizeOf(type)),
                        type, builder.add(position, factor.start));
}

ProductEmitter::Place ProductEmitter::getFetchPlace(const Factor &factor,
                                                    int64_t fetch) {
  int64_t length = factor.fetchesAlongDepth ? schedule.slabDepth : side;
  Int first = builder.mul(block.getThread(), factor.lanes);
  Int along = builder.rem(first, length);
  Int across = builder.add(builder.div(first, length),
                           fetch * BlockSize * factor.lanes / length);
  return factor.fetchesAlongDepth ? Place{across, along} : Place{along, across};
}

/// Appends this thread's share of the slabs that start at `firstStep`.
void ProductEmitter::fetch(Int firstStep, Values &fetched) {
  for (const Factor &factor : factors) {
    int64_t lanes = factor.lanes > 1 ? factor.lanes : 0;
    for (int64_t number = 0; number < countFetches(factor); ++number) {
      NodeEmitter::Scope scope(nodes);
      // What lies past an end repeats the last elements.
      auto bind = [&](Axis axis, Int position, bool isFetchAxis) {
        if (!isFetchAxis)
          return nodes.bind(axis,
                            builder.min(position, graph.extents[axis] - 1));
        nodes.bindVector(
            axis, builder.min(position, graph.extents[axis] - factor.lanes),
            lanes, lanes);
      };
      Place place = getFetchPlace(factor, number);
      Int step = builder.add(firstStep, place.depth);
      bind(factor.outer, builder.add(factor.firstOuter, place.outer),
           !factor.fetchesAlongDepth);
      bind(depth, step, factor.fetchesAlongDepth);
      Value value = nodes.get(factor.node, lanes);
      if (graph.extents[depth] % schedule.slabDepth != 0)
        value = emitPointwise(builder, OpKind::Select, type, type,
                              {builder.less(step, endStep), value,
                               emitConstant(builder, type, 0, lanes)});
      fetched.push_back(value);
    }
  }
}

void ProductEmitter::storeSlabs(llvm::ArrayRef<Value> fetched) {
  for (const Factor &factor : factors) {
    for (int64_t number = 0; number < countFetches(factor); ++number) {
      Value value = fetched.consume_front();
      auto [outer, step] = getFetchPlace(factor, number);
      if (factor.fetchesAlongDepth == usesTensorCores) {
        builder.store(value, locate(factor, outer, step), type, nullptr,
                      factor.lanes * sizeOf(type));
        continue;
      }
      for (int64_t lane = 0; lane < factor.lanes; ++lane) {
        Value address = factor.fetchesAlongDepth
                            ? locate(factor, outer, builder.add(step, lane))
                            : locate(factor, builder.add(outer, lane), step);
        builder.store(builder.lane(value, lane), address, type);
      }
    }
  }
}

/// `sums` has a vector for each row of each patch, in row-major order.
void ProductEmitter::multiplyPatches(llvm::MutableArrayRef<Value> sums) {
  std::array<Int, 2> firsts = {
      builder.mul(builder.div(block.getThread(), Band / Patch), Patch),
      builder.mul(builder.rem(block.getThread(), Band / Patch), Patch)};
  Values carried(sums.begin(), sums.end());
  builder.loop(0, schedule.slabDepth, 1, carried, [&](Int step) {
    std::array<Values, 2> patches;
    for (auto [factor, first, loaded] : llvm::zip(factors, firsts, patches))
      for (int64_t band = 0; band < side; band += Band)
        loaded.push_back(builder.load(
            locate(factor, builder.add(first, band), step), type, Patch,
            nullptr, std::min(Patch * sizeOf(type), AccessBytes)));
    Value *sum = carried.begin();
    for (int64_t row = 0; row < numBands * Patch; ++row) {
      Value left = builder.splat(
          builder.lane(patches[0][row / Patch], row % Patch), Patch);
      for (Value right : patches[1]) {
        *sum = emitPointwise(builder, OpKind::Fma, type, type,
                             {left, right, *sum});
        ++sum;
      }
    }
  });
  llvm::copy(carried, sums.begin());
}

namespace {
/// The first element of this thread in the first 16 x 8 fragment of its warp.
/// Four warps lie down each band, and two across the square.
struct Fragment {
  Fragment(CodeBuilder &builder, Int thread, int64_t side)
      : group(builder.div(builder.rem(thread, WarpSize), 4)),
        pair(builder.mul(builder.rem(thread, 4), 2)),
        warpRow(builder.mul(builder.rem(builder.div(thread, WarpSize), 4), 16)),
        warpColumn(builder.mul(builder.div(thread, 4 * WarpSize), side / 2)) {}
  Int group, pair, warpRow, warpColumn;
};
} // namespace

/// `sums` has four scalars for each fragment, in row-major order.
void ProductEmitter::multiplyFragments(llvm::MutableArrayRef<Value> sums) {
  Fragment own(builder, block.getThread(), side);
  for (int64_t step = 0; step < schedule.slabDepth; step += 16) {
    auto loadWord = [&](size_t index, int64_t outer, int64_t inner) {
      Int line =
          builder.add(index == 0 ? own.warpRow : own.warpColumn, own.group);
      return builder.load(locate(factors[index], builder.add(line, outer),
                                 builder.add(own.pair, step + inner)),
                          DType::UInt32, 0);
    };
    llvm::MutableArrayRef<Value> rest = sums;
    for (int64_t row = 0; row < side; row += Band) {
      Values left = {loadWord(0, row, 0), loadWord(0, row + 8, 0),
                     loadWord(0, row, 8), loadWord(0, row + 8, 8)};
      for (int64_t column = 0; column < side / 2; column += 8) {
        block.multiplyMatrices(type, left,
                               {loadWord(1, column, 0), loadWord(1, column, 8)},
                               rest.take_front(4));
        rest = rest.drop_front(4);
      }
    }
  }
}

Value ProductEmitter::locateSum(Int row, Int column) {
  int64_t length = side + Patch;
  return builder.offset(block.getSharedMemory(Band * length * sizeOf(sumType)),
                        sumType, builder.add(builder.mul(row, length), column));
}

/// Puts this thread's sums of one band of rows in shared memory.
void ProductEmitter::storeBand(llvm::ArrayRef<Value> all, int64_t band) {
  size_t count = all.size() / numBands;
  for (auto [position, sum] : llvm::enumerate(all.slice(band * count, count))) {
    auto number = static_cast<int64_t>(position);
    if (usesTensorCores) {
      Fragment own(builder, block.getThread(), side);
      Int row =
          builder.add(builder.add(own.warpRow, own.group), number / 2 % 2 * 8);
      Int column = builder.add(builder.add(own.warpColumn, own.pair),
                               number / 4 * 8 + number % 2);
      builder.store(sum, locateSum(row, column), sumType);
      continue;
    }
    Int row = builder.mul(builder.div(block.getThread(), Band / Patch), Patch);
    Int column =
        builder.mul(builder.rem(block.getThread(), Band / Patch), Patch);
    row = builder.add(row, number / numBands);
    builder.store(
        sum, locateSum(row, builder.add(column, number % numBands * Band)),
        sumType, nullptr, std::min(Patch * sizeOf(sumType), AccessBytes));
  }
}

/// Goes through shared memory, so that its stores coalesce and it is compiled
/// once.
void ProductEmitter::emitEpilogue(llvm::ArrayRef<Value> sums) {
  Axis rowAxis = factors[0].outer;
  Axis columnAxis = factors[1].outer;
  int64_t width = chooseLanes(columnAxis, sumType);
  int64_t lanes = width > 1 ? width : 0;
  builder.loop(0, numBands, 1, [&](Int band) {
    for (int64_t each = 0; each < numBands; ++each)
      builder.ifLess(each - 1, band, [&] {
        builder.ifLess(band, each + 1, [&] { storeBand(sums, each); });
      });
    block.synchronize();
    builder.loop(
        builder.mul(block.getThread(), width), Band * side, BlockSize * width,
        [&](Int element) {
          Int down = builder.div(element, side);
          Int across = builder.rem(element, side);
          Int row = builder.add(
              builder.add(factors[0].firstOuter, builder.mul(band, Band)),
              down);
          Int column = builder.add(factors[1].firstOuter, across);
          Value isRow = builder.less(row, graph.extents[rowAxis]);
          Values none;
          builder.ifTrue(
              builder.both(isRow,
                           builder.less(column, graph.extents[columnAxis])),
              none, [&] {
                NodeEmitter::Scope scope(nodes);
                nodes.bind(rowAxis, row);
                nodes.bindVector(columnAxis, column, lanes, lanes);
                nodes.define(graph.findProduct(),
                             builder.load(locateSum(down, across), sumType,
                                          lanes, nullptr,
                                          width * sizeOf(sumType)));
                nodes.storeAll();
              });
        });
    block.synchronize();
  });
}

void ProductEmitter::emit() {
  Int unit = block.getNumber();
  auto takeTile = [&](Axis axis, int64_t size) {
    int64_t count = llvm::divideCeilSigned(graph.extents[axis], size);
    Int first = builder.mul(builder.rem(unit, count), size);
    unit = builder.div(unit, count);
    nodes.bind(axis, first);
    return first;
  };
  for (Factor &factor : llvm::reverse(factors))
    factor.firstOuter = takeTile(factor.outer, side);
  Int firstStep = takeTile(depth, schedule.partDepth);
  endStep = builder.min(builder.add(firstStep, schedule.partDepth),
                        graph.extents[depth]);
  for (Axis axis : schedule.getBatchAxes().list())
    takeTile(axis, 1);

  int64_t lanes = usesTensorCores ? 0 : Patch;
  size_t numSums = side * side / BlockSize / std::max<int64_t>(lanes, 1);
  Values carried(numSums, emitConstant(builder, sumType, 0, lanes));
  fetch(firstStep, carried);
  builder.loop(firstStep, endStep, schedule.slabDepth, carried, [&](Int step) {
    storeSlabs(llvm::ArrayRef(carried).drop_front(numSums));
    block.synchronize();
    carried.truncate(numSums);
    fetch(builder.add(step, schedule.slabDepth), carried);
    llvm::MutableArrayRef<Value> sums(carried.data(), numSums);
    if (usesTensorCores)
      multiplyFragments(sums);
    else
      multiplyPatches(sums);
    block.synchronize();
  });
  emitEpilogue(llvm::ArrayRef(carried).take_front(numSums));
}

void gpu::emitProduct(Block &block, const ProductSchedule &schedule) {
  ProductEmitter(block, schedule).emit();
}
