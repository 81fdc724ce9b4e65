//===- EmitLoops.cpp - The code of a loop kernel on a CPU -----------------===//

#include "Emit.h"
#include "ScheduleLoops.h"

#include "latten/Conversion/Loops/LoopEmitter.h"

using namespace latten;
using namespace latten::cpu;

namespace {

/// Transposes in registers, into scratch memory. A gather would take one
/// element from each cache line, and lose the line before it came back for the
/// next.
class TransposingEmitter : public LoopEmitter {
public:
  TransposingEmitter(CodeBuilder &builder, const LoopSchedule &schedule,
                     const KernelParameters &parameters)
      : LoopEmitter(builder, schedule, parameters.addresses,
                    parameters.scratch),
        squares(parameters.scratch), along(schedule.vectorAxis.list().front()),
        other(schedule.transposedAxis) {}

private:
  void startUnit() override;
  Value reload(NodeId id) override;
  Value locate(NodeId id, Int otherPosition, Int alongPosition);

  Value squares;
  Axis along, other;
};

} // namespace

Value TransposingEmitter::locate(NodeId id, Int otherPosition,
                                 Int alongPosition) {
  int64_t start = 0;
  for (NodeId earlier : schedule.transposedLoads)
    start += earlier < id ? getSquareBytes(graph[earlier].type) : 0;
  Int row = builder.sub(otherPosition, ranges[other].begin);
  Int column = builder.sub(alongPosition, ranges[along].begin);
  return builder.offset(builder.offset(squares, DType::UInt8, start),
                        graph[id].type,
                        builder.add(builder.mul(row, SquareSide), column));
}

void TransposingEmitter::startUnit() {
  int64_t lanes = std::min<int64_t>(schedule.lanes, 16);
  for (NodeId id : schedule.transposedLoads) {
    builder.loop(
        ranges[along].begin, ranges[along].end, lanes, [&](Int column) {
          builder.loop(
              ranges[other].begin, ranges[other].end, lanes, [&](Int row) {
                for (auto [lane, vector] :
                     llvm::enumerate(nodes.computeTransposed(
                         id, {along, column}, {other, row}, lanes))) {
                  Value address = locate(
                      id, builder.add(row, static_cast<int64_t>(lane)), column);
                  builder.store(vector, address, graph[id].type);
                }
              });
        });
  }
}

Value TransposingEmitter::reload(NodeId id) {
  if (!llvm::is_contained(schedule.transposedLoads, id))
    return nullptr;
  Int row = nodes.evaluate(graph.variable(other));
  Value address = locate(id, row, nodes.evaluate(graph.variable(along)));
  // Lanes past the end were never stored.
  return builder.load(address, graph[id].type, schedule.lanes, nodes.getMask());
}

void cpu::emitLoops(CodeBuilder &builder, const LoopSchedule &schedule,
                    const KernelParameters &parameters) {
  if (schedule.transposedLoads.empty())
    LoopEmitter(builder, schedule, parameters.addresses, parameters.scratch)
        .emitUnits(parameters.firstUnit, parameters.endUnit);
  else
    TransposingEmitter(builder, schedule, parameters)
        .emitUnits(parameters.firstUnit, parameters.endUnit);
}
