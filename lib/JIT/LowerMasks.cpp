//===- LowerMasks.cpp - Masked accesses without mask registers ------------===//
//
// Without mask registers, LLVM makes a masked access a branch for each lane, or
// an instruction that takes dozens of cycles to store. Latten's masks are the
// tails of rows, which allows better.
//
//===----------------------------------------------------------------------===//

#include "LowerMasks.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

/// No target has smaller pages.
static constexpr uint64_t PageBytes = 4096;

static unsigned countLanes(Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

/// The length of `mask`, if it is a constant prefix.
static std::optional<unsigned> getKnownPrefix(Value *mask) {
  auto *constant = dyn_cast<Constant>(mask);
  if (!constant)
    return std::nullopt;
  unsigned length = 0;
  for (unsigned lane = 0; lane < countLanes(mask); ++lane)
    if (constant->getAggregateElement(lane)->isOneValue() && lane != length++)
      return std::nullopt;
  return length;
}

static Value *takeLanes(IRBuilder<> &builder, Value *vector, unsigned first,
                        unsigned count) {
  return builder.CreateShuffleVector(vector,
                                     createSequentialMask(first, count, 0));
}

static Value *toBits(IRBuilder<> &builder, Value *mask) {
  return builder.CreateBitCast(mask, builder.getIntNTy(countLanes(mask)));
}

/// Stores a piece for each bit of the length. The branches go the same way for
/// every row.
static void storeInPieces(IntrinsicInst *store) {
  Value *rest = store->getArgOperand(0);
  Value *address = store->getArgOperand(1);
  IRBuilder<> builder(store);
  Value *length = builder.CreateZExtOrTrunc(
      builder.CreateUnaryIntrinsic(Intrinsic::ctpop,
                                   toBits(builder, store->getArgOperand(2))),
      builder.getInt64Ty());
  for (unsigned size = countLanes(rest); size > 0; size /= 2) {
    Value *taken = builder.CreateAnd(length, size);
    Value *isTaken = builder.CreateIsNotNull(taken);
    Value *piece = takeLanes(builder, rest, 0, size);
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(isTaken, store, /*Unreachable=*/false));
    builder.CreateAlignedStore(piece, address, Align(1));
    builder.SetInsertPoint(store);
    if (size == countLanes(rest))
      continue;
    rest = builder.CreateSelect(isTaken, takeLanes(builder, rest, size, size),
                                piece);
    address =
        builder.CreateGEP(rest->getType()->getScalarType(), address, taken);
  }
}

/// A vector that lies in one page can be read whole if any lane of it can. The
/// rare others are copied a lane at a time.
static Value *loadWithinPage(IntrinsicInst *load) {
  Value *address = load->getArgOperand(0);
  Value *mask = load->getArgOperand(1);
  Type *type = load->getType();
  Type *element = type->getScalarType();
  IRBuilder<> builder(&load->getFunction()->getEntryBlock().front());
  AllocaInst *copy =
      builder.CreateAlloca(element, builder.getInt32(countLanes(mask)));

  builder.SetInsertPoint(load);
  Value *place = builder.CreateAnd(
      builder.CreatePtrToInt(address, builder.getInt64Ty()), PageBytes - 1);
  Value *isUnsafe = builder.CreateOr(
      builder.CreateIsNull(toBits(builder, mask)),
      builder.CreateICmpUGT(
          place,
          builder.getInt64(PageBytes - type->getPrimitiveSizeInBits() / 8)));
  Value *source = builder.CreateSelect(isUnsafe, copy, address);
  Instruction *slow = SplitBlockAndInsertIfThen(
      isUnsafe, load, /*Unreachable=*/false,
      MDBuilder(load->getContext()).createUnlikelyBranchWeights());

  auto [body, lane] = SplitBlockAndInsertSimpleForLoop(
      builder.getInt64(countLanes(mask)), slow->getIterator());
  builder.SetInsertPoint(body);
  Value *to = builder.CreateGEP(element, copy, lane);
  Value *from =
      builder.CreateSelect(builder.CreateExtractElement(mask, lane),
                           builder.CreateGEP(element, address, lane), to);
  builder.CreateStore(builder.CreateAlignedLoad(element, from, Align(1)), to);

  builder.SetInsertPoint(load);
  return builder.CreateSelect(mask,
                              builder.CreateAlignedLoad(type, source, Align(1)),
                              load->getArgOperand(2));
}

static void lowerLoad(IntrinsicInst *load) {
  Value *mask = load->getArgOperand(1);
  Value *value = load->getArgOperand(2);
  if (std::optional<unsigned> length = getKnownPrefix(mask); !length) {
    value = loadWithinPage(load);
  } else if (*length > 0) {
    IRBuilder<> builder(load);
    Value *prefix = builder.CreateAlignedLoad(
        FixedVectorType::get(value->getType()->getScalarType(), *length),
        load->getArgOperand(0), load->getParamAlign(0).valueOrOne());
    value = builder.CreateSelect(
        mask,
        builder.CreateShuffleVector(
            prefix,
            createSequentialMask(0, *length, countLanes(mask) - *length)),
        value);
  }
  load->replaceAllUsesWith(value);
  load->eraseFromParent();
}

static void lowerStore(IntrinsicInst *store, bool hasMaskRegisters) {
  Value *value = store->getArgOperand(0);
  std::optional<unsigned> length = getKnownPrefix(store->getArgOperand(2));
  // With mask registers, LLVM 22 folds a truncation into such a store, and if
  // one lane of a register remains, writes it at full width over its
  // neighbours.
  if (hasMaskRegisters && !(length && value->getType()->isIntOrIntVectorTy()))
    return;
  IRBuilder<> builder(store);
  if (!length && !isPowerOf2_32(countLanes(value)))
    return;
  if (!length)
    storeInPieces(store);
  else if (*length > 0)
    builder.CreateAlignedStore(takeLanes(builder, value, 0, *length),
                               store->getArgOperand(1),
                               store->getParamAlign(1).valueOrOne());
  store->eraseFromParent();
}

void latten::lowerMasks(Function &function, const TargetMachine &machine) {
  SmallVector<IntrinsicInst *> loads, stores;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
      if (call->getIntrinsicID() == Intrinsic::masked_load)
        loads.push_back(call);
      else if (call->getIntrinsicID() == Intrinsic::masked_store)
        stores.push_back(call);
    }
  TargetTransformInfo target = machine.getTargetTransformInfo(function);
  for (IntrinsicInst *load : loads)
    if (!target.isLegalMaskedLoad(load->getType(), Align(1),
                                  /*AddressSpace=*/0))
      lowerLoad(load);
  bool hasMaskRegisters =
      machine.getTargetTriple().isX86() &&
      machine.getMCSubtargetInfo()->checkFeatures("+avx512f");
  for (IntrinsicInst *store : stores)
    lowerStore(store, hasMaskRegisters);
}
