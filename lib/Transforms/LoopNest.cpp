//===- LoopNest.cpp - The loops that a kernel's ops share -----------------===//

#include "latten/Transforms/LoopNest.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// A row that is read again after its reduction should still be in the cache.
static constexpr double MaxSharedRow = 1 << 17;
/// A column takes a cache line or more for each of its elements.
static constexpr double MaxSharedColumn = 1 << 11;
/// With fewer rows than this, threads need to divide the rows themselves.
static constexpr double EnoughRows = 32;
/// How many copies of a kernel's body its short reductions may make.
static constexpr double MaxUnrolling = 16;
static constexpr size_t MaxAxes = 32;

unsigned latten::addAccess(SmallVectorImpl<Access> &list,
                           const Access &access) {
  for (auto [position, known] : llvm::enumerate(list)) {
    if (known.role == access.role && known.index == access.index) {
      known.scope |= access.scope;
      return position;
    }
  }
  list.push_back(access);
  return list.size() - 1;
}

IndexTuple latten::mapThroughView(OpResult result, const IndexTuple &index) {
  auto op = cast<PrimitiveOp>(result.getOwner());
  Shape shape = getDesc(op->getOperand(0)).shape;
  IndexTuple mapped = index;
  switch (op.getKind()) {
  case OpKind::Detach:
    return mapped;
  case OpKind::Reshape:
    return delinearize(linearize(index, getDesc(result).shape), shape);
  case OpKind::Window: {
    auto window = cast<WindowOp>(*op);
    return delinearize(
        linearize(index, window.getStrides(), window.getOffset()), shape);
  }
  case OpKind::Permute:
    for (auto [expr, source] :
         llvm::zip(index, cast<PermuteOp>(*op).getOrder()))
      mapped[source] = expr;
    return mapped;
  case OpKind::Broadcast:
    mapped.erase(mapped.begin(), mapped.end() - shape.size());
    for (auto [expr, size] : llvm::zip(mapped, shape))
      if (size == 1)
        expr = 0;
    return mapped;
  case OpKind::Slice: {
    auto slice = cast<SliceOp>(*op);
    for (auto [expr, start, step] :
         llvm::zip(mapped, slice.getStarts(), slice.getSteps()))
      expr = expr * step + start;
    return mapped;
  }
  case OpKind::SplitByRef: {
    auto split = cast<SplitByRefOp>(*op);
    IndexExpr &expr = mapped[split.getAxis()];
    expr = expr + llvm::sum_of(
                      split.getSections().take_front(result.getResultNumber()));
    return mapped;
  }
  default:
    llvm_unreachable("not a view");
  }
}

DynamicWindow latten::getDynamicWindow(Operation *op) {
  if (auto write = dyn_cast<DynamicWriteOp>(op))
    return {getDesc(write.getValue()).shape, write.getStrides()};
  auto window = cast<DynamicWindowOp>(op);
  return {window.getShape(), window.getStrides()};
}

LoopNest::LoopNest(Value anchor) {
  Operation *op = anchor.getDefiningOp();
  // An update loops over what it writes, and not over its whole result.
  bool isUpdate = hasClass(op, OpClass::Update);
  for (int64_t size :
       getDesc(isUpdate ? op->getOperands().back() : anchor).shape)
    anchorAccess.index.push_back(addAxis(size));
  parallel = anchorAccess.scope = axesOf(anchorAccess.index);
  levels.push_back(parallel);
  isOrdered = isa_and_nonnull<CumsumOp, ScatterOp>(op);
  if (isOrdered)
    serial = anchorAccess.index[op->getAttrOfType<IntegerAttr>("axis").getInt()]
                 .axes();
}

IndexExpr LoopNest::addAxis(int64_t extent) {
  if (extent == 1)
    return 0;
  extents.push_back(extent);
  return IndexExpr::variable(extents.size() - 1, extent);
}

double LoopNest::count(AxisSet axes) const {
  double product = 1;
  for (Axis axis : axes.list())
    product *= static_cast<double>(extents[axis]);
  return product;
}

bool LoopNest::fitsChain(AxisSet level) const {
  return llvm::all_of(levels, [&](AxisSet other) {
    return (other | unrolled).includes(level) ||
           (level | unrolled).includes(other);
  });
}

/// Whether `axes` come before all others in the row-major order of the loops.
bool LoopNest::isOutermost(AxisSet axes) const {
  axes = axes - unrolled;
  for (Axis axis = 0; !axes.empty(); ++axis) {
    if (!(axes | unrolled).contains(axis))
      return false;
    axes = axes - AxisSet::of(axis);
  }
  return true;
}

bool LoopNest::canShareRows(AxisSet rows, double length) const {
  return length <= (isOutermost(rows) ? MaxSharedRow : MaxSharedColumn);
}

double LoopNest::countEvaluations(const Access &access,
                                  bool followsReduction) const {
  AxisSet own = axesOf(access.index);
  AxisSet repeats = access.scope - own;
  // A schedule unrolls a few repeats away, and hoists out of inner loops.
  double times = count(repeats - unrolled);
  bool isHoisted = times <= MaxShortReduction ||
                   (fitsChain(own) && !contraction &&
                    (isOutermost(own) || llvm::is_contained(levels, own) ||
                     (followsReduction && canShareRows(own, times))));
  return count(isHoisted ? own : own | repeats);
}

std::optional<IndexTuple> LoopNest::bindShortReduction(const Dims &sizes,
                                                       AxisSet outer) {
  int64_t length = sizes.product();
  IndexExpr step = 0;
  if (length > 1) {
    // Reuse lets the reduction and its readers share what they both compute.
    // A scan carries one total, so none of its own loops can be unrolled.
    AxisSet taken = isOrdered ? outer | parallel : outer;
    for (Axis axis = 0; axis < extents.size(); ++axis)
      if (extents[axis] == length && !taken.contains(axis))
        step = IndexExpr::variable(axis, length);
    if (step == 0)
      step = addAxis(length);
    unrolled |= step.axes();
  }
  if (count(unrolled) > MaxUnrolling)
    return std::nullopt;
  return delinearize(step, sizes);
}

std::optional<IndexTuple> LoopNest::bindLongReduction(const Dims &sizes,
                                                      const Access &access) {
  AxisSet rows = axesOf(access.index);
  if (isOrdered || !fitsChain(rows))
    return std::nullopt;

  // Take the axes of a deeper level if they are the same sizes.
  Dims wanted;
  for (int64_t size : sizes)
    if (size != 1)
      wanted.append(size);
  SmallVector<Axis, 8> shared;
  for (AxisSet level : levels) {
    SmallVector<Axis, 8> inner = (level - rows).list();
    auto sizeOfAxis = [&](Axis axis) { return extents[axis]; };
    if (level.includes(rows) &&
        llvm::equal(llvm::map_range(inner, sizeOfAxis), wanted))
      shared = inner;
  }
  IndexTuple steps;
  const Axis *next = shared.begin();
  for (int64_t size : sizes)
    steps.push_back(size == 1 || shared.empty()
                        ? addAxis(size)
                        : IndexExpr::variable(*next++, size));
  AxisSet inside = rows | axesOf(steps);
  if (!fitsChain(inside))
    return std::nullopt;
  levels.append({rows, inside});
  longReductions = true;

  if (!(rows | unrolled).includes(access.scope)) {
    if (!canShareRows(rows, count(inside - rows)))
      return std::nullopt;
    if (!sharedRows || sharedRows->includes(rows))
      sharedRows = rows;
  }
  if (sharedRows && count(*sharedRows) < EnoughRows)
    for (AxisSet level : levels)
      if (count(level - *sharedRows) > MaxSharedRow)
        return std::nullopt;
  return steps;
}

std::optional<LoopNest::Operands>
LoopNest::enterReduction(OpResult result, const Access &access) {
  Operation *op = result.getOwner();
  Shape shape = getDesc(op->getOperand(0)).shape;
  Dims sizes;
  for (int64_t axis : getReducedAxes(op))
    sizes.append(shape[axis]);
  bool isShort = lazy::isShortReduction(op);
  if (contraction || extents.size() + sizes.size() > MaxAxes)
    return std::nullopt;
  AxisSet outer = axesOf(access.index);
  if (IndexExpr position = linearize(access.index, getDesc(result).shape);
      !isShort && (!position.isInjective() || position.axes() != outer))
    return std::nullopt;

  LoopNest grown = *this;
  std::optional<IndexTuple> steps =
      isShort ? grown.bindShortReduction(sizes, outer)
              : grown.bindLongReduction(sizes, access);
  if (!steps)
    return std::nullopt;
  *this = grown;

  AxisSet reduced = axesOf(*steps);
  Access input{access.index, (isShort ? access.scope : outer) | reduced};
  for (auto [axis, step] : llvm::zip(getReducedAxes(op), *steps))
    input.index.insert(input.index.begin() + axis, step);
  return Operands{SmallVector<Access, 2>(op->getNumOperands(), input), reduced};
}

/// Whether `position` counts through `size` elements, once each.
static bool visitsEachOnce(const IndexExpr &position, int64_t size) {
  int64_t points = 1;
  for (const IndexExpr::Term &term : position.getTerms())
    points *= term.atom.size;
  return position.isInjective() && points == size;
}

std::optional<LoopNest::Operands>
LoopNest::enterContraction(OpResult result, const Access &access) {
  Operation *op = result.getOwner();
  Shape rows = getDesc(result).shape;
  int64_t columns = rows.back();
  int64_t depth = getDesc(op->getOperand(0)).shape.back();
  rows.erase(rows.size() - 1);
  bool isPlain = llvm::all_equal(levels) && unrolled.empty() && !isOrdered &&
                 !longReductions && !contraction;
  if (!isPlain || columns == 1 || rows.back() == 1 || depth == 1 ||
      extents.empty())
    return std::nullopt;

  // Tiles are stored a row at a time, so columns must be the innermost loop.
  Axis column = extents.size() - 1;
  IndexExpr anchorRow = linearize(ArrayRef(access.index).drop_back(), rows);
  if (access.index.back() != IndexExpr::variable(column, columns) ||
      anchorRow.axes() != parallel - AxisSet::of(column) ||
      anchorRow.getConstant() != 0 ||
      !visitsEachOnce(anchorRow, rows.product()))
    return std::nullopt;

  Access lhs{{}, {}, Access::Factor};
  for (int64_t size : rows)
    lhs.index.push_back(addAxis(size));
  Access rhs = lhs;
  lhs.index.push_back(addAxis(depth));
  rhs.index.back() = lhs.index.back();
  rhs.index.push_back(access.index.back());
  Axis depthAxis = extents.size() - 1;
  contraction = {axesOf(ArrayRef(lhs.index).drop_back(2)),
                 depthAxis - 1,
                 column,
                 depthAxis,
                 anchorRow,
                 isa<AttendOp>(op)};
  if (contraction->hasSoftmax)
    lhs.role = Access::Score;
  return Operands{{lhs, rhs}, {AxisSet::of(depthAxis)}};
}

/// A product whose columns are the inner axis of the nest's `lazy.attend`.
std::optional<LoopNest::Operands> LoopNest::enterScores(OpResult result,
                                                        const Access &access) {
  auto op = dyn_cast<MatmulOp>(result.getOwner());
  if (!op || !contraction || contraction->scoreDepth)
    return std::nullopt;
  TensorDesc desc = getDesc(result);
  int64_t depth = getDesc(op.getLhs()).shape.back();
  Axis key = contraction->depth;
  AxisSet rows = contraction->batch | AxisSet::of(contraction->row);
  IndexExpr position = linearize(access.index, desc.shape);
  if (depth == 1 || !isFloat(desc.dtype) ||
      access.index.back() != IndexExpr::variable(key, extents[key]) ||
      position.axes() != (rows | AxisSet::of(key)) ||
      !visitsEachOnce(position, desc.numElements()) ||
      !contraction->batch.includes(axesOf(ArrayRef(access.index).drop_back(2))))
    return std::nullopt;

  Access lhs{access.index, {}, Access::Factor};
  Access rhs = lhs;
  lhs.index.back() = rhs.index[desc.rank() - 2] = addAxis(depth);
  contraction->scoreDepth = extents.size() - 1;
  return Operands{{lhs, rhs}, lhs.index.back().axes()};
}

std::optional<LoopNest::Operands> LoopNest::enter(OpResult result,
                                                  const Access &access) {
  auto op = cast<PrimitiveOp>(result.getOwner());
  OpClass opClass = getOpInfo(op.getKind()).opClass;
  if (access.role == Access::Score && opClass == OpClass::Contraction)
    return enterScores(result, access);
  bool isElementwise = opClass == OpClass::Pointwise ||
                       opClass == OpClass::Source || isa<DynamicWindowOp>(op);
  bool isInTiles =
      access.role == Access::Factor || access.role == Access::Score;
  bool passesRole = opClass == OpClass::View || (isInTiles && isElementwise);
  if (access.role == Access::Updated || access.role == Access::Shifted ||
      (access.role != Access::Direct && !passesRole))
    return std::nullopt;

  Operands operands{SmallVector<Access, 2>(op->getNumOperands(), access), {}};
  switch (opClass) {
  case OpClass::Source:
  case OpClass::Pointwise:
  case OpClass::Scan:
    return operands;
  case OpClass::View:
    operands.accesses[0].index = mapThroughView(result, access.index);
    return operands;
  case OpClass::Gather: {
    auto gather = dyn_cast<GatherOp>(*op);
    if (!gather)
      return Operands{SmallVector<Access, 2>(2, {{}, {}, Access::Shifted}), {}};
    int64_t axis = gather.getAxis();
    operands.accesses[0].role = Access::Gathered;
    operands.accesses[0].index[axis] = IndexExpr::variable(
        IndirectAxis, getDesc(gather.getInput()).shape[axis]);
    return operands;
  }
  case OpClass::Update:
    operands.accesses[0] = {{}, {}, Access::Updated};
    if (isa<DynamicWriteOp>(op))
      operands.accesses[1] = {{}, {}, Access::Shifted};
    return operands;
  case OpClass::Reduction:
    return enterReduction(result, access);
  case OpClass::Contraction:
    return enterContraction(result, access);
  case OpClass::Sort:
  case OpClass::Assembly:
  case OpClass::Collective:
    return std::nullopt;
  }
  llvm_unreachable("unknown op class");
}

bool LoopNest::addStore(Value value, const Access &access) {
  if (access.role != Access::Direct)
    return false;
  TensorDesc desc = getDesc(value);
  IndexExpr position = linearize(access.index, desc.shape);
  AxisSet level = axesOf(access.index);
  if (!visitsEachOnce(position, desc.numElements()) ||
      position.axes() != level || !fitsChain(level))
    return false;
  // A level that only a store needs must not take the outer loops from threads.
  bool isKnown = llvm::any_of(levels, [&](AxisSet other) {
    return other - unrolled == level - unrolled;
  });
  if (!isKnown && (contraction || isOrdered || !isOutermost(level) ||
                   count(level) < EnoughRows))
    return false;
  levels.push_back(level);
  return true;
}
