//===- RegisterTile.h - The inner loop of every product ---------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_CPU_REGISTERTILE_H
#define LATTEN_LIB_CODEGEN_CPU_REGISTERTILE_H

#include "latten/Codegen/CPU/Target.h"
#include "latten/Conversion/Loops/CodeBuilder.h"

namespace latten::cpu {

/// Sums that fill the vector registers: `rows` rows of `vectors` registers.
struct RegisterTile {
  DType type;
  int64_t lanes, rows, vectors;
  const CPUTarget *target;

  /// The tile that covers a matrix of this size in the fewest cycles.
  static RegisterTile choose(DType type, int64_t rows, int64_t columns,
                             const CPUTarget &target);

  int64_t columns() const { return lanes * vectors; }
  int64_t size() const { return rows * columns(); }
  /// Cycles for one step.
  double estimateStep() const;

  /// Gives one operand of a step: a scalar for a row, or a register.
  using Operand = llvm::function_ref<Value(Int step, int64_t number)>;
  static constexpr int64_t StepsBetweenChores = 32;
  /// The sum of `numSteps` outer products, in row-major order. `chore` is given
  /// the first of each `StepsBetweenChores` steps.
  Values multiply(CodeBuilder &builder, Int numSteps, Operand left,
                  Operand right,
                  llvm::function_ref<void(Int)> chore = nullptr) const;
};

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_REGISTERTILE_H
