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
    : builder(builder), function(builder.getBlock()->getParentOp()),
      addresses(builder.getBlock()->getArgument(0)) {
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
  if (auto vector = llvm::dyn_cast<mlir::VectorType>(value.getType())) {
    Values lanes;
    for (int64_t lane = 0; lane < vector.getNumElements(); ++lane)
      lanes.push_back(readLane(builder.lane(value, lane), type, source));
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
