//===- ResolveLiveness.cpp - Store, keep lazy or drop ---------------------===//

#include "Utils.h"

#include "latten/Transforms/Passes.h"

namespace latten {
#define GEN_PASS_DEF_RESOLVELIVENESSPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// Writing an element to main memory costs about as much as this many vector
/// instructions do per lane, and a live value may never be read at all.
static constexpr int MaxLazyCost = 96;
/// A value that has been computed twice is likely to be needed again.
static constexpr int MaxReusedCost = 12;
/// Unless it is this many times larger than what it is computed from.
static constexpr int64_t Expansion = 4;

namespace {

/// What leaving a value lazy would keep in memory.
struct Sources {
  int64_t mostElements = 0;
  /// The largest argument that nothing else keeps.
  int64_t mostDeadBytes = 0;
};

class LivenessResolver {
public:
  explicit LivenessResolver(func::FuncOp function) : function(function) {}
  void run();

private:
  bool isDeadArgument(Value value) const;
  Sources getSources(Value value) const;
  bool staysLazy(Value value, bool isReused) const;
  void decide();
  void donateArguments();

  func::FuncOp function;
  /// Whether each live value is reused.
  DenseMap<Value, bool> live;
  DenseSet<Value> stored;
  DenseMap<Value, Sources> sources;
  RecomputeCosts costs;
};

} // namespace

bool LivenessResolver::isDeadArgument(Value value) const {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && !live.contains(value) &&
         func::FuncOp(function).getArgAttr(argument.getArgNumber(),
                                           OwnedAttrName);
}

Sources LivenessResolver::getSources(Value value) const {
  TensorDesc desc = getDesc(value);
  return sources.lookup_or(
      value,
      Sources{desc.numElements(), isDeadArgument(value) ? desc.numBytes() : 0});
}

bool LivenessResolver::staysLazy(Value value, bool isReused) const {
  TensorDesc desc = getDesc(value);
  Sources held = getSources(value);
  bool expands = held.mostElements * Expansion <= desc.numElements();
  return costs.lookup(value) <=
             (isReused && !expands ? MaxReusedCost : MaxLazyCost) &&
         held.mostDeadBytes * Expansion <= desc.numBytes();
}

void LivenessResolver::decide() {
  stored.insert_range(function.front().getTerminator()->getOperands());
  for (Operation &op : function.front()) {
    costs.add(&op);
    Sources all;
    for (Value operand : op.getOperands()) {
      Sources held = getSources(operand);
      all.mostElements = std::max(all.mostElements, held.mostElements);
      all.mostDeadBytes = std::max(all.mostDeadBytes, held.mostDeadBytes);
    }
    for (Value result : op.getResults()) {
      if (!isa<IotaOp>(op))
        sources[result] = all;
      auto mark = live.find(result);
      if (mark != live.end() &&
          (!isa<PrimitiveOp>(op) || !staysLazy(result, mark->second)))
        stored.insert(result);
      if (stored.contains(result)) {
        costs.markStored(result);
        sources.erase(result);
      }
    }
  }
}

void LivenessResolver::donateArguments() {
  // The caller computes a lazy value again from what is stored, and arguments.
  DenseSet<Value> needed(llvm::from_range, llvm::make_first_range(live));
  for (Operation &op : llvm::reverse(function.front()))
    if (llvm::any_of(op.getResults(), [&](Value result) {
          return needed.contains(result) && !stored.contains(result);
        }))
      needed.insert_range(op.getOperands());

  // Each change to one argument's attributes would copy those of all.
  SmallVector<DictionaryAttr> attributes;
  function.getAllArgAttrs(attributes);
  for (auto [argument, dictionary] :
       llvm::zip(function.getArguments(), attributes)) {
    NamedAttrList list(dictionary);
    if (list.erase(OwnedAttrName) && !needed.contains(argument))
      list.set(DonatedAttrName, UnitAttr::get(function.getContext()));
    dictionary = list.getDictionary(function.getContext());
  }
  function.setAllArgAttrs(attributes);
}

void LivenessResolver::run() {
  SmallVector<LiveOp> marks(function.getOps<LiveOp>());
  for (LiveOp mark : marks)
    live[mark.getValue()] |= mark.getReused();
  DenseSet<Value> returned(llvm::from_range,
                           function.front().getTerminator()->getOperands());
  decide();
  donateArguments();
  llvm::erase_if(marks, [&](LiveOp mark) {
    Value value = mark.getValue();
    if (stored.contains(value) && !returned.contains(value))
      return false;
    mark.erase();
    return true;
  });
  storeLiveValues(function, marks);
  eraseDeadOps(function);
}

namespace {
struct ResolveLivenessPass
    : latten::impl::ResolveLivenessPassBase<ResolveLivenessPass> {
  void runOnOperation() override {
    if (isGeneratedFunction(getOperation()))
      return;
    if (!verifyProgram(getOperation()))
      return signalPassFailure();
    LivenessResolver(getOperation()).run();
  }
};
} // namespace
