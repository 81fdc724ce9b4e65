//===- Passes.h - The exit to upstream dialects -----------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_LINALG_PASSES_H
#define LATTEN_CONVERSION_LINALG_PASSES_H

#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Conversion/Linalg/Passes.h.inc"

} // namespace latten

#endif // LATTEN_CONVERSION_LINALG_PASSES_H
