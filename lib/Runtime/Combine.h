//===- Combine.h - Reducing the parts that ranks have sent ------*- C++ -*-===//

#ifndef LATTEN_LIB_RUNTIME_COMBINE_H
#define LATTEN_LIB_RUNTIME_COMBINE_H

#include "latten/Support/Collective.h"

#include "llvm/ADT/ArrayRef.h"

namespace latten {

/// Folds `parts`, of `count` elements each, in order. `result` may be one of
/// them. MPI's own reductions lack the half types, drop NaNs, and round as
/// their algorithm of the moment does.
void combine(ReduceOp op, DType type, llvm::ArrayRef<const std::byte *> parts,
             std::byte *result, int64_t count);

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_COMBINE_H
