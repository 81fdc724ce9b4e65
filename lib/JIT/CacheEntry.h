//===- CacheEntry.h - The bytes of a file in the disk cache -----*- C++ -*-===//
//
// A digest of the rest, and then the key and each part of the code, each after
// its length.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_JIT_CACHEENTRY_H
#define LATTEN_LIB_JIT_CACHEENTRY_H

#include "MachineCode.h"

#include <optional>

namespace latten {

/// 128 bits, as hexadecimal digits.
std::string digest(llvm::StringRef bytes);

std::string encodeCacheEntry(llvm::StringRef key, const KernelCode &code);

/// Gives nothing if `bytes` are damaged, or have another key.
std::optional<KernelCode> decodeCacheEntry(llvm::StringRef key,
                                           llvm::StringRef bytes);

} // namespace latten

#endif // LATTEN_LIB_JIT_CACHEENTRY_H
