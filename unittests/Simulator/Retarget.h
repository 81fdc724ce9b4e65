//===- Retarget.h - From a GPU's LLVM IR to the host's ----------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_RETARGET_H
#define LATTEN_UNITTESTS_SIMULATOR_RETARGET_H

#include "Kernel.h"

namespace llvm {
class Module;
} // namespace llvm

namespace latten::sim {

/// Replaces NVVM's intrinsics and shared variables with `hooks`, and sends
/// every access through them. Returns the kernels, without their code.
std::vector<Kernel> retarget(llvm::Module &module);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_RETARGET_H
