//===- BuildId.h - Which build of the compiler this is ----------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_BUILDID_H
#define LATTEN_LIB_JIT_BUILDID_H

#include <string>

namespace latten {

/// Differs between any two builds of Latten or of the LLVM that it runs on.
/// Empty if either was linked without a build ID.
std::string getBuildId();

} // namespace latten

#endif // LATTEN_LIB_JIT_BUILDID_H
