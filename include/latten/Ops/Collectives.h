//===- Collectives.h - From a collective op to what it does -----*- C++ -*-===//

#ifndef LATTEN_OPS_COLLECTIVES_H
#define LATTEN_OPS_COLLECTIVES_H

#include "latten/Ops/Attributes.h"

namespace latten {

inline bool isCollective(OpKind kind) {
  return getOpInfo(kind).opClass == OpClass::Collective;
}

/// The op's shape rule must have accepted `attributes` and `operand`.
Collective decodeCollective(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                            const TensorDesc &operand);

} // namespace latten

#endif // LATTEN_OPS_COLLECTIVES_H
