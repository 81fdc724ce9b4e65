//===- SharedLibrary.h - A plan and its code, for C programs ----*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_SHAREDLIBRARY_H
#define LATTEN_LIB_JIT_SHAREDLIBRARY_H

#include "latten/Runtime/Plan.h"

#include "llvm/ADT/StringRef.h"

#include <variant>

namespace latten {

struct SharedLibrary {
  /// The NAME of libNAME.so.
  std::string name;
  /// The family of CPUs, and the features to check for, by glibc's names.
  llvm::StringRef cpu;
  std::vector<llvm::StringRef> features;

  /// What the C function takes.
  std::vector<TensorDesc> inputs;
  /// For each input of the plan, the number of one of `inputs`, or its bytes.
  std::vector<std::variant<size_t, llvm::StringRef>> arguments;

  Plan plan;
  /// An object file, and for each launch the symbol in it.
  std::string object;
  std::vector<std::string> callees;
};

std::string printHeader(const SharedLibrary &library);
/// The C function. It takes its constants from the file `constantsPath`, in
/// which they follow each other.
std::string printSource(const SharedLibrary &library,
                        llvm::StringRef constantsPath);

/// Links `path` with the system's C compiler, and writes the header beside it.
void writeSharedLibrary(const std::string &path, const SharedLibrary &library);

} // namespace latten

#endif // LATTEN_LIB_JIT_SHAREDLIBRARY_H
