//===- Export.h - Compiling a function ahead of time ------------*- C++ -*-===//

#ifndef LATTEN_API_EXPORT_H
#define LATTEN_API_EXPORT_H

#include "latten/API/Compile.h"

namespace latten {

/// Writes the shared library `path`, named libNAME.so, and the C header NAME.h
/// beside it. Its `NAME_run` computes `function` for inputs with the types and
/// shapes of `examples`, on the family of CPUs `cpu`.
///
/// This calls `barrier`, and then `function` once, which must not read a value
/// that depends on its inputs. The tensors and numbers that it captures become
/// constants.
void exportFunction(const std::string &path, const TensorFunction &function,
                    const std::vector<Tensor> &examples,
                    const std::string &cpu = "native");

} // namespace latten

#endif // LATTEN_API_EXPORT_H
