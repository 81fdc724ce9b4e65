//===- CodeBuilder.cpp - Loops, addresses and vectors ---------------------===//

#include "latten/Conversion/Loops/CodeBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace latten;

static int64_t lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 0;
}

//===----------------------------------------------------------------------===//
// Integers and control flow
//===----------------------------------------------------------------------===//

Value CodeBuilder::toValue(Int number) {
  return number.known ? emitConstant(*this, DType::Int64, *number.known)
                      : number.value;
}

template <typename Op>
Int CodeBuilder::binary(Int lhs, Int rhs, int64_t (*fold)(int64_t, int64_t),
                        bool isNarrow) {
  if (lhs.known && rhs.known)
    return fold(*lhs.known, *rhs.known);
  Value first = toValue(lhs);
  if (isNarrow && hasNarrowRegisters && rhs.known &&
      llvm::isInt<32>(*rhs.known)) {
    first = emitCast(*this, first, DType::Int64, DType::UInt32);
    return emitCast(*this,
                    Op::create(*this, first,
                               emitConstant(*this, DType::UInt32, *rhs.known)),
                    DType::UInt32, DType::Int64);
  }
  return Op::create(*this, first, toValue(rhs)).getResult();
}

Int CodeBuilder::add(Int lhs, Int rhs) {
  if (lhs.known == 0 || rhs.known == 0)
    return lhs.known == 0 ? rhs : lhs;
  return binary<arith::AddIOp>(lhs, rhs, [](auto a, auto b) { return a + b; });
}

Int CodeBuilder::sub(Int lhs, Int rhs) {
  if (rhs.known == 0)
    return lhs;
  return binary<arith::SubIOp>(lhs, rhs, [](auto a, auto b) { return a - b; });
}

Int CodeBuilder::mul(Int lhs, Int rhs) {
  if (lhs.known == 0 || rhs.known == 1)
    return lhs;
  if (rhs.known == 0 || lhs.known == 1)
    return rhs;
  return binary<arith::MulIOp>(lhs, rhs, [](auto a, auto b) { return a * b; });
}

Int CodeBuilder::max(Int lhs, Int rhs) {
  return binary<arith::MaxSIOp>(lhs, rhs,
                                [](auto a, auto b) { return std::max(a, b); });
}

Int CodeBuilder::min(Int lhs, Int rhs) {
  return binary<arith::MinSIOp>(lhs, rhs,
                                [](auto a, auto b) { return std::min(a, b); });
}

Int CodeBuilder::div(Int lhs, Int divisor, bool isNarrow) {
  if (divisor.known == 1)
    return lhs;
  return binary<arith::DivUIOp>(
      lhs, divisor, [](auto a, auto b) { return a / b; }, isNarrow);
}

Int CodeBuilder::ceilDiv(Int lhs, Int divisor) {
  return div(add(lhs, sub(divisor, 1)), divisor);
}

Int CodeBuilder::rem(Int lhs, Int divisor, bool isNarrow) {
  if (divisor.known == 1)
    return 0;
  return binary<arith::RemUIOp>(
      lhs, divisor, [](auto a, auto b) { return a % b; }, isNarrow);
}

Value CodeBuilder::less(Int lhs, Int rhs) {
  Value first = toValue(lhs);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, first,
                               toValue(rhs));
}

Value CodeBuilder::both(Value lhs, Value rhs) {
  if (lhs && rhs)
    return arith::AndIOp::create(*this, lhs, rhs);
  return lhs ? lhs : rhs;
}

void CodeBuilder::loop(Int begin, Int end, Int step, Values &carried,
                       function_ref<void(Int)> body) {
  if (begin.known && end.known && step.known &&
      *end.known - *begin.known <= *step.known) {
    if (*begin.known < *end.known)
      body(begin);
    return;
  }
  Values bounds = {toValue(begin), toValue(end), toValue(step)};
  auto op = scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2], carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  setInsertionPointToEnd(op.getBody());
  carried.assign(op.getRegionIterArgs().begin(), op.getRegionIterArgs().end());
  body(op.getInductionVar());
  scf::YieldOp::create(*this, carried);
  setInsertionPointAfter(op);
  carried = op.getResults();
}

void CodeBuilder::loop(Int begin, Int end, Int step,
                       function_ref<void(Int)> body) {
  Values none;
  loop(begin, end, step, none, body);
}

void CodeBuilder::ifLess(Int lhs, Int rhs, Values &carried,
                         function_ref<void()> body) {
  if (lhs.known && rhs.known) {
    if (*lhs.known < *rhs.known)
      body();
    return;
  }
  ifTrue(less(lhs, rhs), carried, body);
}

void CodeBuilder::ifTrue(Value condition, Values &carried,
                         function_ref<void()> body) {
  if (!condition)
    return body();
  auto op = scf::IfOp::create(*this, ValueRange(carried).getTypes(), condition,
                              /*addThenBlock=*/true,
                              /*addElseBlock=*/!carried.empty());
  if (!carried.empty()) {
    setInsertionPointToEnd(op.elseBlock());
    scf::YieldOp::create(*this, carried);
  }
  setInsertionPointToEnd(op.thenBlock());
  body();
  scf::YieldOp::create(*this, carried);
  setInsertionPointAfter(op);
  carried = op.getResults();
}

void CodeBuilder::ifLess(Int lhs, Int rhs, function_ref<void()> body) {
  Values none;
  ifLess(lhs, rhs, none, body);
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

Value CodeBuilder::splat(Value value, int64_t lanes) {
  if (lanes == 0 || lanesOf(value))
    return value;
  return vector::BroadcastOp::create(
      *this, VectorType::get(lanes, value.getType()), value);
}

Value CodeBuilder::splat(Int number, DType type, int64_t lanes) {
  return number.known
             ? emitConstant(*this, type, *number.known, lanes)
             : splat(emitCast(*this, number.value, DType::Int64, type), lanes);
}

Value CodeBuilder::lane(Value value, int64_t position) {
  return lanesOf(value) ? vector::ExtractOp::create(*this, value, position)
                        : value;
}

Value CodeBuilder::pack(ArrayRef<Value> scalars) {
  if (scalars.size() == 1)
    return scalars.front();
  Value vector = splat(scalars.front(), static_cast<int64_t>(scalars.size()));
  for (size_t position = 1; position < scalars.size(); ++position)
    vector = vector::InsertOp::create(*this, scalars[position], vector,
                                      static_cast<int64_t>(position));
  return vector;
}

Values CodeBuilder::unpack(Value value) {
  Values scalars;
  for (int64_t i = 0; i < std::max<int64_t>(lanesOf(value), 1); ++i)
    scalars.push_back(lane(value, i));
  return scalars;
}

Value CodeBuilder::ramp(DType type, int64_t lanes, int64_t step) {
  SmallVector<APInt> values;
  for (int64_t lane = 0; lane < lanes; ++lane)
    values.emplace_back(8 * sizeOf(type), lane * step, /*isSigned=*/true,
                        /*implicitTrunc=*/true);
  return arith::ConstantOp::create(
      *this, DenseElementsAttr::get(
                 cast<VectorType>(getRegisterType(getContext(), type, lanes)),
                 values));
}

Value CodeBuilder::mask(int64_t lanes, Int first, Int end) {
  auto compare = [&](arith::CmpIPredicate predicate, Int bound) -> Value {
    // Clamping lets the comparison be as narrow as most data.
    Value narrow = splat(max(min(bound, lanes), 0), DType::Int32, lanes);
    return arith::CmpIOp::create(*this, predicate, ramp(DType::Int32, lanes, 1),
                                 narrow);
  };
  Value above = first.known && *first.known <= 0
                    ? nullptr
                    : compare(arith::CmpIPredicate::sge, first);
  Value below = end.known && *end.known >= lanes
                    ? nullptr
                    : compare(arith::CmpIPredicate::slt, end);
  return both(above, below);
}

Value CodeBuilder::shuffle(ArrayRef<Value> sources,
                           ArrayRef<int64_t> positions) {
  auto width = static_cast<int32_t>(lanesOf(sources.front()));
  if (sources.size() <= 2)
    return LLVM::ShuffleVectorOp::create(*this, sources.front(), sources.back(),
                                         SmallVector<int32_t>(positions));
  // Each half gathers its own lanes, and a blend joins them.
  size_t half = sources.size() / 2;
  int64_t split = static_cast<int64_t>(half) * width;
  SmallVector<int64_t> low, high, blend;
  for (auto [lane, position] : llvm::enumerate(positions)) {
    bool isHigh = position >= split;
    low.push_back(isHigh ? -1 : position);
    high.push_back(isHigh ? position - split : -1);
    blend.push_back(
        position < 0 ? -1
                     : static_cast<int64_t>(lane + isHigh * positions.size()));
  }
  return shuffle({shuffle(sources.take_front(half), low),
                  shuffle(sources.drop_front(half), high)},
                 blend);
}

void CodeBuilder::transpose(Values &rows) {
  // Each round swaps the off-diagonal blocks of one size.
  auto size = static_cast<int64_t>(rows.size());
  for (int64_t block = 1; block < size; block *= 2) {
    SmallVector<int64_t> upper, lower;
    for (int64_t lane = 0; lane < size; ++lane) {
      upper.push_back(lane & block ? size + lane - block : lane);
      lower.push_back(upper.back() + block);
    }
    for (int64_t row = 0; row < size; ++row) {
      if (row & block)
        continue;
      Values pair = {rows[row], rows[row + block]};
      rows[row] = shuffle(pair, upper);
      rows[row + block] = shuffle(pair, lower);
    }
  }
}

Value CodeBuilder::any(Value mask) {
  int64_t lanes = lanesOf(mask);
  if (!lanes)
    return mask;
  Type word = getIntegerType(lanes);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne,
                               LLVM::BitcastOp::create(*this, word, mask),
                               arith::ConstantIntOp::create(*this, word, 0));
}

Value CodeBuilder::foldLanes(OpKind combiner, DType type, Value vector) {
  for (int64_t half = lanesOf(vector) / 2; half > 1; half /= 2) {
    auto part = [&](int64_t first) {
      return shuffle(vector, llvm::to_vector(llvm::seq(first, first + half)));
    };
    vector = emitPointwise(*this, combiner, type, type, {part(0), part(half)});
  }
  return emitPointwise(*this, combiner, type, type,
                       {lane(vector, 0), lane(vector, 1)});
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static DType inMemory(DType type) {
  return type == DType::Bool ? DType::UInt8 : type;
}

Value CodeBuilder::offset(Value base, DType type, Int elements) {
  if (elements.known == 0)
    return base;
  Value index = toValue(elements);
  Type pointer = base.getType();
  if (int64_t lanes = lanesOf(index))
    pointer = VectorType::get(lanes, pointer);
  return LLVM::GEPOp::create(*this, pointer,
                             getRegisterType(getContext(), inMemory(type)),
                             base, index);
}

Value CodeBuilder::loadPointer(Value array, int64_t index) {
  return LLVM::LoadOp::create(*this, array.getType(),
                              offset(array, DType::Int64, index));
}

Value CodeBuilder::load(Value address, DType type, int64_t lanes, Value mask,
                        int64_t bytes) {
  DType stored = inMemory(type);
  Type result = getRegisterType(getContext(), stored, lanes);
  auto alignment = static_cast<uint32_t>(std::max(bytes, sizeOf(type)));
  if (lanesOf(address) && !mask)
    mask = emitConstant(*this, DType::Bool, 1, lanes);
  Value value;
  if (!mask) {
    value = LLVM::LoadOp::create(*this, result, address, alignment);
  } else if (Value zero = emitConstant(*this, stored, 0, lanes);
             lanesOf(address)) {
    value = LLVM::masked_gather::create(*this, result, address, mask, zero,
                                        alignment);
  } else {
    value = LLVM::MaskedLoadOp::create(*this, result, address, mask, zero,
                                       alignment);
  }
  return emitCast(*this, value, stored, type);
}

void CodeBuilder::store(Value value, Value address, DType type, Value mask,
                        int64_t bytes) {
  value = emitCast(*this, value, type, inMemory(type));
  auto alignment = static_cast<uint32_t>(std::max(bytes, sizeOf(type)));
  if (int64_t lanes = lanesOf(address))
    LLVM::masked_scatter::create(
        *this, value, address,
        mask ? mask : emitConstant(*this, DType::Bool, 1, lanes), alignment);
  else if (mask)
    LLVM::MaskedStoreOp::create(*this, value, address, mask, alignment);
  else
    LLVM::StoreOp::create(*this, value, address, alignment);
}
