//===- Print.h - Results as text --------------------------------*- C++ -*-===//

#ifndef LATTEN_TOOLS_LATTEN_RUN_PRINT_H
#define LATTEN_TOOLS_LATTEN_RUN_PRINT_H

#include "latten/Support/Shape.h"

namespace latten {

/// Prints "float32[2] = [1, 0.1]". Unlike a tensor's `<<`, it leaves no element
/// out, and gives each the fewest digits that identify it.
void printArray(std::ostream &stream, const TensorDesc &desc, const char *data);

} // namespace latten

#endif // LATTEN_TOOLS_LATTEN_RUN_PRINT_H
