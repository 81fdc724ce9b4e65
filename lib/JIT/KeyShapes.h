//===- KeyShapes.h - The types of the values of a key -----------*- C++ -*-===//

#ifndef LATTEN_JIT_KEYSHAPES_H
#define LATTEN_JIT_KEYSHAPES_H

#include "latten/Trace/Program.h"

namespace latten {

/// One for each value. A key itself has only those of its inputs.
llvm::SmallVector<TensorDesc, 0>
inferDescs(const ProgramKey::Contents &program);

} // namespace latten

#endif // LATTEN_JIT_KEYSHAPES_H
