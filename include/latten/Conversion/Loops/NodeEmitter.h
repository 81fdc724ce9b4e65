//===- NodeEmitter.h - The nodes of a graph at one point --------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_LOOPS_NODEEMITTER_H
#define LATTEN_CONVERSION_LOOPS_NODEEMITTER_H

#include "latten/Conversion/LoopGraph.h"
#include "latten/Conversion/Loops/CodeBuilder.h"

namespace latten {

/// Computes nodes for the current value of each axis, and remembers them until
/// their scope ends. A node is a vector if it depends on the vector axis.
class NodeEmitter {
  struct State {
    llvm::SmallVector<Int, 8> axes;
    Values nodes;
    AxisSet vectorAxis;
    int64_t lanes = 0;
    Int activeLanes = 0;
  };

public:
  NodeEmitter(CodeBuilder &builder, const LoopGraph &graph, Value addresses);

  class Scope {
  public:
    explicit Scope(NodeEmitter &emitter)
        : emitter(emitter), saved(emitter.state) {}
    ~Scope() { emitter.state = std::move(saved); }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    NodeEmitter &emitter;
    State saved;
  };

  /// A number of the graph or of its schedule, which may be a parameter.
  Int getNumber(int64_t number) const {
    return isParameter(number) ? parameters[number - FirstParameter]
                               : Int(number);
  }
  Int getExtent(Axis axis) const { return getNumber(graph.extents[axis]); }
  /// Whether the extent of `axis` is known to be a multiple of `size`.
  bool isMultiple(Axis axis, int64_t size) const {
    return size == 1 || (!graph.varies(axis) && !isParameter(size) &&
                         graph.extents[axis] % size == 0);
  }

  void bind(Axis axis, Int value) { state.axes[axis] = value; }
  /// Binds `axes` to the point whose row-major number is `number`.
  void bindDigits(AxisSet axes, Int number);
  /// Binds `axis` to `lanes` values from `first`, of which `active` exist.
  /// `first` is a multiple of `lanes`, if the graph has alignments. 0 lanes
  /// bind a scalar.
  void bindVector(Axis axis, Int first, int64_t lanes, Int active);
  void define(NodeId id, Value value) { state.nodes[id] = value; }

  /// The nodes that are known, and null for the others.
  const Values &getKnown() const { return state.nodes; }

  /// Gives the value of a node that is kept in memory, or null.
  std::function<Value(NodeId)> reload;

  Value get(NodeId id);
  /// Computes the nodes that depend on no axis.
  void computeInvariants();
  /// Computes `node` anew from its operands, and does not remember it.
  Value compute(const LoopNode &node);
  /// The node's value in `lanes` lanes, even if it is the same in all.
  Value get(NodeId id, int64_t lanes);
  struct Start {
    Axis axis;
    Int first;
  };
  /// A square of the node's values, computed in vectors along `rows` and
  /// returned as one vector along `columns` for each row. The columns start at
  /// a multiple of `lanes`, and so do the rows if `isAligned`. What lies past
  /// the end of an axis is defined, but arbitrary.
  Values computeTransposed(NodeId id, Start columns, Start rows, int64_t lanes,
                           bool isAligned = true);
  /// The lanes of a value over `axes`; 0 for a scalar.
  int64_t lanesOf(AxisSet axes) const {
    return (axes & state.vectorAxis).empty() ? 0 : state.lanes;
  }
  /// The lanes that exist; null if all do.
  Value getMask() { return builder.mask(state.lanes, 0, state.activeLanes); }
  /// The value of `index` in the first lane.
  Int evaluate(const IndexExpr &index, Value indirect = nullptr);

  /// A scalar that a loop over one axis reads, with the address work done that
  /// does not depend on that axis. LLVM does not reliably hoist it.
  struct Cursor {
    NodeId id;
    Axis axis;
    llvm::SmallVector<Int, 8> axes;
    /// Unless `start` is null, the one load behind the node, and its offset.
    NodeId load;
    Value start;
    IndexExpr offset;
  };
  Cursor startCursor(NodeId id, Axis axis);
  /// The value at `position`. `offset` may give that of the cursor there.
  Value get(const Cursor &cursor, Int position, Value offset = nullptr);
  /// Runs `stores` with `values` for their first operands.
  void store(llvm::ArrayRef<const LoopStore *> stores,
             llvm::ArrayRef<Value> values);
  /// Runs all of the graph's stores, which must be over the same axes.
  void storeAll();

private:
  struct Address;
  Value evaluateLanes(const IndexExpr &index, DType type, Value indirect);
  Address locate(unsigned argument, const IndexExpr &index, DType type,
                 llvm::ArrayRef<NodeId> indirect);
  bool isNarrow(const IndexExpr &index) const;
  Value spreadPointer(Value first, DType type, int64_t stride);
  Value load(const LoopNode &node);
  Value loadStrided(const LoopNode &node, const Address &address);
  bool storeInterleaved(llvm::ArrayRef<const LoopStore *> stores,
                        llvm::ArrayRef<Value> values);
  void store(const LoopStore &store, Value value);

  CodeBuilder &builder;
  const LoopGraph &graph;
  Values arguments, parameters;
  State state;
};

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPS_NODEEMITTER_H
