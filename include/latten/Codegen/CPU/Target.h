//===- Target.h - The CPU that code is generated for ------------*- C++ -*-===//

#ifndef LATTEN_CODEGEN_CPU_TARGET_H
#define LATTEN_CODEGEN_CPU_TARGET_H

#include "llvm/Support/Error.h"

#include <string>

namespace latten {

struct CPUTarget {
  /// `name` is "native", "avx512", "avx2", "sse4.2" or "neon".
  static llvm::Expected<CPUTarget> lookup(llvm::StringRef name);

  /// LLVM's names for it.
  std::string triple, cpu, features;
  int64_t vectorBytes;
  int64_t numVectorRegisters;
  /// What inline assembly calls one, before its number.
  const char *vectorRegisterName;
  /// Whether masking a vector instruction is nearly free.
  bool hasMaskRegisters;
  bool runsOnHost;
  /// The host's, per core.
  int64_t level1Bytes, level2Bytes;
};

} // namespace latten

#endif // LATTEN_CODEGEN_CPU_TARGET_H
