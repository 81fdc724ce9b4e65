//===- LoopEmitter.h - The code of a loop schedule --------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_LOOPS_LOOPEMITTER_H
#define LATTEN_CONVERSION_LOOPS_LOOPEMITTER_H

#include "latten/Conversion/Loops/LoopSchedule.h"
#include "latten/Conversion/Loops/NodeEmitter.h"

namespace latten {

/// Emits the units of a schedule. A target whose threads share a unit says, in
/// a subclass, how they work together.
class LoopEmitter {
public:
  LoopEmitter(CodeBuilder &builder, const LoopSchedule &schedule,
              Value addresses, Value scratch = nullptr);
  virtual ~LoopEmitter();

  /// Emits a loop over the units from `first` up to `end`.
  void emitUnits(Int first, Int end);
  void emitUnit(Int unit);

protected:
  /// Which of the threads along `axis` this one is.
  virtual Int getThread(Axis axis) { return 0; }
  /// Gives every thread along the axes that `reduction` reduces their one
  /// total.
  virtual Value combineThreads(const LoopNode &reduction, Value own) {
    return own;
  }
  struct ThreadSums {
    Value before, all;
  };
  /// Sums the scalar `own` over the threads along the serial axis.
  virtual ThreadSums scanThreads(DType type, Value own) {
    return {nullptr, own};
  }
  /// Waits for all threads of the unit.
  virtual void synchronize() {}
  /// Runs when `ranges` is set.
  virtual void startUnit() {}
  /// The value of a node that is kept in memory, or null.
  virtual Value reload(NodeId id);

  Value identity(OpKind combiner, DType type, int64_t lanes) {
    return emitConstant(builder, type, getIdentity(combiner, type), lanes);
  }

  struct Range {
    Int begin, end;
  };
  CodeBuilder &builder;
  const LoopSchedule &schedule;
  const LoopGraph &graph;
  NodeEmitter nodes;
  /// For each axis, the part that the current unit has.
  llvm::SmallVector<Range> ranges;

private:
  /// A reduction under way. Its value is the entry of `carried` with its
  /// number.
  struct Accumulator {
    NodeId node;
    int64_t lanes;
    bool isBlocked;
  };

  void emitBody(const LoopBody &body, unsigned depth);
  void emitStores(llvm::ArrayRef<const LoopStore *> stores,
                  llvm::ArrayRef<Value> values, unsigned depth);
  void emitPass(const LoopBody::Pass &pass, unsigned depth);
  void emitLoop(const LoopBody &body, unsigned depth);
  void bindStep(Axis axis, Int position, Int active);
  void emitStep(const LoopBody &body, unsigned depth, Int position, Int active);
  void emitSharedStep(const LoopBody &body, unsigned depth, Int first, Int end);
  void emitUnrolledSteps(const LoopBody &body, unsigned depth, Range range);
  void emitBlock(unsigned depth, llvm::function_ref<void()> steps);
  bool endsBlockedSum(const Accumulator &accumulator, unsigned depth) const;
  bool isAlongLanes(const LoopNode &reduction) const {
    return schedule.lanes > 1 &&
           !(reduction.reduced & schedule.vectorAxis).empty();
  }
  void accumulate(NodeId id);
  Value scan(const LoopStore &store, Value value);
  Value locateStash(unsigned number);

  Value scratch;
  llvm::SmallVector<Accumulator> accumulators;
  /// The accumulators, or else the total of a running sum.
  Values carried;
  /// The stashes that are complete, by node.
  llvm::DenseMap<NodeId, unsigned> stashed;
  /// The nodes that each unrolled step has computed, in this pass or before.
  std::vector<Values> unrolledSteps;
  /// False in a thread that is past the end, and only keeps the others company.
  /// Null if that cannot be.
  Value isInRange;
};

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPS_LOOPEMITTER_H
