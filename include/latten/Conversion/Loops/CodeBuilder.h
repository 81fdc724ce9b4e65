//===- CodeBuilder.h - Loops, addresses and vectors -------------*- C++ -*-===//
//
// Memory is reached through `llvm` pointers. A memref would carry sizes and
// strides that a kernel has already folded into its indices, and lowering them
// again costs compile time.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_CONVERSION_LOOPS_CODEBUILDER_H
#define LATTEN_CONVERSION_LOOPS_CODEBUILDER_H

#include "latten/Conversion/Elements.h"
#include "latten/Support/Scalar.h"
#include "latten/Transforms/IndexExpr.h"

namespace latten {

using mlir::Value;
using Values = llvm::SmallVector<Value>;

/// An i64 that is folded while it is known, so that static loops of one step
/// and masks of all lanes never reach the IR.
struct Int {
  Int(int64_t known) : known(known) {
    assert(!isParameter(known) && "see NodeEmitter::getNumber");
  }
  Int(Value value) : value(value) {}

  std::optional<int64_t> known;
  Value value;
};

class CodeBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value toValue(Int number);
  Int add(Int lhs, Int rhs);
  Int sub(Int lhs, Int rhs);
  Int mul(Int lhs, Int rhs);
  Int min(Int lhs, Int rhs);
  Int max(Int lhs, Int rhs);
  // Of non-negative numbers. `isNarrow` promises that `lhs` fits in 31 bits.
  Int div(Int lhs, Int divisor, bool isNarrow = false);
  Int ceilDiv(Int lhs, Int divisor);
  Int rem(Int lhs, Int divisor, bool isNarrow = false);
  /// The lowest digit of `number`, which is left with the others.
  Int takeDigit(Int &number, Int base, bool isNarrow = false) {
    Int digit = rem(number, base, isNarrow);
    number = div(number, base, isNarrow);
    return digit;
  }
  Value less(Int lhs, Int rhs);
  /// `lhs && rhs`, where null stands for true.
  Value both(Value lhs, Value rhs);

  /// Runs `body` from `begin` up to `end`. It updates `carried`.
  void loop(Int begin, Int end, Int step, Values &carried,
            llvm::function_ref<void(Int)> body);
  void loop(Int begin, Int end, Int step, llvm::function_ref<void(Int)> body);
  /// Runs `body` if `condition` holds or is null. It updates `carried`.
  void ifTrue(Value condition, Values &carried,
              llvm::function_ref<void()> body);
  /// Runs `body` if `lhs < rhs`. It updates `carried`.
  void ifLess(Int lhs, Int rhs, Values &carried,
              llvm::function_ref<void()> body);
  void ifLess(Int lhs, Int rhs, llvm::function_ref<void()> body);

  Value constant(double value, DType type, int64_t lanes = 0) {
    return emitConstant(*this, type, Scalar(value).toBits(type), lanes);
  }
  /// A pointwise op whose result has the type of its operands.
  Value apply(OpKind kind, DType type, mlir::ValueRange operands) {
    return emitPointwise(*this, kind, type, type, operands);
  }

  /// `value` in each of `lanes`, unless it is a vector already or `lanes` is 0.
  Value splat(Value value, int64_t lanes);
  /// The integer `number` as `type`, in each of `lanes`.
  Value splat(Int number, DType type, int64_t lanes);
  /// Lane `position` of `value`, or all of a scalar.
  Value lane(Value value, int64_t position);
  /// A vector of `scalars`, or the only one.
  Value pack(llvm::ArrayRef<Value> scalars);
  Values unpack(Value value);
  /// The vector 0, `step`, 2 * `step`, ... of the integer `type`.
  Value ramp(DType type, int64_t lanes, int64_t step);
  /// True in the lanes from `first` up to `end`; null if that is all of them.
  Value mask(int64_t lanes, Int first, Int end);
  /// Lane `i` is element `positions[i]` of all `sources`, which have one type,
  /// laid end to end.
  Value shuffle(llvm::ArrayRef<Value> sources,
                llvm::ArrayRef<int64_t> positions);
  /// Transposes a square of vectors.
  void transpose(Values &rows);
  /// Whether any lane of `mask` is set.
  Value any(Value mask);
  /// Folds the lanes of `vector` pairwise.
  Value foldLanes(OpKind combiner, DType type, Value vector);

  /// `base` plus `elements` of `type`. A vector of offsets gives a vector.
  Value offset(Value base, DType type, Int elements);
  Value loadPointer(Value array, int64_t index);
  /// Loads `lanes` consecutive elements, or gathers if `address` is a vector.
  /// Lanes outside `mask` touch no memory, and are 0. `alignment` is in bytes,
  /// and by default that of one element.
  Value load(Value address, DType type, int64_t lanes, Value mask = nullptr,
             int64_t alignment = 0);
  void store(Value value, Value address, DType type, Value mask = nullptr,
             int64_t alignment = 0);

  /// Whether the target takes several instructions for each on 64 bits.
  bool hasNarrowRegisters = false;

private:
  template <typename Op>
  Int binary(Int lhs, Int rhs, int64_t (*fold)(int64_t, int64_t),
             bool isNarrow = false);
};

} // namespace latten

#endif // LATTEN_CONVERSION_LOOPS_CODEBUILDER_H
