//===- EmitWinograd.cpp - Code for a Winograd schedule --------------------===//

#include "Emit.h"
#include "latten/Conversion/Loops/NodeEmitter.h"

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

static constexpr int64_t Taps = WinogradSchedule::Taps;
static constexpr int64_t Outputs = WinogradSchedule::Outputs;
static constexpr int64_t Inputs = WinogradSchedule::Inputs;
static constexpr int64_t NumPoints = WinogradSchedule::NumPoints;

/// The polynomials are evaluated at 0, at plus and minus each of these, and at
/// infinity. Points on both sides of 1 lose fewer digits than 1 and 2 do.
static constexpr double Near = 0.625, Far = 1.5;

namespace {

class WinogradEmitter {
public:
  WinogradEmitter(CodeBuilder &builder, const WinogradSchedule &schedule,
                  const KernelParameters &parameters)
      : builder(builder), schedule(schedule), graph(schedule.graph),
        axes(*graph.product), tile(schedule.tile), type(tile.type),
        lanes(tile.lanes), parameters(parameters),
        nodes(builder, graph, parameters.addresses),
        filters(builder.loadPointer(parameters.addresses, schedule.workspace)),
        height(nodes.getNumber(schedule.height)),
        width(nodes.getNumber(schedule.width)),
        channels(nodes.getNumber(schedule.channels)),
        paddedChannels(builder.mul(builder.ceilDiv(channels, lanes), lanes)) {}

  void emit();

private:
  /// The first result of a square.
  struct Corner {
    Int image, y, x;
  };
  using Transform = Values (WinogradEmitter::*)(ArrayRef<Value>);

  Values transformFilter(ArrayRef<Value> taps);
  Values transformInput(ArrayRef<Value> inputs);
  Values transformSums(ArrayRef<Value> sums);
  /// Transforms the columns of a square of `side`, and then each row.
  void transformSquare(Transform transform, int64_t side,
                       function_ref<Value(int64_t, int64_t)> load,
                       function_ref<void(int64_t, Value)> store);

  void emitFilters(Int unit);
  void emitImages(Int unit);
  Corner locateSquare(Int square);
  void emitInputs(Int square, Int slot);
  void emitProducts(Int panel, Int numSquares);
  void emitResults(Int square, Int slot, Int panel);
  Value multiplyDirectly();

  Value inScratch(Int position) {
    return builder.offset(parameters.scratch, type, position);
  }
  Value locateFilter(Int panel, Int point, Int channel, Int vector);
  Value locateInput(Int point, Int slot, Int channel);
  Value locateSum(Int point, Int slot, Int vector);
  void bindColumns(Int first);

  Value apply(OpKind kind, ValueRange operands) {
    return emitPointwise(builder, kind, type, type, operands);
  }
  Value constant(double value) {
    return emitConstant(builder, type, Scalar(value).toBits(type), lanes);
  }
  Value scale(double factor, Value x) {
    return apply(OpKind::Mul, {constant(factor), x});
  }
  Value fma(double factor, Value x, Value addend) {
    return apply(OpKind::Fma, {constant(factor), x, addend});
  }

  CodeBuilder &builder;
  const WinogradSchedule &schedule;
  const LoopGraph &graph;
  ProductAxes axes;
  RegisterTile tile;
  DType type;
  int64_t lanes;
  KernelParameters parameters;
  NodeEmitter nodes;
  Value filters;
  Int height, width, channels, paddedChannels;
};

} // namespace

//===----------------------------------------------------------------------===//
// The transforms of one row
//===----------------------------------------------------------------------===//

/// The filter's polynomial at each point, over the product of the point's
/// distances from the others.
Values WinogradEmitter::transformFilter(ArrayRef<Value> taps) {
  Values points = {scale(1 / (Near * Near * Far * Far), taps[0])};
  for (auto [own, other] : {std::pair(Near, Far), std::pair(Far, Near)}) {
    double inverse = 1 / (2 * own * own * (own * own - other * other));
    Value even = scale(inverse, fma(own * own, taps[2], taps[0]));
    points.append({fma(own * inverse, taps[1], even),
                   fma(-own * inverse, taps[1], even)});
  }
  points.push_back(taps[2]);
  return points;
}

/// Each point weighs the inputs by the polynomial whose roots are the others.
Values WinogradEmitter::transformInput(ArrayRef<Value> inputs) {
  auto weighEnd = [&](size_t first) {
    return fma(
        Near * Near * Far * Far, inputs[first],
        fma(-(Near * Near + Far * Far), inputs[first + 2], inputs[first + 4]));
  };
  Values points = {weighEnd(0)};
  for (auto [own, other] : {std::pair(Near, Far), std::pair(Far, Near)}) {
    Value even = fma(-other * other, inputs[2], inputs[4]);
    Value odd = fma(-other * other, inputs[1], inputs[3]);
    points.append({fma(own, odd, even), fma(-own, odd, even)});
  }
  points.push_back(weighEnd(1));
  return points;
}

/// Result `i` weighs each sum by the `i`th power of its point.
Values WinogradEmitter::transformSums(ArrayRef<Value> sums) {
  Value nearEven = apply(OpKind::Add, {sums[1], sums[2]});
  Value nearOdd = apply(OpKind::Sub, {sums[1], sums[2]});
  Value farEven = apply(OpKind::Add, {sums[3], sums[4]});
  Value farOdd = apply(OpKind::Sub, {sums[3], sums[4]});
  return {
      apply(OpKind::Add, {sums[0], apply(OpKind::Add, {nearEven, farEven})}),
      fma(Near, nearOdd, scale(Far, farOdd)),
      fma(Near * Near, nearEven, scale(Far * Far, farEven)),
      fma(Near * Near * Near, nearOdd, fma(Far * Far * Far, farOdd, sums[5]))};
}

void WinogradEmitter::transformSquare(
    Transform transform, int64_t side,
    function_ref<Value(int64_t, int64_t)> load,
    function_ref<void(int64_t, Value)> store) {
  SmallVector<Values> rows;
  for (int64_t x = 0; x < side; ++x) {
    Values column;
    for (int64_t y = 0; y < side; ++y)
      column.push_back(load(y, x));
    column = (this->*transform)(column);
    rows.resize(column.size());
    for (auto [row, value] : llvm::zip(rows, column))
      row.push_back(value);
  }
  int64_t number = 0;
  for (const Values &row : rows)
    for (Value value : (this->*transform)(row))
      store(number++, value);
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

Value WinogradEmitter::locateFilter(Int panel, Int point, Int channel,
                                    Int vector) {
  Int matrix = builder.mul(builder.add(builder.mul(panel, NumPoints), point),
                           nodes.getNumber(schedule.filterStride));
  return builder.offset(builder.offset(filters, type, matrix), type,
                        builder.add(builder.mul(channel, tile.columns()),
                                    builder.mul(vector, lanes)));
}

Value WinogradEmitter::locateInput(Int point, Int slot, Int channel) {
  Value first =
      inScratch(builder.add(builder.mul(slot, paddedChannels), channel));
  return builder.offset(
      first, type,
      builder.add(builder.mul(point, nodes.getNumber(schedule.inputStride)),
                  schedule.getInputsStart()));
}

Value WinogradEmitter::locateSum(Int point, Int slot, Int vector) {
  Value first = inScratch(
      builder.add(builder.mul(point, nodes.getNumber(schedule.sumStride)),
                  builder.add(builder.mul(slot, tile.columns()),
                              nodes.getNumber(schedule.sumsStart))));
  return builder.offset(first, type, builder.mul(vector, lanes));
}

void WinogradEmitter::bindColumns(Int first) {
  nodes.bindVector(axes.column, first, lanes,
                   nodes.isMultiple(axes.column, tile.columns())
                       ? lanes
                       : builder.sub(nodes.getExtent(axes.column), first));
}

WinogradEmitter::Corner WinogradEmitter::locateSquare(Int square) {
  Int x = builder.takeDigit(square, builder.ceilDiv(width, Outputs));
  Int y = builder.takeDigit(square, builder.ceilDiv(height, Outputs));
  return {square, builder.mul(y, Outputs), builder.mul(x, Outputs)};
}

//===----------------------------------------------------------------------===//
// The stages
//===----------------------------------------------------------------------===//

/// A unit is a panel of filters, and as many channels as a vector has lanes.
void WinogradEmitter::emitFilters(Int unit) {
  NodeId weights = graph.stores.front().operands[0];
  Int firstChannel = builder.mul(
      builder.takeDigit(unit, builder.ceilDiv(channels, lanes)), lanes);
  Int numChannels = builder.min(builder.sub(channels, firstChannel), lanes);
  Int lastColumn = builder.mul(
      builder.div(builder.sub(nodes.getExtent(axes.column), 1), lanes), lanes);
  builder.loop(0, tile.vectors, 1, [&](Int vector) {
    Int column = builder.min(builder.add(builder.mul(unit, tile.columns()),
                                         builder.mul(vector, lanes)),
                             lastColumn);
    builder.loop(
        0, builder.mul(numChannels, Taps * Taps), lanes, [&](Int step) {
          Int position =
              builder.add(builder.mul(firstChannel, Taps * Taps), step);
          for (auto [lane, value] : llvm::enumerate(
                   nodes.computeTransposed(weights, {axes.column, column},
                                           {axes.depth, position}, lanes)))
            builder.store(value,
                          builder.offset(inScratch(builder.mul(step, lanes)),
                                         type,
                                         static_cast<int64_t>(lane) * lanes),
                          type);
        });
    builder.loop(0, numChannels, 1, [&](Int channel) {
      Value taps = inScratch(builder.mul(channel, Taps * Taps * lanes));
      transformSquare(
          &WinogradEmitter::transformFilter, Taps,
          [&](int64_t y, int64_t x) {
            return builder.load(
                builder.offset(taps, type, (y * Taps + x) * lanes), type,
                lanes);
          },
          [&](int64_t point, Value value) {
            builder.store(value,
                          locateFilter(unit, point,
                                       builder.add(firstChannel, channel),
                                       vector),
                          type);
          });
    });
  });
}

void WinogradEmitter::emitInputs(Int square, Int slot) {
  auto [image, top, left] = locateSquare(square);
  // A square that reaches past the image repeats its edge, to no effect.
  auto listOffsets = [&](Int first, Int size, int64_t stride) {
    SmallVector<Int> offsets;
    for (int64_t step = 0; step < Inputs; ++step) {
      Int position = builder.add(first, step);
      if (!size.known || *size.known % Outputs)
        position = builder.min(position, builder.add(size, Taps - 2));
      offsets.push_back(builder.mul(position, nodes.getNumber(stride)));
    }
    return offsets;
  };
  SmallVector<Int> down = listOffsets(top, height, schedule.rowStride);
  SmallVector<Int> across = listOffsets(left, width, schedule.columnStride);
  Value pixels = builder.offset(
      builder.loadPointer(
          parameters.addresses,
          static_cast<int64_t>(
              graph[graph[schedule.product].operands[0]].payload)),
      type, builder.mul(image, nodes.getNumber(schedule.imageStride)));
  builder.loop(0, channels, lanes, [&](Int channel) {
    Value mask = channels.known && *channels.known % lanes == 0
                     ? nullptr
                     : builder.mask(lanes, 0, builder.sub(channels, channel));
    transformSquare(
        &WinogradEmitter::transformInput, Inputs,
        [&](int64_t y, int64_t x) {
          Value row =
              builder.offset(pixels, type, builder.add(down[y], channel));
          return builder.load(builder.offset(row, type, across[x]), type, lanes,
                              mask);
        },
        [&](int64_t point, Value value) {
          builder.store(value, locateInput(point, slot, channel), type);
        });
  });
}

void WinogradEmitter::emitProducts(Int panel, Int numSquares) {
  builder.loop(0, NumPoints, 1, [&](Int point) {
    builder.loop(0, numSquares, tile.rows, [&](Int slot) {
      Values rows;
      for (int64_t row = 0; row < tile.rows; ++row)
        rows.push_back(builder.offset(locateInput(point, slot, 0), type,
                                      builder.mul(paddedChannels, row)));
      Value right = locateFilter(panel, point, 0, 0);
      Values sums = tile.multiply(
          builder, channels,
          [&](Int step, int64_t row) {
            return builder.load(builder.offset(rows[row], type, step), type, 0);
          },
          [&](Int step, int64_t vector) {
            Int position =
                builder.add(builder.mul(step, tile.columns()), vector * lanes);
            return builder.load(builder.offset(right, type, position), type,
                                lanes);
          });
      for (auto [number, sum] : llvm::enumerate(sums))
        builder.store(sum, locateSum(point, slot, static_cast<int64_t>(number)),
                      type);
    });
  });
}

/// The vector of results at the current row and columns.
Value WinogradEmitter::multiplyDirectly() {
  Values sum = {constant(0)};
  builder.loop(0, nodes.getExtent(axes.depth), 1, sum, [&](Int step) {
    NodeEmitter::Scope scope(nodes);
    nodes.bind(axes.depth, step);
    ArrayRef<NodeId> factors = graph[schedule.product].operands;
    sum[0] = apply(OpKind::Fma, {nodes.get(factors[0], lanes),
                                 nodes.get(factors[1], lanes), sum[0]});
  });
  return sum[0];
}

void WinogradEmitter::emitResults(Int square, Int slot, Int panel) {
  auto locateResult = [&](Int pixel, Int vector) {
    return builder.offset(inScratch(builder.mul(vector, lanes)), type,
                          builder.mul(pixel, tile.columns()));
  };
  builder.loop(0, tile.vectors, 1, [&](Int vector) {
    transformSquare(
        &WinogradEmitter::transformSums, Inputs,
        [&](int64_t y, int64_t x) {
          return builder.load(locateSum(y * Inputs + x, slot, vector), type,
                              lanes);
        },
        [&](int64_t pixel, Value value) {
          builder.store(value, locateResult(pixel, vector), type);
        });
  });

  Corner corner = locateSquare(square);
  auto emitPixel = [&](Int y, Int x) {
    Int line = builder.add(builder.mul(corner.image, height),
                           builder.add(corner.y, y));
    NodeEmitter::Scope pixel(nodes);
    nodes.bind(axes.row,
               builder.add(builder.mul(line, width), builder.add(corner.x, x)));
    builder.loop(0, tile.vectors, 1, [&](Int vector) {
      NodeEmitter::Scope scope(nodes);
      bindColumns(builder.add(builder.mul(panel, tile.columns()),
                              builder.mul(vector, lanes)));
      Values result = {builder.load(
          locateResult(builder.add(builder.mul(y, Outputs), x), vector), type,
          lanes)};
      Value difference = apply(OpKind::Sub, {result[0], result[0]});
      builder.ifTrue(
          builder.any(emitPointwise(builder, OpKind::Ne, type, DType::Bool,
                                    {difference, difference})),
          result, [&] { result[0] = multiplyDirectly(); });
      nodes.define(schedule.product, result[0]);
      nodes.storeAll();
    });
  };
  builder.loop(
      0, builder.min(builder.sub(height, corner.y), Outputs), 1, [&](Int y) {
        builder.loop(0, builder.min(builder.sub(width, corner.x), Outputs), 1,
                     [&](Int x) { emitPixel(y, x); });
      });
}

void WinogradEmitter::emitImages(Int unit) {
  Int numImages =
      builder.div(nodes.getExtent(axes.row), builder.mul(height, width));
  Int allSquares =
      builder.mul(numImages, builder.mul(builder.ceilDiv(height, Outputs),
                                         builder.ceilDiv(width, Outputs)));
  Int unitSquares = nodes.getNumber(schedule.unitSquares);
  Int first = builder.mul(unit, unitSquares);
  Int count = builder.min(builder.sub(allSquares, first), unitSquares);
  // The rows of the last tile that have no square repeat the last one.
  builder.loop(
      0, builder.mul(builder.ceilDiv(count, tile.rows), tile.rows), 1,
      [&](Int slot) {
        emitInputs(builder.add(first, builder.min(slot, builder.sub(count, 1))),
                   slot);
      });
  builder.loop(0, builder.ceilDiv(nodes.getExtent(axes.column), tile.columns()),
               1, [&](Int panel) {
                 emitProducts(panel, count);
                 builder.loop(0, count, 1, [&](Int slot) {
                   emitResults(builder.add(first, slot), slot, panel);
                 });
               });
}

void WinogradEmitter::emit() {
  nodes.computeInvariants();
  builder.loop(parameters.firstUnit, parameters.endUnit, 1, [&](Int unit) {
    schedule.isFirstStage ? emitFilters(unit) : emitImages(unit);
  });
}

void cpu::emitWinograd(CodeBuilder &builder, const WinogradSchedule &schedule,
                       const KernelParameters &parameters) {
  WinogradEmitter(builder, schedule, parameters).emit();
}
