//===- Retarget.cpp - From a GPU's LLVM IR to the host's ------------------===//

#include "Retarget.h"
#include "Fault.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace latten::sim;
using namespace llvm;

static constexpr unsigned SharedSpace = 3;

namespace {

class Rewriter {
public:
  explicit Rewriter(Module &module)
      : layout(module.getDataLayout()), builder(module.getContext()) {}

  void rewrite(Function &function);

  /// The functions that wait for other threads, not counting their callees.
  SmallPtrSet<const Function *, 8> waiting;

private:
  template <typename Hook>
  Value *call(Hook *hook, Type *result, ArrayRef<Value *> arguments);
  template <typename T>
  Value *word(T value) {
    return builder.getInt32(static_cast<uint32_t>(value));
  }
  Value *check(Value *pointer, Type *type, Align alignment, Effect effect,
               Value *isEnabled = nullptr);
  template <typename Access>
  void redirect(Access &access, Type *type, Effect effect);
  Value *expandMasked(IntrinsicInst &access, Effect effect);
  Value *expandCollective(CallInst &instruction, Collective kind);
  Value *expandNVVM(CallInst &instruction, StringRef name);
  /// Returns false if `instruction` stays.
  bool expand(CallInst &instruction);

  const DataLayout &layout;
  IRBuilder<> builder;
  Value *exchange = nullptr;
  uint32_t sites = 0;
};

} // namespace

template <typename Hook>
Value *Rewriter::call(Hook *hook, Type *result, ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (Value *argument : arguments)
    types.push_back(argument->getType());
  return builder.CreateCall(
      FunctionType::get(result, types, /*isVarArg=*/false),
      builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<Address>(hook)),
                             builder.getPtrTy()),
      arguments);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The host's pointer for an access to a `type` at `pointer`.
Value *Rewriter::check(Value *pointer, Type *type, Align alignment,
                       Effect effect, Value *isEnabled) {
  // A thread's own variables and the module's tables are host memory already.
  if (!isEnabled &&
      isa<AllocaInst, GlobalVariable>(getUnderlyingObject(pointer, 0)))
    return pointer;
  Value *bytes = word(layout.getTypeStoreSize(type).getFixedValue());
  if (isEnabled)
    bytes = builder.CreateSelect(isEnabled, bytes, word(0));
  uint64_t elementBytes = layout.getTypeStoreSize(type->getScalarType());
  return call(hooks::access, builder.getPtrTy(),
              {pointer, bytes, word(alignment.value()), word(elementBytes),
               word(effect)});
}

template <typename Access>
void Rewriter::redirect(Access &access, Type *type, Effect effect) {
  access.setOperand(
      access.getPointerOperandIndex(),
      check(access.getPointerOperand(), type, access.getAlign(), effect));
  // The host's copy of a buffer need not be aligned as the device's is.
  if (!access.isAtomic())
    access.setAlignment(Align(1));
}

/// A load, store, gather or scatter with a mask, one lane at a time.
Value *Rewriter::expandMasked(IntrinsicInst &access, Effect effect) {
  bool isRead = effect == Effect::Read;
  unsigned position = isRead ? 0 : 1;
  Value *base = access.getArgOperand(position);
  Value *mask = access.getArgOperand(position + 1);
  Value *vector = access.getArgOperand(isRead ? 2 : 0);
  Align alignment = access.getParamAlign(position).valueOrOne();
  auto *type = cast<FixedVectorType>(vector->getType());
  Type *element = type->getElementType();
  bool isScattered = base->getType()->isVectorTy();
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    Value *isEnabled = builder.CreateExtractElement(mask, lane);
    Value *value = builder.CreateExtractElement(vector, lane);
    uint64_t offset = isScattered ? 0 : lane * layout.getTypeAllocSize(element);
    Value *pointer =
        check(isScattered ? builder.CreateExtractElement(base, lane)
                          : builder.CreateConstGEP1_32(element, base, lane),
              element, commonAlignment(alignment, offset), effect, isEnabled);
    if (!isRead) {
      builder.CreateAlignedStore(value, pointer, Align(1));
      continue;
    }
    Value *loaded = builder.CreateAlignedLoad(element, pointer, Align(1));
    vector = builder.CreateInsertElement(
        vector, builder.CreateSelect(isEnabled, loaded, value), lane);
  }
  return vector;
}

//===----------------------------------------------------------------------===//
// Intrinsics
//===----------------------------------------------------------------------===//

Value *Rewriter::expandCollective(CallInst &instruction, Collective kind) {
  Function *function = instruction.getFunction();
  if (waiting.insert(function).second)
    exchange = IRBuilder<>(&function->getEntryBlock().front())
                   .CreateAlloca(ArrayType::get(builder.getInt64Ty(),
                                                sizeof(Exchange) / 8));
  auto slot = [&](size_t field, unsigned index) {
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), exchange,
                                      field / 8 + index);
  };
  for (const Use &operand : instruction.args())
    builder.CreateStore(
        operand, slot(offsetof(Exchange, operands), operand.getOperandNo()));
  Type *type = instruction.getType();
  unsigned numResults = type->isStructTy() ? type->getStructNumElements() : 1;
  call(hooks::wait, builder.getVoidTy(),
       {word(kind), word(sites++), word(numResults), exchange});
  if (type->isVoidTy())
    return nullptr;
  if (!type->isStructTy())
    return builder.CreateLoad(type, slot(offsetof(Exchange, results), 0));
  Value *results = PoisonValue::get(type);
  for (unsigned i = 0; i < numResults; ++i)
    results = builder.CreateInsertValue(
        results,
        builder.CreateLoad(type->getStructElementType(i),
                           slot(offsetof(Exchange, results), i)),
        i);
  return results;
}

Value *Rewriter::expandNVVM(CallInst &instruction, StringRef name) {
  if (auto special = StringSwitch<std::optional<Register>>(name)
                         .Case("read.ptx.sreg.tid.x", Register::Thread)
                         .Case("read.ptx.sreg.ctaid.x", Register::Block)
                         .Case("read.ptx.sreg.ntid.x", Register::Threads)
                         .Case("read.ptx.sreg.nctaid.x", Register::Blocks)
                         .Case("read.ptx.sreg.laneid", Register::Lane)
                         .Default(std::nullopt))
    return call(hooks::read, builder.getInt32Ty(), {word(*special)});
  // Threads take turns, so memory is always in order.
  if (name.starts_with("membar."))
    return nullptr;
  if (name.starts_with("ldmatrix.sync.aligned.m8n8."))
    return expandCollective(instruction, name.contains(".trans.")
                                             ? Collective::LoadMatrixTransposed
                                             : Collective::LoadMatrix);
  if (auto kind =
          StringSwitch<std::optional<Collective>>(name)
              .Case("barrier.cta.sync.aligned.all", Collective::Barrier)
              .Case("bar.warp.sync", Collective::WarpBarrier)
              .StartsWith("shfl.sync.up.", Collective::ShuffleUp)
              .StartsWith("shfl.sync.down.", Collective::ShuffleDown)
              .StartsWith("shfl.sync.bfly.", Collective::ShuffleButterfly)
              .StartsWith("shfl.sync.idx.", Collective::ShuffleIndex)
              .Case("mma.m16n8k16.row.col.f32.f32", Collective::MmaFloat16)
              .Case("mma.m16n8k16.row.col.bf16", Collective::MmaBFloat16)
              .Default(std::nullopt))
    return expandCollective(instruction, *kind);
  reject(Status::InvalidPtx, "llvm.nvvm.", name.str(), " is not simulated");
}

bool Rewriter::expand(CallInst &instruction) {
  Function *callee = instruction.getCalledFunction();
  if (!callee)
    reject(Status::InvalidPtx, "indirect calls are not simulated");
  Value *result = nullptr;
  StringRef name = callee->getName();
  switch (callee->getIntrinsicID()) {
  case Intrinsic::masked_load:
  case Intrinsic::masked_gather:
    result = expandMasked(cast<IntrinsicInst>(instruction), Effect::Read);
    break;
  case Intrinsic::masked_store:
  case Intrinsic::masked_scatter:
    expandMasked(cast<IntrinsicInst>(instruction), Effect::Write);
    break;
  case Intrinsic::trap:
    call(hooks::trap, builder.getVoidTy(), {});
    break;
  default:
    if (name.consume_front("llvm.nvvm.")) {
      result = expandNVVM(instruction, name);
      break;
    }
    // The host would find functions that a GPU does not have.
    if ((callee->isDeclaration() && !callee->isIntrinsic()) ||
        isa<MemIntrinsic>(instruction))
      reject(Status::InvalidPtx, "a kernel cannot call ", name.str());
    return false;
  }
  if (result)
    instruction.replaceAllUsesWith(result);
  return true;
}

void Rewriter::rewrite(Function &function) {
  SmallVector<Instruction *, 0> originals(
      make_pointer_range(instructions(function)));
  for (Instruction *instruction : originals) {
    builder.SetInsertPoint(instruction);
    if (auto *load = dyn_cast<LoadInst>(instruction))
      redirect(*load, load->getType(), Effect::Read);
    else if (auto *store = dyn_cast<StoreInst>(instruction))
      redirect(*store, store->getValueOperand()->getType(), Effect::Write);
    else if (auto *update = dyn_cast<AtomicRMWInst>(instruction))
      redirect(*update, update->getType(), Effect::Atomic);
    else if (auto *swap = dyn_cast<AtomicCmpXchgInst>(instruction))
      redirect(*swap, swap->getNewValOperand()->getType(), Effect::Atomic);
    else if (auto *site = dyn_cast<CallInst>(instruction);
             site && expand(*site))
      site->eraseFromParent();
  }
}

//===----------------------------------------------------------------------===//
// Modules
//===----------------------------------------------------------------------===//

/// Turns each shared variable into an address, and says which functions use it.
static DenseMap<const Function *, std::vector<SharedVariable>>
placeSharedVariables(Module &module) {
  DenseMap<const Function *, std::vector<SharedVariable>> used;
  const DataLayout &layout = module.getDataLayout();
  unsigned number = 0;
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (global.getAddressSpace() != SharedSpace)
      continue;
    // In the middle of its window, and aligned as it asks and no more.
    Type *type = global.getValueType();
    Address start =
        SharedTag + (Address(2 * number + 1) << (SharedWindowBits - 1)) +
        layout.getValueOrABITypeAlignment(global.getAlign(), type).value();
    convertUsersOfConstantsToInstructions({&global});
    for (User *user : global.users()) {
      auto &list = used[cast<Instruction>(user)->getFunction()];
      if (list.empty() || list.back().number != number)
        list.push_back({number, start, layout.getTypeAllocSize(type)});
    }
    global.replaceAllUsesWith(ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(module.getContext()), start),
        global.getType()));
    global.eraseFromParent();
    ++number;
  }
  return used;
}

static void readThreadLimits(const Function &function, Kernel &kernel) {
  auto read = [&](StringRef name, unsigned &limit) {
    function.getFnAttribute(name).getValueAsString().consumeInteger(10, limit);
  };
  read("nvvm.maxntid", kernel.maxThreads);
  read("nvvm.reqntid", kernel.maxThreads);
  read("nvvm.reqntid", kernel.minThreads);
}

std::vector<Kernel> latten::sim::retarget(Module &module) {
  auto shared = placeSharedVariables(module);
  Rewriter rewriter(module);
  bool helperWaits = false;
  for (Function &function : module) {
    rewriter.rewrite(function);
    helperWaits |= function.getCallingConv() != CallingConv::PTX_Kernel &&
                   rewriter.waiting.contains(&function);
  }

  std::vector<Kernel> kernels;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      if (function.arg_size() != 1 ||
          !function.getArg(0)->getType()->isPointerTy())
        reject(Status::InvalidPtx, "a simulated kernel takes one pointer");
      kernels.push_back({.name = function.getName().str(),
                         .shared = shared.lookup(&function),
                         .synchronizes = helperWaits ||
                                         rewriter.waiting.contains(&function)});
      readThreadLimits(function, kernels.back());
      function.setCallingConv(CallingConv::C);
    }
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    function.setDoesNotThrow();
  }
  return kernels;
}
