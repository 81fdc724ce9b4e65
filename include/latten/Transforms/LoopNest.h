//===- LoopNest.h - The loops that a kernel's ops share ---------*- C++ -*-===//
//
// A kernel computes each value at the indices that its users ask for, starting
// from the anchor. A reduction whose result depends on the axes D and that
// reduces the axes R needs the loops D around it and the loops R inside it. So
// D and D + R are *levels*, and a kernel is one loop nest exactly when its
// levels form a chain of subsets. Reductions over the same elements share their
// axes, which is what stitches softmax into one kernel.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRANSFORMS_LOOPNEST_H
#define LATTEN_TRANSFORMS_LOOPNEST_H

#include "latten/Dialect/LazyOps.h"
#include "latten/Ops/DynamicWindow.h"
#include "latten/Transforms/IndexExpr.h"

namespace latten {

/// One place in a kernel where a value is needed.
struct Access {
  enum Role : uint8_t {
    Direct,
    /// An operand of a matrix product.
    Factor,
    /// On the way to the left operand of a `lazy.attend`.
    Score,
    /// The source of a gather, which only views may lead to.
    Gathered,
    /// The source or the offset of a dynamic window, which stay in memory.
    Shifted,
    /// The destination of an update, which stays in memory.
    Updated
  };

  IndexTuple index;
  /// The loops that are open where the value is used.
  AxisSet scope;
  Role role = Direct;
};

/// Adds `access` to `list`, or merges it with an equal one, and says where.
unsigned addAccess(llvm::SmallVectorImpl<Access> &list, const Access &access);

/// The axes of a matrix product. Only `column` is also an axis of the anchor.
struct ContractionAxes {
  AxisSet batch;
  Axis row, column, depth;
  /// The row-major number of a row among all batches, in the anchor's axes.
  IndexExpr anchorRow;
  /// Whether the left operand goes through a softmax along `depth`.
  bool hasSoftmax = false;
  /// The inner axis of the product that the scores come from, if there is one.
  std::optional<Axis> scoreDepth;
};

class LoopNest {
public:
  /// The nest of a kernel whose first result is `anchor`.
  explicit LoopNest(mlir::Value anchor);

  /// Where the kernel asks for its anchor.
  const Access &getAnchorAccess() const { return anchorAccess; }

  struct Operands {
    llvm::SmallVector<Access, 2> accesses;
    /// For a reduction, the axes that it binds.
    AxisSet reduced;
  };

  /// Computes `result` at `access`, adding the loops that this takes. If it
  /// does not fit the nest, gives nothing and changes nothing.
  std::optional<Operands> enter(mlir::OpResult result, const Access &access);

  /// Stores `value` from `access`, if that visits each element once and in a
  /// loop of its own; otherwise changes nothing.
  bool addStore(mlir::Value value, const Access &access);

  /// How often a pointwise op at `access` can be expected to run.
  double countEvaluations(const Access &access, bool followsReduction) const;

  llvm::ArrayRef<int64_t> getExtents() const { return extents; }
  /// The axes of short reductions, which every schedule must unroll.
  AxisSet getUnrolledAxes() const { return unrolled; }
  /// The axis that a scan or scatter must visit in order, if it has one.
  AxisSet getSerialAxis() const { return serial; }
  const std::optional<ContractionAxes> &getContraction() const {
    return contraction;
  }
  bool hasLongReduction() const { return longReductions; }

private:
  IndexExpr addAxis(int64_t extent);
  double count(AxisSet axes) const;
  bool fitsChain(AxisSet level) const;
  bool isOutermost(AxisSet axes) const;
  bool canShareRows(AxisSet rows, double length) const;
  std::optional<IndexTuple> bindShortReduction(const Dims &sizes,
                                               AxisSet outer);
  std::optional<IndexTuple> bindLongReduction(const Dims &sizes,
                                              const Access &access);
  std::optional<Operands> enterReduction(mlir::OpResult result,
                                         const Access &access);
  std::optional<Operands> enterContraction(mlir::OpResult result,
                                           const Access &access);

  std::optional<Operands> enterScores(mlir::OpResult result,
                                      const Access &access);

  llvm::SmallVector<int64_t, 8> extents;
  llvm::SmallVector<AxisSet, 4> levels;
  AxisSet parallel, unrolled, serial;
  /// The outermost level whose reduction is read again by inner loops.
  std::optional<AxisSet> sharedRows;
  std::optional<ContractionAxes> contraction;
  bool isOrdered = false;
  bool longReductions = false;
  Access anchorAccess;
};

/// The index at which the view op that gives `result` reads its input.
IndexTuple mapThroughView(mlir::OpResult result, const IndexTuple &index);

/// The window of a `lazy.dynamic_window` or a `lazy.dynamic_write`.
DynamicWindow getDynamicWindow(mlir::Operation *op);

/// Every access to every value of a `lazy.kernel`.
class KernelAccesses {
public:
  /// Emits an error if the kernel's ops do not fit one nest.
  static std::optional<KernelAccesses> analyze(lazy::KernelOp kernel);

  struct Uses {
    llvm::SmallVector<Access, 1> accesses;
    /// For each access, which access of each operand it reads.
    llvm::SmallVector<llvm::SmallVector<unsigned, 3>, 1> operands;
    llvm::SmallVector<AxisSet, 1> reduced;
  };

  const LoopNest &getNest() const { return nest; }
  /// Null if nothing needs `value`. A result is stored from its first access.
  const Uses *lookup(mlir::Value value) const;

  /// The position that the kernel stores result `index` at, less the offset of
  /// a dynamic write.
  IndexExpr getStorePosition(unsigned index) const;

  /// Whether result `index` may be stored over input `input`, because each of
  /// its elements is read, if at all, only on the way to overwriting it.
  bool canOverwrite(unsigned input, unsigned index) const;

private:
  explicit KernelAccesses(lazy::KernelOp kernel);

  mutable lazy::KernelOp kernel;
  LoopNest nest;
  llvm::DenseMap<mlir::Value, Uses> uses;
};

} // namespace latten

#endif // LATTEN_TRANSFORMS_LOOPNEST_H
