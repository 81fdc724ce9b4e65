//===- Fuse.cpp - Group primitives into kernels ---------------------------===//
//
// One backward walk. When it reaches an op, every user has a kernel and has
// said at which index it needs the op. The op is then computed in all those
// places, or stored: from the earliest of those kernels, or from a new one. A
// kernel runs where its anchor stood, so the order of the function stays valid.
//
//===----------------------------------------------------------------------===//

#include "Utils.h"

#include "latten/Transforms/LoopNest.h"
#include "latten/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace latten {
#define GEN_PASS_DEF_FUSEPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// LLVM's time grows faster than a function does, so kernels have a size limit,
/// in the units of `OpInfo::cost`.
static constexpr int MaxKernelSize = 768;
/// What storing an element and loading it again costs, in the same units.
static constexpr double StoreCost = 6;
/// A value of this size leaves the cache before a later kernel reads it. It is
/// computed again, at up to this cost, from values that are stored anyway.
static constexpr int64_t MinDerivedBytes = 64 << 10;
static constexpr int MaxDerivedCost = 32;
/// Reshapes of transposes can nest divisions without bound.
static constexpr int MaxIndexComplexity = 48;

namespace {

struct Kernel {
  explicit Kernel(Value anchor) : nest(anchor) {}

  LoopNest nest;
  /// From last to first.
  SmallVector<Operation *> ops;
  /// The anchor comes first.
  SmallVector<Value> results;
  int size = 0;
};

/// The accesses to one value, by kernel. Later numbers run earlier.
using Demands = llvm::SmallMapVector<unsigned, SmallVector<Access, 1>, 1>;

class Fuser {
public:
  explicit Fuser(func::FuncOp function) : function(function) {}
  LogicalResult run();

private:
  void analyze();
  bool isWorthInlining(OpResult value, const Demands &demands);
  struct Derivation {
    unsigned firstKernel;
    int64_t bytes;
    int budget = MaxDerivedCost;
    SmallVector<Value> sources;
  };
  bool derive(Value value, Derivation &derivation) const;
  bool deriveOperands(Operation *op, Derivation &derivation) const;
  bool isEpilogueOfItsOwn(OpResult value, const Demands &demands) const;
  bool tryInline(OpResult value, const Demands &demands);
  bool tryJoin(OpResult value, const Demands &demands);
  bool startKernel(OpResult value);
  void commit(unsigned kernel, OpResult value,
              const LoopNest::Operands &operands);
  void outline();

  func::FuncOp function;
  SmallVector<Kernel, 0> kernels;
  DenseMap<Value, Demands> pending;
  RecomputeCosts costs;
  /// Values that something outside the kernels needs in memory.
  DenseSet<Value> stored;
  /// Values that an existing kernel reads, so that they cannot come later.
  DenseSet<Value> pinned;
  /// Values that are stored so that others need not be.
  DenseSet<Value> kept;
  /// Values with the shape of a reduction that they are computed from.
  DenseSet<Value> followReductions;
};

} // namespace

static bool isAlwaysAnchor(Operation *op) {
  return isa<SplitByRefOp>(op) || hasClass(op, OpClass::Scan) ||
         hasClass(op, OpClass::Update);
}

void Fuser::analyze() {
  for (Operation &op : llvm::reverse(function.front())) {
    // A stored view of consecutive elements is a place in its input's buffer.
    bool isPlace = getContiguousOffset(&op) && stored.contains(op.getResult(0));
    if (isPlace || !isa<PrimitiveOp>(op))
      stored.insert_range(op.getOperands());
    if (isa<KernelOp>(op) || (isPlace && pinned.contains(op.getResult(0))))
      pinned.insert_range(op.getOperands());
  }
  for (Operation &op : function.front()) {
    costs.add(&op);
    for (Value result : op.getResults()) {
      // Whether to repeat the operand of a broadcast is its own decision.
      if (stored.contains(result) || isa<BroadcastOp>(op))
        costs.markStored(result);
      auto follows = [&](Value v) { return followReductions.contains(v); };
      if (hasClass(&op, OpClass::Reduction) ||
          (!isa<BroadcastOp>(op) && llvm::any_of(op.getOperands(), follows)))
        followReductions.insert(result);
    }
  }
}

bool Fuser::deriveOperands(Operation *op, Derivation &derivation) const {
  if (!hasClass(op, OpClass::Pointwise) && !hasClass(op, OpClass::View) &&
      !hasClass(op, OpClass::Source))
    return false;
  derivation.budget -=
      std::max(getOpInfo(cast<PrimitiveOp>(op).getKind()).cost,
               op->getNumOperands() > 0 && !isa<BroadcastOp>(op) ? 1 : 0);
  return derivation.budget >= 0 &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return derive(operand, derivation);
         });
}

/// Whether later kernels can have `value` without one more large tensor in
/// memory. It prefers the earliest sources, which most values have in common.
bool Fuser::derive(Value value, Derivation &derivation) const {
  if (isa<BlockArgument>(value) || stored.contains(value) ||
      kept.contains(value) || getDesc(value).numBytes() * 8 <= derivation.bytes)
    return true;
  Derivation deeper = derivation;
  if (deriveOperands(value.getDefiningOp(), deeper)) {
    derivation = deeper;
    return true;
  }
  auto demands = pending.find(value);
  if (demands == pending.end() ||
      llvm::none_of(demands->second, [&](const auto &demand) {
        return demand.first < derivation.firstKernel;
      }))
    return false;
  derivation.sources.push_back(value);
  return true;
}

/// Whether `value` reads a product that the kernel which needs it first has no
/// room for. In a long sum of products, all would wait in memory.
bool Fuser::isEpilogueOfItsOwn(OpResult value, const Demands &demands) const {
  if (demands.empty() || !isa<AddOp, SubOp>(value.getOwner()))
    return false;
  unsigned first = llvm::max_element(demands, llvm::less_first())->first;
  return kernels[first].nest.getContraction() &&
         llvm::any_of(value.getOwner()->getOperands(),
                      [](Value operand) {
                        return operand.hasOneUse() &&
                               operand.getDefiningOp<MatmulOp>();
                      }) &&
         llvm::all_of(demands.lookup(first), [](const Access &access) {
           return access.role == Access::Direct;
         });
}

bool Fuser::isWorthInlining(OpResult value, const Demands &demands) {
  Operation *op = value.getOwner();
  bool isFree = hasClass(op, OpClass::View) || hasClass(op, OpClass::Source) ||
                isa<DynamicWindowOp>(op);
  if (isAlwaysAnchor(op) || kept.contains(value))
    return false;

  int cost = costs.lookup(value);
  double evaluations = 0;
  size_t places = 0;
  for (const auto &[number, accesses] : demands) {
    const Kernel &kernel = kernels[number];
    places += accesses.size();
    for (const Access &access : accesses) {
      if (llvm::any_of(access.index, [](const IndexExpr &expr) {
            return expr.complexity() > MaxIndexComplexity;
          }))
        return false;
      if (isFree)
        continue;
      // A factor is read once for every block of the other one.
      if (kernel.size >= MaxKernelSize ||
          (access.role == Access::Factor &&
           (!isa<CastOp>(op) || cost > RecomputeCosts::Load + 1)))
        return false;
      if (access.role == Access::Direct)
        evaluations += kernel.nest.countEvaluations(
            access, followReductions.contains(value));
    }
  }
  if (isComputedOnce(op))
    return places == 1;
  auto size = static_cast<double>(getDesc(value).numElements());
  if (evaluations * cost <= size * (cost + StoreCost))
    return true;

  Derivation derivation{llvm::max_element(demands, llvm::less_first())->first,
                        getDesc(value).numBytes()};
  if (derivation.bytes < MinDerivedBytes || places != demands.size() ||
      evaluations > size * std::min(static_cast<double>(places), 3.0) ||
      !deriveOperands(op, derivation))
    return false;
  kept.insert_range(derivation.sources);
  return true;
}

void Fuser::commit(unsigned number, OpResult value,
                   const LoopNest::Operands &operands) {
  Kernel &kernel = kernels[number];
  auto op = cast<PrimitiveOp>(value.getOwner());
  if (kernel.ops.empty() || kernel.ops.back() != op)
    kernel.ops.push_back(op);
  if (!hasClass(op, OpClass::View))
    kernel.size += 1 + getOpInfo(op.getKind()).cost;
  for (auto [operand, access] : llvm::zip(op->getOperands(), operands.accesses))
    if (isa_and_nonnull<PrimitiveOp>(operand.getDefiningOp()))
      addAccess(pending[operand][number], access);
}

bool Fuser::tryInline(OpResult value, const Demands &demands) {
  if (!isWorthInlining(value, demands))
    return false;
  // Only reductions and contractions change a nest, so only they need a trial.
  Operation *op = value.getOwner();
  bool growsNest =
      hasClass(op, OpClass::Reduction) || hasClass(op, OpClass::Contraction);
  SmallVector<std::pair<unsigned, LoopNest>, 0> grown;
  SmallVector<std::pair<unsigned, LoopNest::Operands>, 1> entered;
  for (const auto &[number, accesses] : demands) {
    LoopNest &nest =
        growsNest ? grown.emplace_back(number, kernels[number].nest).second
                  : kernels[number].nest;
    for (const Access &access : accesses) {
      std::optional<LoopNest::Operands> operands = nest.enter(value, access);
      if (!operands)
        return false;
      entered.emplace_back(number, std::move(*operands));
    }
  }
  for (auto &[number, nest] : grown)
    kernels[number].nest = std::move(nest);
  for (const auto &[number, operands] : entered)
    commit(number, value, operands);
  return true;
}

bool Fuser::tryJoin(OpResult value, const Demands &demands) {
  Operation *op = value.getOwner();
  if (demands.empty() || isAlwaysAnchor(op) || pinned.contains(value))
    return false;
  const auto &[number, accesses] =
      *llvm::max_element(demands, llvm::less_first());
  Kernel &kernel = kernels[number];
  if (accesses.size() != 1 || kernel.size >= MaxKernelSize)
    return false;

  LoopNest nest = kernel.nest;
  if (!nest.addStore(value, accesses[0]))
    return false;
  std::optional<LoopNest::Operands> operands = nest.enter(value, accesses[0]);
  if (!operands)
    return false;
  kernel.nest = std::move(nest);
  kernel.results.push_back(value);
  commit(number, value, *operands);
  return true;
}

bool Fuser::startKernel(OpResult value) {
  Kernel &kernel = kernels.emplace_back(value);
  kernel.results.push_back(value);
  std::optional<LoopNest::Operands> operands =
      kernel.nest.enter(value, kernel.nest.getAnchorAccess());
  if (operands)
    commit(kernels.size() - 1, value, *operands);
  return operands.has_value();
}

void Fuser::outline() {
  // Kernels are built from first to last, and take what earlier ones stored.
  DenseMap<Value, Value> replacements;
  OpBuilder builder(function.getContext());
  for (Kernel &kernel : llvm::reverse(kernels)) {
    Operation *anchor = kernel.results.front().getDefiningOp();
    auto *body = new Block();
    builder.setInsertionPointToEnd(body);
    IRMapping mapping;
    SmallVector<Value> inputs;
    for (Operation *op : llvm::reverse(kernel.ops)) {
      for (Value operand : op->getOperands()) {
        if (mapping.contains(operand))
          continue;
        mapping.map(operand,
                    body->addArgument(operand.getType(), operand.getLoc()));
        inputs.push_back(replacements.lookup_or(operand, operand));
      }
      builder.clone(*op, mapping);
    }
    YieldOp::create(builder, anchor->getLoc(),
                    llvm::map_to_vector(kernel.results, [&](Value result) {
                      return mapping.lookup(result);
                    }));
    builder.setInsertionPoint(anchor);
    auto op = KernelOp::create(builder, anchor->getLoc(),
                               ValueRange(kernel.results).getTypes(), inputs,
                               ValueRange());
    op.getRegion().push_back(body);
    for (auto [value, result] : llvm::zip(kernel.results, op.getResults()))
      replacements[value] = result;
  }
  for (auto &[value, result] : replacements)
    Value(value).replaceAllUsesWith(result);

  eraseDeadOps(function);

  // A value that joined a kernel now appears later than it did.
  Operation *terminator = function.front().getTerminator();
  SmallVector<Operation *> readers;
  for (Operation &op : function.front())
    if (isa<ReportIndexOp>(op) ||
        (getContiguousOffset(&op) && !pinned.contains(op.getResult(0))))
      readers.push_back(&op);
  for (Operation *reader : readers)
    reader->moveBefore(terminator);
}

LogicalResult Fuser::run() {
  analyze();
  for (Operation &op : llvm::reverse(function.front())) {
    if (isa<GradOp>(op))
      return op.emitOpError("cannot be fused; run --lazy-autodiff first");
    if (!isa<PrimitiveOp>(op))
      continue;
    for (OpResult value : llvm::reverse(op.getResults())) {
      Demands demands = std::move(pending[value]);
      pending.erase(value);
      bool mustStore = stored.contains(value);
      if (!mustStore && demands.empty())
        continue;
      if (isEpilogueOfItsOwn(value, demands) && startKernel(value))
        continue;
      if ((!mustStore || getContiguousOffset(&op)) && tryInline(value, demands))
        continue;
      if (!tryJoin(value, demands) && !startKernel(value))
        return op.emitOpError("cannot be fused; run --lazy-decompose first");
    }
  }
  outline();
  return success();
}

namespace {
struct FusePass : latten::impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (isGeneratedFunction(function))
      return;
    if (!verifyProgram(function))
      return signalPassFailure();
    storeLiveValues(function, llvm::to_vector(function.getOps<LiveOp>()));
    if (failed(Fuser(function).run()))
      return signalPassFailure();
  }
};
} // namespace
