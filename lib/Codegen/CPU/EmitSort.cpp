//===- EmitSort.cpp - The code that sorts rows ----------------------------===//

#include "Emit.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace latten;
using namespace latten::cpu;

static constexpr DType Word = DType::Int64;

namespace {

class SortEmitter {
public:
  SortEmitter(CodeBuilder &builder, const SortSchedule &schedule)
      : builder(builder), schedule(schedule), lanes(schedule.lanes),
        blockSize(schedule.getBlockSize()) {}

  void emit(const KernelParameters &parameters);

private:
  Value at(Value base, Int position) {
    return builder.offset(base, Word, position);
  }
  Value select(Value condition, Value onTrue, Value onFalse) {
    return LLVM::SelectOp::create(builder, condition, onTrue, onFalse);
  }
  Values loadBlock(Value address);
  void storeBlock(ArrayRef<Value> block, Value address);
  void copy(Value from, Value to, Int count);

  void exchange(Values &vectors, int64_t mask);
  void mergeInRegisters(Values &vectors, int64_t run);
  void mergeRuns(Value from, Value to, Int begin, Int middle, Int end);
  Value sortBuffer(Value buffer, Int padded, Int numPasses);

  CodeBuilder &builder;
  const SortSchedule &schedule;
  int64_t lanes, blockSize;
};

} // namespace

Values SortEmitter::loadBlock(Value address) {
  Values block;
  for (int64_t first = 0; first < blockSize; first += lanes)
    block.push_back(builder.load(at(address, first), Word, lanes));
  return block;
}

void SortEmitter::storeBlock(ArrayRef<Value> block, Value address) {
  for (int64_t number = 0; number < schedule.vectorsPerBlock; ++number)
    builder.store(block[number], at(address, number * lanes), Word);
}

void SortEmitter::copy(Value from, Value to, Int count) {
  LLVM::MemcpyOp::create(builder, to, from,
                         builder.toValue(builder.mul(count, sizeOf(Word))),
                         /*isVolatile=*/false);
}

/// Orders each element and the one whose position differs by the bits `mask`.
void SortEmitter::exchange(Values &vectors, int64_t mask) {
  SmallVector<int64_t> partners, blend;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    partners.push_back(lane ^ (mask % lanes));
    blend.push_back(lane < partners.back() ? lane : lane + lanes);
  }
  auto across = [&](Value vector) {
    return mask % lanes ? builder.shuffle(vector, partners) : vector;
  };
  for (size_t first = 0; first < vectors.size(); ++first) {
    size_t second = first ^ (mask / lanes);
    if (second < first)
      continue;
    Values pair = {vectors[first], across(vectors[second])};
    Value low = builder.apply(OpKind::Minimum, Word, pair);
    Value high = builder.apply(OpKind::Maximum, Word, pair);
    if (first == second) {
      vectors[first] = builder.shuffle({low, high}, blend);
    } else {
      vectors[first] = low;
      vectors[second] = across(high);
    }
  }
}

/// Merges each two sorted runs of `run` elements.
void SortEmitter::mergeInRegisters(Values &vectors, int64_t run) {
  exchange(vectors, 2 * run - 1);
  for (int64_t distance = run / 2; distance > 0; distance /= 2)
    exchange(vectors, distance);
}

/// The largest elements so far stay in registers. Each step merges them with
/// the next block of the run whose head is smaller, and stores the lower half.
void SortEmitter::mergeRuns(Value from, Value to, Int begin, Int middle,
                            Int end) {
  Values state = loadBlock(at(from, begin));
  state.push_back(builder.toValue(builder.add(begin, blockSize)));
  state.push_back(builder.toValue(middle));
  Int last = builder.sub(end, blockSize);
  builder.loop(begin, last, blockSize, state, [&](Int position) {
    Value right = state.pop_back_val();
    Value left = state.pop_back_val();
    auto head = [&](Value next) {
      return builder.load(at(from, next), Word, /*lanes=*/0);
    };
    Value takesRight =
        select(builder.less(left, middle),
               builder.both(builder.less(right, end),
                            builder.less(head(right), head(left))),
               builder.less(right, end));
    state.append(loadBlock(at(from, select(takesRight, right, left))));
    mergeInRegisters(state, blockSize);
    storeBlock(state, at(to, position));
    state.erase(state.begin(), state.begin() + schedule.vectorsPerBlock);
    auto advance = [&](Value next) {
      return builder.toValue(builder.add(next, blockSize));
    };
    state.push_back(select(takesRight, left, advance(left)));
    state.push_back(select(takesRight, advance(right), right));
  });
  storeBlock(state, at(to, last));
}

/// Gives the result's address: `buffer`, or that of the second buffer.
Value SortEmitter::sortBuffer(Value buffer, Int padded, Int numPasses) {
  builder.loop(0, padded, blockSize, [&](Int position) {
    Values block = loadBlock(at(buffer, position));
    for (int64_t run = 1; run < blockSize; run *= 2)
      mergeInRegisters(block, run);
    storeBlock(block, at(buffer, position));
  });
  Values state = {buffer, at(buffer, padded), builder.toValue(blockSize)};
  builder.loop(0, numPasses, 1, state, [&](Int) {
    Value from = state[0], to = state[1], run = state[2];
    Int pair = builder.mul(run, 2);
    builder.loop(0, padded, pair, [&](Int begin) {
      mergeRuns(from, to, begin, builder.min(builder.add(begin, run), padded),
                builder.min(builder.add(begin, pair), padded));
    });
    state = {to, from, builder.toValue(pair)};
  });
  return state[0];
}

void SortEmitter::emit(const KernelParameters &parameters) {
  auto argument = [&](int64_t number) {
    return builder.loadPointer(parameters.addresses, number);
  };
  auto parameter = [&](SortSchedule::Parameter which) {
    return builder.load(at(argument(3), int64_t{which}), Word, /*lanes=*/0);
  };
  Value length = parameter(SortSchedule::Length);
  Value padded = parameter(SortSchedule::Padded);
  Value numPasses = parameter(SortSchedule::NumPasses);
  Values padding(schedule.vectorsPerBlock,
                 builder.constant(INFINITY, Word, lanes));
  builder.loop(parameters.firstUnit, parameters.endUnit, 1, [&](Int row) {
    Int stride = builder.add(builder.mul(padded, 2), blockSize);
    Value buffer = schedule.usesScratch
                       ? parameters.scratch
                       : at(argument(2), builder.mul(row, stride));
    Int first = builder.mul(row, length);
    storeBlock(padding, at(buffer, builder.sub(padded, blockSize)));
    copy(at(argument(0), first), buffer, length);
    copy(sortBuffer(buffer, padded, numPasses), at(argument(1), first), length);
  });
}

void cpu::emitSort(CodeBuilder &builder, const SortSchedule &schedule,
                   const KernelParameters &parameters) {
  SortEmitter(builder, schedule).emit(parameters);
}
