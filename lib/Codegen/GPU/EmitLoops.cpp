//===- EmitLoops.cpp - How the threads of a loop kernel meet --------------===//

#include "Loops.h"

#include "latten/Conversion/Loops/LoopEmitter.h"

using namespace latten;
using namespace latten::gpu;

namespace {

class BlockEmitter : public LoopEmitter {
public:
  BlockEmitter(Block &block, const LoopSchedule &schedule)
      : LoopEmitter(block.getBuilder(), schedule, block.getAddresses()),
        block(block), transposed(schedule.transposedLoads) {}

private:
  Int getThread(Axis axis) override;
  Value combineThreads(const LoopNode &reduction, Value own) override;
  ThreadSums scanThreads(DType type, Value own) override;
  void synchronize() override { block.synchronize(); }
  void startUnit() override;
  Value reload(NodeId id) override;

  /// How far apart in number the neighbours along `axis` are.
  int64_t getThreadStride(Axis axis) const {
    return axis == schedule.threads[0].axis ? 1 : schedule.threads[0].size;
  }
  Value locateInSquare(size_t square, Int row, Int column);

  Block &block;
  llvm::ArrayRef<NodeId> transposed;
};

} // namespace

Int BlockEmitter::getThread(Axis axis) {
  int64_t count = schedule.threadsOf(axis);
  return count == 1 ? 0
                    : builder.rem(
                          builder.div(block.getThread(), getThreadStride(axis)),
                          count);
}

Value BlockEmitter::combineThreads(const LoopNode &reduction, Value own) {
  int64_t bits = 0;
  for (auto [axis, count] : schedule.threads)
    if (reduction.reduced.contains(axis))
      bits |= (count - 1) * getThreadStride(axis);
  return block.combine(reduction.op, reduction.type, own, bits);
}

LoopEmitter::ThreadSums BlockEmitter::scanThreads(DType type, Value own) {
  auto [axis, count] = schedule.threads[0];
  int64_t width = std::min(count, WarpSize);
  Int place = builder.rem(block.getThread(), width);
  Value zero = identity(OpKind::Add, type, 0);
  auto readBefore = [&](Value value, int64_t distance) {
    Int source = builder.rem(builder.add(block.getLane(), WarpSize - distance),
                             WarpSize);
    return builder.apply(OpKind::Select, type,
                         {builder.less(place, distance), zero,
                          block.readLane(value, type, source)});
  };
  for (int64_t distance = 1; distance < width; distance *= 2)
    own = builder.apply(OpKind::Add, type, {own, readBefore(own, distance)});
  Value before = readBefore(own, 1);
  if (count <= WarpSize)
    return {before,
            block.readLane(
                own, type,
                builder.add(builder.sub(block.getLane(), place), width - 1))};

  Int position = getThread(axis);
  llvm::SmallVector<Int> lastOfWarps;
  for (int64_t last = WarpSize - 1; last < count; last += WarpSize)
    lastOfWarps.push_back(
        builder.add(builder.sub(block.getThread(), position), last));
  Value all = zero;
  Value earlier = zero;
  for (auto [warp, total] :
       llvm::enumerate(block.exchange(own, type, lastOfWarps))) {
    all = builder.apply(OpKind::Add, type, {all, total});
    Value isAfter =
        builder.less(static_cast<int64_t>(warp + 1) * WarpSize - 1, position);
    earlier = builder.apply(OpKind::Select, type, {isAfter, all, earlier});
  }
  return {builder.apply(OpKind::Add, type, {earlier, before}), all};
}

Value BlockEmitter::locateInSquare(size_t square, Int row, Int column) {
  // An odd pitch puts the elements of a column in different banks.
  constexpr int64_t pitch = SquareSide + 1;
  int64_t start = 0;
  for (NodeId id : transposed.take_front(square))
    start += SquareSide * pitch * sizeOf(graph[id].type);
  DType type = graph[transposed[square]].type;
  Value memory =
      block.getSharedMemory(start + SquareSide * pitch * sizeOf(type));
  return builder.offset(builder.offset(memory, DType::UInt8, start), type,
                        builder.add(builder.mul(row, pitch), column));
}

/// Loads the squares with the roles of the two thread axes swapped.
void BlockEmitter::startUnit() {
  if (transposed.empty())
    return;
  Axis along = schedule.threads[0].axis;
  auto [other, numRows] = schedule.threads[1];
  auto bindClamped = [&](Axis axis, Int distance) {
    nodes.bind(axis, builder.min(builder.add(ranges[axis].begin, distance),
                                 graph.extents[axis] - 1));
  };
  for (int64_t firstRow = 0; firstRow < SquareSide; firstRow += numRows) {
    NodeEmitter::Scope scope(nodes);
    Int row = builder.add(getThread(other), firstRow);
    Int column = getThread(along);
    bindClamped(along, row);
    bindClamped(other, column);
    for (auto [square, id] : llvm::enumerate(transposed)) {
      Value value = nodes.compute(graph[id]);
      builder.store(value, locateInSquare(square, row, column), graph[id].type);
    }
  }
  block.synchronize();
}

Value BlockEmitter::reload(NodeId id) {
  const NodeId *found = llvm::find(transposed, id);
  if (found == transposed.end())
    return nullptr;
  auto distanceAlong = [&](size_t number) {
    Axis axis = schedule.threads[number].axis;
    return builder.sub(nodes.evaluate(graph.variable(axis)),
                       ranges[axis].begin);
  };
  Int row = distanceAlong(0);
  return builder.load(
      locateInSquare(found - transposed.begin(), row, distanceAlong(1)),
      graph[id].type, 0);
}

void gpu::emitLoops(Block &block, const LoopSchedule &schedule) {
  BlockEmitter(block, schedule).emitUnit(block.getNumber());
}
