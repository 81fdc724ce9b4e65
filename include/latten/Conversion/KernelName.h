//===- KernelName.h - What people call a kernel -----------------*- C++ -*-===//

#ifndef LATTEN_CONVERSION_KERNELNAME_H
#define LATTEN_CONVERSION_KERNELNAME_H

#include "latten/Dialect/LazyOps.h"

namespace latten {

/// The main ops and the first result, such as "max+sub+exp float32[8, 100]".
/// Each launch of the kernel has this as the `NameLoc` of its location.
std::string getKernelName(lazy::KernelOp kernel);

/// Empty for a launch that was parsed from text.
inline llvm::StringRef getKernelName(lazy::LaunchOp launch) {
  auto named = llvm::dyn_cast<mlir::NameLoc>(launch.getLoc());
  return named ? named.getName().getValue() : "";
}

} // namespace latten

#endif // LATTEN_CONVERSION_KERNELNAME_H
