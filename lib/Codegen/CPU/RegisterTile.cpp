//===- RegisterTile.cpp - The inner loop of every product -----------------===//

#include "RegisterTile.h"
#include "latten/Support/Format.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace latten;
using namespace latten::cpu;

/// On a core that does two multiplications and two loads in each cycle, with a
/// latency of four.
double RegisterTile::estimateStep() const {
  auto loads = static_cast<double>(rows + 2 * vectors);
  return std::max({static_cast<double>(rows * vectors) / 2, loads / 2, 4.0}) +
         loads / 16;
}

RegisterTile RegisterTile::choose(DType type, int64_t rows, int64_t columns,
                                  const CPUTarget &target) {
  // Packing transposes squares of registers, which must stay few.
  RegisterTile tile{type,
                    std::min<int64_t>(target.vectorBytes / sizeOf(type), 16)};
  tile.target = &target;
  RegisterTile best = tile;
  double least = INFINITY;
  for (tile.vectors = 1; tile.vectors <= 4; ++tile.vectors) {
    // The right operand takes `vectors` registers, and the left one takes one.
    int64_t mostRows = std::min<int64_t>(
        {(target.numVectorRegisters - tile.vectors - 1) / tile.vectors, rows,
         12});
    for (tile.rows = 2; tile.rows <= mostRows; ++tile.rows) {
      double cycles =
          tile.estimateStep() *
          static_cast<double>(llvm::divideCeilSigned(rows, tile.rows)) *
          static_cast<double>(llvm::divideCeilSigned(columns, tile.columns()));
      if (cycles < least) {
        least = cycles;
        best = tile;
      }
    }
  }
  return best;
}

/// Tells the register allocator that no vector survives this point. It would
/// otherwise keep an epilogue's constants in registers, and spill the sums.
static void clearVectorRegisters(CodeBuilder &builder,
                                 const CPUTarget &target) {
  llvm::SmallVector<std::string> clobbers;
  for (int64_t number = 0; number < target.numVectorRegisters; ++number)
    clobbers.push_back(toText("~{", target.vectorRegisterName, number, "}"));
  mlir::LLVM::InlineAsmOp::create(
      builder, mlir::TypeRange(), mlir::ValueRange(), "",
      llvm::join(clobbers, ","),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      mlir::LLVM::TailCallKind::None, nullptr, nullptr);
}

Values RegisterTile::multiply(CodeBuilder &builder, Int numSteps, Operand left,
                              Operand right,
                              llvm::function_ref<void(Int)> chore) const {
  clearVectorRegisters(builder, *target);
  Values sums(rows * vectors, emitConstant(builder, type, 0, lanes));
  auto emitStep = [&](Int step) {
    Values factors;
    for (int64_t vector = 0; vector < vectors; ++vector)
      factors.push_back(right(step, vector));
    Value *sum = sums.begin();
    for (int64_t row = 0; row < rows; ++row) {
      Value repeated = builder.splat(left(step, row), lanes);
      for (Value factor : factors) {
        *sum = emitPointwise(builder, OpKind::Fma, type, type,
                             {repeated, factor, *sum});
        ++sum;
      }
    }
  };
  if (!chore) {
    builder.loop(0, numSteps, 1, sums, emitStep);
    return sums;
  }
  builder.loop(0, numSteps, StepsBetweenChores, sums, [&](Int first) {
    chore(first);
    builder.loop(first,
                 builder.min(builder.add(first, StepsBetweenChores), numSteps),
                 1, sums, emitStep);
  });
  return sums;
}
