//===- Options.h - What the pipelines to machine code take ------*- C++ -*-===//

#ifndef LATTEN_PIPELINES_OPTIONS_H
#define LATTEN_PIPELINES_OPTIONS_H

#include "latten/Conversion/CodegenHooks.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace latten {

struct PipelineOptions {
  /// A CPU, such as "native" or "avx2", or a GPU, such as "sm_90".
  std::string target = "native";
  /// The threads to size blocks for; 0 for the host's.
  int numThreads = 0;
  /// Passes to leave out, from `getOptionalPasses`.
  std::vector<std::string> skippedPasses;
  CodegenHooks hooks;
};

/// The passes without which a program is only slower or larger.
llvm::ArrayRef<llvm::StringLiteral> getOptionalPasses();

} // namespace latten

#endif // LATTEN_PIPELINES_OPTIONS_H
