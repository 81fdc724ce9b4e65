//===- HoistAddresses.cpp - Address arithmetic, out of loops --------------===//
//
// Kernels index with sums of products, so this does nearly all that LLVM's loop
// strength reduction would. That pass takes a quarter of their compile time.
//
//===----------------------------------------------------------------------===//

#include "LoopPasses.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// An index that comes from data can be a graph of any size.
static constexpr int MaxExpandedOps = 48;

namespace {

/// One address, as `base` plus `constant` plus its terms, in bytes that wrap
/// around as addresses do.
class Address {
public:
  Address(GetElementPtrInst &op, Loop &loop);
  Value *emit();

private:
  /// A value, or the product of two. The second may be null.
  using Factors = std::pair<Value *, Value *>;

  void add(Value *value, Value *stride, uint64_t scale);
  /// How many of the loops around the address compute `value`.
  unsigned getDepth(Value *value) const;
  unsigned getDepth(Factors factors) const {
    return std::max(getDepth(factors.first), getDepth(factors.second));
  }
  /// Goes to the last place within `depth` loops that is before the address.
  IRBuilder<> &at(unsigned depth);

  GetElementPtrInst &op;
  Loop &loop;
  IRBuilder<> builder;
  Value *base;
  SmallMapVector<Factors, uint64_t, 4> terms;
  uint64_t constant = 0;
  int numExpanded = 0;
};

} // namespace

static bool isScalarOffset(Value *value) {
  auto *op = dyn_cast<GetElementPtrInst>(value);
  return op && op->getType()->isPointerTy() && op->getNumIndices() == 1 &&
         op->getOperand(1)->getType()->isIntegerTy(64) &&
         !op->getSourceElementType()->isScalableTy();
}

Address::Address(GetElementPtrInst &op, Loop &loop)
    : op(op), loop(loop), builder(&op), base(&op) {
  while (isScalarOffset(base) && numExpanded++ < MaxExpandedOps) {
    auto *step = cast<GetElementPtrInst>(base);
    add(step->getOperand(1), nullptr,
        op.getDataLayout().getTypeAllocSize(step->getSourceElementType()));
    base = step->getPointerOperand();
  }
}

/// Adds `value` times `scale`, and times `stride` if there is one.
void Address::add(Value *value, Value *stride, uint64_t scale) {
  Value *lhs = nullptr, *rhs = nullptr;
  uint64_t number = 0;
  if (match(value, m_ConstantInt(number))) {
    (stride ? terms[{stride, nullptr}] : constant) += number * scale;
    return;
  }
  bool mayExpand = numExpanded++ < MaxExpandedOps;
  if (mayExpand && match(value, m_Add(m_Value(lhs), m_Value(rhs)))) {
    add(lhs, stride, scale);
    add(rhs, stride, scale);
  } else if (mayExpand && match(value, m_Sub(m_Value(lhs), m_Value(rhs)))) {
    add(lhs, stride, scale);
    add(rhs, stride, -scale);
  } else if (mayExpand &&
             match(value, m_c_Mul(m_Value(lhs), m_ConstantInt(number)))) {
    add(lhs, stride, scale * number);
  } else if (mayExpand && !stride &&
             match(value, m_Mul(m_Value(lhs), m_Value(rhs)))) {
    if (getDepth(lhs) < getDepth(rhs))
      std::swap(lhs, rhs);
    add(lhs, rhs, scale);
  } else {
    terms[{value, stride}] += scale;
  }
}

unsigned Address::getDepth(Value *value) const {
  if (auto *definition = dyn_cast_if_present<Instruction>(value))
    for (Loop *around = &loop; around; around = around->getParentLoop())
      if (around->contains(definition))
        return around->getLoopDepth();
  return 0;
}

IRBuilder<> &Address::at(unsigned depth) {
  Instruction *place = &op;
  for (Loop *around = &loop; around && around->getLoopDepth() > depth;
       around = around->getParentLoop())
    if (BasicBlock *entrance = around->getLoopPredecessor())
      place = entrance->getTerminator();
  builder.SetInsertPoint(place);
  return builder;
}

Value *Address::emit() {
  Value *address = base;
  for (unsigned depth = 0; depth <= loop.getLoopDepth(); ++depth) {
    for (auto [factors, scale] : terms) {
      if (scale == 0 || getDepth(factors) != depth)
        continue;
      auto [value, stride] = factors;
      Value *factor = builder.getInt64(scale);
      if (stride)
        factor = at(getDepth(stride)).CreateMul(stride, factor);
      Value *bytes = at(depth).CreateMul(value, factor);
      address =
          at(std::max(depth, getDepth(base))).CreatePtrAdd(address, bytes);
    }
  }
  return constant == 0 ? address
                       : at(loop.getLoopDepth())
                             .CreatePtrAdd(address, builder.getInt64(constant));
}

void latten::hoistAddresses(Function &function, const LoopInfo &loops) {
  // All are read before any is replaced, so that each sees the same form.
  SmallVector<std::pair<Instruction *, Value *>> replacements;
  for (BasicBlock &block : function)
    if (Loop *loop = loops.getLoopFor(&block))
      for (Instruction &op : block)
        if (isScalarOffset(&op) && !all_of(op.users(), isScalarOffset))
          replacements.emplace_back(
              &op, Address(cast<GetElementPtrInst>(op), *loop).emit());
  SmallVector<WeakTrackingVH> replaced;
  for (auto [op, address] : replacements) {
    op->replaceAllUsesWith(address);
    replaced.emplace_back(op);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}
