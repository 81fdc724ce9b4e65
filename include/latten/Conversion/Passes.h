//===- Passes.h - Lowerings that all targets share --------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_PASSES_H
#define LATTEN_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace latten {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "latten/Conversion/Passes.h.inc"

} // namespace latten

#endif // LATTEN_CONVERSION_PASSES_H
