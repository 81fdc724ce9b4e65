//===- LoopGraph.h - A kernel as scalar expressions -------------*- C++ -*-===//
//
// What a kernel computes for one point of its loops, with every view folded
// into addresses. It says nothing of order, vectors or threads: a target's
// schedule adds those. A schedule tries several forms of a kernel, and most
// kernels turn out to be cached, so this is a plain value and not IR.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_LOOPGRAPH_H
#define LATTEN_CONVERSION_LOOPGRAPH_H

#include "latten/Ops/OpInfo.h"
#include "latten/Transforms/IndexExpr.h"

#include "llvm/ADT/DenseMap.h"

namespace latten {
namespace lazy {
class KernelOp;
} // namespace lazy

using NodeId = unsigned;

struct LoopNode {
  enum Kind : uint8_t {
    /// The element whose bits are `payload`.
    Constant,
    /// The value of `index`.
    Position,
    /// Element `index` of argument `payload`. An operand gives `IndirectAxis`.
    Load,
    /// The pointwise `op`.
    Apply,
    /// Folds its operand, or the product of two, with `op` over `reduced`.
    Reduce,
    /// The sum over `reduced` of the product of its operands, done in tiles.
    Product,
    /// The same, after a softmax of the first operand over `reduced`.
    Attend
  };

  Kind kind;
  DType type;
  OpKind op = OpKind::Copy;
  llvm::SmallVector<NodeId, 3> operands;
  IndexExpr index;
  uint64_t payload = 0;
  /// The loops that the value depends on. Only a reduction states its own.
  AxisSet axes;
  AxisSet reduced;

  bool operator==(const LoopNode &) const = default;
};

struct LoopStore {
  enum Mode : uint8_t { Set, Add, RunningSum };

  unsigned argument;
  IndexExpr index;
  /// The value, and then what gives `IndirectAxis`, if `index` has it.
  llvm::SmallVector<NodeId, 2> operands;
  /// The loops that the store runs in.
  AxisSet axes;
  Mode mode = Set;
};

/// The roles of the axes in a kernel with a `Product`; the others are batches.
struct ProductAxes {
  Axis row, column, depth;
};

class LoopGraph {
public:
  /// Adds `node` unless an equal one exists. Operands must come first.
  NodeId add(LoopNode node);
  NodeId apply(OpKind op, DType type, llvm::ArrayRef<NodeId> operands);
  NodeId load(DType type, unsigned argument, const IndexExpr &index);

  /// Adds the nodes of `other`, and gives their new numbers. `replace` sees
  /// each with its new operands; it may change the node, or name one to stand
  /// for it.
  llvm::SmallVector<NodeId> addNodesOf(
      const LoopGraph &other,
      llvm::function_ref<std::optional<NodeId>(NodeId, LoopNode &)> replace);

  const LoopNode &operator[](NodeId id) const { return nodes[id]; }
  llvm::ArrayRef<LoopNode> getNodes() const { return nodes; }

  IndexExpr variable(Axis axis) const {
    return IndexExpr::variable(axis, extents[axis]);
  }
  int64_t getExtent(Axis axis) const { return valueOf(extents[axis]); }
  /// What to shape tiles for, so that all values of a parameter get the same.
  int64_t getTypicalExtent(Axis axis) const {
    return varies(axis) ? 1024 : extents[axis];
  }
  /// The number of points in `axes`.
  double count(AxisSet axes) const;
  /// The sum of `getCost` over all nodes.
  int getTotalCost() const;
  /// The axes that something loops over.
  AxisSet usedAxes() const;
  /// The axes of the stores, and those around and inside each reduction.
  llvm::SmallVector<AxisSet> getLevels() const;
  /// Visits the index of every load, position and store.
  void forEachIndex(llvm::function_ref<void(const IndexExpr &)> visit) const;

  /// The first node of this kind, if there is one.
  std::optional<NodeId> find(LoopNode::Kind kind) const;
  /// The node of kind `Product`, which must exist.
  NodeId findProduct() const { return *find(LoopNode::Product); }
  /// How far apart the elements of a vector along `axis` lie, if evenly. With
  /// alignments, vectors start at a multiple of `lanes`, so they do not wrap
  /// around a divisor that is one too.
  std::optional<int64_t> getStride(const IndexExpr &index, Axis axis,
                                   int64_t lanes) const;
  /// The largest such stride of the loads behind `id`.
  int64_t getLargestStride(NodeId id, Axis axis, int64_t lanes = 1) const;
  /// The alignment, in bytes, of `lanes` consecutive elements along `axis` that
  /// start at a multiple of `lanes`; 0 if nothing is known.
  int64_t getAlignment(unsigned argument, const IndexExpr &index, DType type,
                       AxisSet axis, int64_t lanes) const;

  /// A copy with only the nodes that a store needs, after `edit` has seen each.
  /// `edit` can drop operands, and then the nodes behind them go too.
  LoopGraph
  rebuild(llvm::function_ref<void(NodeId, LoopNode &)> edit = nullptr) const;

  /// A graph over the same axes and arguments that computes nothing.
  LoopGraph withoutNodes() const;

  /// Replaces axis `i` by `replacements[i]`, which is over `newExtents`.
  LoopGraph substitute(llvm::ArrayRef<int64_t> newExtents,
                       llvm::ArrayRef<IndexExpr> replacements) const;
  /// Whether no parameter stands in the way of `unroll`.
  bool canUnroll(Axis axis) const;
  /// Replaces the loops over `axis` by copies of their bodies.
  LoopGraph unroll(Axis axis) const;
  /// Splits axes to remove divisions, and merges those that always step as one.
  LoopGraph simplifyAxes() const;

  /// Text that is equal exactly when two graphs are.
  /// The values of parameters are no part of it.
  std::string print() const;

  /// Equal for graphs that differ only in what `listNumbers` gives.
  llvm::hash_code hashStructure() const;
  /// Every extent, constant, and number of an index, in a fixed order.
  llvm::SmallVector<int64_t, 0> listNumbers() const;
  /// Makes parameters of the numbers whose `slots` are not negative. Slots
  /// count from 0, and numbers that share one must be equal.
  void generalize(llvm::ArrayRef<int> slots);
  /// Puts the values of parameters back into extents and indices.
  LoopGraph specialize() const;
  /// A number that stands for `value`, which is a new parameter if `varies`.
  int64_t addNumber(int64_t value, bool varies = true);
  int64_t valueOf(int64_t number) const {
    return isParameter(number) ? parameters[number - FirstParameter] : number;
  }
  /// The axes whose extents are parameters.
  AxisSet getVaryingAxes() const;
  bool varies(Axis axis) const { return isParameter(extents[axis]); }

  llvm::SmallVector<int64_t, 8> extents;
  llvm::SmallVector<LoopStore, 1> stores;
  /// The axis that must run in order and on one thread, if there is one.
  AxisSet serial;
  std::optional<ProductAxes> product;
  /// In bytes, of each argument and then the workspace. Empty for a target that
  /// gains nothing by knowing.
  llvm::SmallVector<int64_t, 0> alignments;

  llvm::SmallVector<int64_t, 0> parameters;
  /// The argument that points to the parameters.
  unsigned parameterArgument = 0;
  /// Whether 31 bits hold every index that has a parameter.
  bool hasNarrowIndices = false;
  /// Its parameters are expected to keep growing, so one schedule should serve
  /// all their values.
  bool isGrowing = false;

private:
  LoopGraph mapNumbers(llvm::function_ref<int64_t(int64_t)> replace,
                       llvm::function_ref<void(LoopNode &)> editConstant) const;

  std::vector<LoopNode> nodes;
  /// By hash, or by a later number if that is taken.
  llvm::DenseMap<uint32_t, NodeId> known;
};

/// Rough machine instructions to compute one element of `node` from its
/// operands.
int getCost(const LoopNode &node);

/// A `lazy.kernel` as a graph. Arguments are numbered by first use and point at
/// the first element that is used, so that equal work gives equal graphs.
struct LoweredKernel {
  /// The offset of a dynamic window.
  struct Shift {
    /// The kernel's input that holds it.
    unsigned input;
    int64_t most;
  };
  struct Argument {
    /// The kernel's operand: one of its inputs, or of its `into`.
    unsigned operand;
    int64_t byteOffset;
    std::optional<Shift> shift;
  };
  LoopGraph graph;
  llvm::SmallVector<Argument> arguments;
};

/// Emits an error if the kernel's ops do not fit one loop nest.
std::optional<LoweredKernel> lowerKernel(lazy::KernelOp kernel);

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPGRAPH_H
