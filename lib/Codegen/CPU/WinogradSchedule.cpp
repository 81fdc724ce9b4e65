//===- WinogradSchedule.cpp - Products over 3 x 3 patches -----------------===//

#include "WinogradSchedule.h"

#include "llvm/Support/raw_ostream.h"

using namespace latten;
using namespace latten::cpu;

static int64_t ceilDiv(int64_t count, int64_t size) {
  return llvm::divideCeilSigned(count, size);
}

template <typename Schedule>
static auto listNumbers(Schedule &schedule) {
  return std::array{
      &schedule.height,      &schedule.width,        &schedule.channels,
      &schedule.imageStride, &schedule.rowStride,    &schedule.columnStride,
      &schedule.unitSquares, &schedule.filterStride, &schedule.inputStride,
      &schedule.sumStride,   &schedule.sumsStart};
}

std::string WinogradSchedule::print() const {
  std::string text = graph.print();
  llvm::raw_string_ostream os(text);
  os << "; winograd " << (isFirstStage ? "filters" : "images") << " in arg"
     << workspace << " tile " << tile.rows << 'x' << tile.vectors << 'x'
     << tile.lanes;
  for (const int64_t *number : listNumbers(*this))
    printNumber(os << ' ', *number);
  return text;
}

/// Sets the sizes and strides, if the rows of the left operand are the 3 x 3
/// patches around neighbouring pixels.
static bool matchPatches(WinogradSchedule &schedule) {
  constexpr int64_t taps = WinogradSchedule::Taps;
  const LoopGraph &graph = schedule.graph;
  auto [row, column, depth] = *graph.product;
  const LoopNode &lhs = graph[graph[schedule.product].operands[0]];
  if (lhs.kind != LoopNode::Load || !lhs.operands.empty() ||
      lhs.index.getConstant() != 0 ||
      lhs.axes != (AxisSet::of(row) | AxisSet::of(depth)) ||
      graph.getExtent(depth) % (taps * taps) != 0)
    return false;
  IndexExpr index = lhs.index.mapNumbers(
      [&](int64_t number) { return graph.valueOf(number); });

  // The number of a row is divided by the width, and then by the height.
  int64_t numPixels = graph.getExtent(row);
  schedule.width = schedule.height = 0;
  index.walk([&](const IndexExpr &expr) {
    for (const IndexExpr::Term &term : expr.getTerms())
      if (term.atom.dividend && term.atom.axes() == AxisSet::of(row))
        (term.atom.dividend->complexity() == 1 ? schedule.width
                                               : schedule.height) =
            term.atom.size;
  });
  if (!schedule.width)
    return false;
  if (!schedule.height)
    schedule.height = numPixels / schedule.width;
  if (!schedule.height || numPixels % (schedule.height * schedule.width) != 0)
    return false;
  schedule.channels = graph.getExtent(depth) / (taps * taps);

  enum : Axis { Image, Y, X, Channel, TapY, TapX };
  auto variable = IndexExpr::variable;
  IndexExpr pixel =
      (variable(Image, numPixels / schedule.height / schedule.width) *
           schedule.height +
       variable(Y, schedule.height)) *
          schedule.width +
      variable(X, schedule.width);
  IndexExpr term =
      (variable(Channel, schedule.channels) * taps + variable(TapY, taps)) *
          taps +
      variable(TapX, taps);
  index = index.substitute([&, row = row](const IndexExpr::Atom &atom) {
    return atom.axis == row ? pixel : term;
  });
  schedule.imageStride = index.stride(Image).value_or(0);
  schedule.rowStride = index.stride(TapY).value_or(0);
  schedule.columnStride = index.stride(TapX).value_or(0);
  return index.stride(Image) && index.stride(Channel) == 1 &&
         index.stride(Y) == index.stride(TapY) && schedule.rowStride != 0 &&
         index.stride(X) == index.stride(TapX) && schedule.columnStride != 0;
}

llvm::SmallVector<WinogradSchedule, 0>
cpu::scheduleWinograd(const LoopGraph &given, const CPUTarget &target,
                      int numThreads, Workspace &workspace) {
  constexpr int64_t numPoints = WinogradSchedule::NumPoints;
  constexpr int64_t side = WinogradSchedule::Outputs;
  NodeId product = given.findProduct();
  auto [row, column, depth] = *given.product;
  DType type = given[product].type;
  if (type != DType::Float32 || given[product].axes.size() != 2 ||
      given[given[product].operands[0]].index.stride(depth))
    return {};
  WinogradSchedule schedule{given, product};
  if (!matchPatches(schedule))
    return {};
  LoopGraph &graph = schedule.graph;
  RegisterTile &tile = schedule.tile;
  tile = RegisterTile::choose(type, 24, graph.getTypicalExtent(column), target);
  tile.rows = std::min<int64_t>(tile.rows, 8);

  // Cycles, of which the threads are no part: they must not change a result.
  int64_t numPixels = graph.getExtent(row);
  int64_t numSquares = numPixels / (schedule.height * schedule.width) *
                       ceilDiv(schedule.height, side) *
                       ceilDiv(schedule.width, side);
  int64_t channelVectors = ceilDiv(schedule.channels, tile.lanes);
  int64_t panels = ceilDiv(graph.getExtent(column), tile.columns());
  auto filterVectors = static_cast<double>(panels * tile.vectors);
  double pairs = filterVectors * static_cast<double>(schedule.channels);
  double filterCycles = 500 * pairs;
  double imageCycles =
      static_cast<double>(ceilDiv(numSquares, tile.rows) * tile.rows) *
      (0.6 * numPoints * pairs +
       200 * (static_cast<double>(channelVectors) + filterVectors));
  if (schedule.channels < tile.lanes ||
      filterCycles + imageCycles >
          0.8 * 0.5 * 9 * pairs * static_cast<double>(numPixels))
    return {};

  // More squares in a unit read the filters less often.
  int64_t bytesPerTile = tile.rows * numPoints * sizeOf(type) *
                         (channelVectors * tile.lanes + tile.columns());
  int64_t numTiles = ceilDiv(numSquares, tile.rows);
  int64_t mostTiles =
      std::max<int64_t>(target.level2Bytes / 3 / bytesPerTile, 2);
  int64_t rounds = ceilDiv(numTiles, mostTiles * numThreads);
  schedule.unitSquares = tile.rows * ceilDiv(numTiles, rounds * numThreads);
  // One more vector keeps the points from competing for one set of the cache.
  schedule.filterStride = schedule.channels * tile.columns() + tile.lanes;
  schedule.inputStride =
      (schedule.unitSquares * channelVectors + 1) * tile.lanes;
  schedule.sumStride = schedule.unitSquares * tile.columns() + tile.lanes;
  schedule.sumsStart =
      schedule.getInputsStart() + numPoints * schedule.inputStride;
  schedule.scratchBytes =
      (schedule.sumsStart + numPoints * schedule.sumStride) * sizeOf(type);
  schedule.units = ceilDiv(numSquares, schedule.unitSquares);
  schedule.work = 3 * imageCycles;
  schedule.workspace = workspace.argument;
  workspace.reserve(type, panels * numPoints * schedule.filterStride);
  if (!graph.getVaryingAxes().empty())
    for (int64_t *number : listNumbers(schedule))
      *number = graph.addNumber(*number);

  WinogradSchedule first = schedule;
  first.isFirstStage = true;
  first.units = panels * channelVectors;
  first.work = 3 * filterCycles;
  // Convolutions that differ only in their epilogues share this stage's code.
  first.graph.stores = {{first.workspace, 0, {graph[product].operands[1]}}};
  first.graph = first.graph.rebuild();
  return {first, schedule};
}
