//===- Block.cpp - What the threads of one block do together --------------===//

#include "Block.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace latten;
using namespace latten::gpu;
using llvm::ArrayRef;
namespace LLVM = mlir::LLVM;
namespace NVVM = mlir::NVVM;

static constexpr auto SharedSpace =
    static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared);

Block::Block(CodeBuilder &builder, int64_t numThreads)
    : builder(builder), numThreads(numThreads),
      function(builder.getBlock()->getParentOp()),
      addresses(builder.getBlock()->getArgument(0)) {
  builder.hasNarrowRegisters = true;
  function->setAttr(
      mlir::gpu::GPUDialect::KnownBlockSizeAttrHelper::getNameStr(),
      builder.getDenseI32ArrayAttr({static_cast<int32_t>(numThreads), 1, 1}));
  // Unless it is given a number, ptxas spills a little to fit one more block.
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    builder.getI32IntegerAttr(1));
  auto toInteger = [&](Value index) -> Value {
    return mlir::arith::IndexCastOp::create(builder, builder.getI64Type(),
                                            index);
  };
  constexpr auto x = mlir::gpu::Dimension::x;
  number = toInteger(mlir::gpu::BlockIdOp::create(
      builder, x, builder.getIndexAttr(std::numeric_limits<int32_t>::max())));
  thread = toInteger(mlir::gpu::ThreadIdOp::create(
      builder, x, builder.getIndexAttr(numThreads)));
}

void Block::synchronize() { mlir::gpu::BarrierOp::create(builder); }

Value Block::getSharedMemory(int64_t bytes) {
  auto type = LLVM::LLVMArrayType::get(builder.getI8Type(), bytes);
  if (!sharedMemory) {
    mlir::OpBuilder outside(function);
    sharedMemory = LLVM::GlobalOp::create(
        outside, builder.getLoc(), type, /*isConstant=*/false,
        LLVM::Linkage::Internal,
        mlir::SymbolTable::getSymbolName(function).str() + "_shared",
        mlir::Attribute(), AccessBytes, SharedSpace);
  }
  auto global = llvm::cast<LLVM::GlobalOp>(sharedMemory);
  if (llvm::cast<LLVM::LLVMArrayType>(global.getGlobalType()).getNumElements() <
      type.getNumElements())
    global.setGlobalType(type);
  return LLVM::AddressOfOp::create(builder, global);
}

Value Block::readLane(Value value, DType type, Int source) {
  if (llvm::isa<mlir::VectorType>(value.getType())) {
    Values lanes = builder.unpack(value);
    for (Value &lane : lanes)
      lane = readLane(lane, type, source);
    return builder.pack(lanes);
  }
  // A shuffle moves 32 bits.
  DType bits = type == DType::Bool ? type : integerType(sizeOf(type), false);
  auto shuffle = [&](Value word) {
    Value moved = mlir::gpu::ShuffleOp::create(
                      builder, emitCast(builder, word, bits, DType::UInt32),
                      emitCast(builder, builder.toValue(source), DType::Int64,
                               DType::Int32),
                      emitConstant(builder, DType::Int32, WarpSize),
                      mlir::gpu::ShuffleMode::IDX)
                      .getShuffleResult();
    return emitCast(builder, moved, DType::UInt32, bits);
  };
  auto apply = [&](OpKind kind, Value lhs, Value rhs) {
    return emitPointwise(builder, kind, bits, bits, {lhs, rhs});
  };
  Value whole = emitPointwise(builder, OpKind::Bitcast, type, bits, value);
  Value result = shuffle(whole);
  if (sizeOf(type) == 8) {
    Value half = emitConstant(builder, bits, 32);
    result = apply(
        OpKind::Or, result,
        apply(OpKind::Shl, shuffle(apply(OpKind::Shr, whole, half)), half));
  }
  return emitPointwise(builder, OpKind::Bitcast, bits, type, result);
}

Values Block::exchange(Value own, DType type, ArrayRef<Int> threads) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(own.getType());
  int64_t lanes = vector ? vector.getNumElements() : 0;
  int64_t width = std::max<int64_t>(lanes, 1);
  int64_t alignment = std::min(width * sizeOf(type), AccessBytes);
  Value slots = getSharedMemory(numThreads * width * sizeOf(type));
  auto slotOf = [&](Int owner) {
    return builder.offset(slots, type, builder.mul(owner, width));
  };
  builder.store(own, slotOf(thread), type, nullptr, alignment);
  synchronize();
  Values values;
  for (Int other : threads)
    values.push_back(
        builder.load(slotOf(other), type, lanes, nullptr, alignment));
  // The next exchange takes the same slots.
  synchronize();
  return values;
}

Value Block::combine(OpKind combiner, DType type, Value own, int64_t bits) {
  auto withBits = [&](OpKind kind, Int value, int64_t which) -> Int {
    return builder.apply(kind, DType::Int64,
                         {builder.toValue(value), builder.toValue(which)});
  };
  for (int64_t bit = 1; bit < WarpSize; bit *= 2) {
    if (!(bits & bit))
      continue;
    Values pair = {own,
                   readLane(own, type, withBits(OpKind::Xor, getLane(), bit))};
    // A maximum of zeros depends on the order, so both threads take the same.
    if (isFloat(type) && combiner != OpKind::Add) {
      Value isLow = builder.less(withBits(OpKind::And, thread, bit), 1);
      pair = {builder.apply(OpKind::Select, type, {isLow, pair[0], pair[1]}),
              builder.apply(OpKind::Select, type, {isLow, pair[1], pair[0]})};
    }
    own = builder.apply(combiner, type, pair);
  }

  int64_t warpBits = bits & -WarpSize;
  if (!warpBits)
    return own;
  Int first = withBits(OpKind::And, thread, ~warpBits);
  llvm::SmallVector<Int> warps;
  for (int64_t offset = 0; offset <= warpBits; offset += WarpSize)
    if (!(offset & ~warpBits))
      warps.push_back(builder.add(first, offset));
  Values totals = exchange(own, type, warps);
  for (size_t half = totals.size() / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      totals[i] = builder.apply(combiner, type, {totals[i], totals[i + half]});
  // LLVM cannot move a shuffle. Without it, the sums sink to the one thread
  // that stores them, and the terms of every reduction stay in registers until
  // then.
  return readLane(totals.front(), type, getLane());
}

void Block::multiplyMatrices(DType type, ArrayRef<Value> lhsWords,
                             ArrayRef<Value> rhsWords,
                             llvm::MutableArrayRef<Value> sums) {
  auto toOperands = [&](ArrayRef<Value> words) {
    Values operands(words);
    if (type == DType::Float16)
      for (Value &word : operands)
        word = LLVM::BitcastOp::create(
            builder, mlir::VectorType::get(2, builder.getF16Type()), word);
    return operands;
  };
  auto element =
      type == DType::Float16 ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  Values lhs = toOperands(lhsWords);
  Values rhs = toOperands(rhsWords);
  Value result = NVVM::MmaOp::create(
      builder,
      LLVM::LLVMStructType::getLiteral(
          builder.getContext(),
          llvm::SmallVector<mlir::Type>(4, builder.getF32Type())),
      lhs, rhs, ArrayRef<Value>(sums), {16, 8, 16}, std::nullopt, std::nullopt,
      std::array{element, element},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  for (auto [position, sum] : llvm::enumerate(sums))
    sum = LLVM::ExtractValueOp::create(builder, result,
                                       static_cast<int64_t>(position));
}
