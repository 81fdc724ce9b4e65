//===- Passes.h - Passes within the lazy dialect ----------------*- C++ -*-===//

#ifndef LATTEN_TRANSFORMS_PASSES_H
#define LATTEN_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Transforms/Passes.h.inc"

} // namespace latten

#endif // LATTEN_TRANSFORMS_PASSES_H
