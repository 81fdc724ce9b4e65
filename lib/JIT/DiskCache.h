//===- DiskCache.h - Kernels that outlive the process -----------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_DISKCACHE_H
#define LATTEN_LIB_JIT_DISKCACHE_H

#include "MachineCode.h"

#include <optional>

namespace latten {

/// A folder with a file for each kernel, which any number of processes share.
/// Whatever is wrong with the folder or a file makes only a miss.
class DiskCache {
public:
  /// `directory` is as in `Options::cacheDirectory`. `settings` has all that
  /// code depends on besides its key and the build. Fails only if
  /// `LATTEN_CACHE_MB` is invalid.
  static llvm::Expected<DiskCache> create(llvm::StringRef directory,
                                          llvm::StringRef settings);

  std::optional<KernelCode> find(llvm::StringRef key) const;
  void insert(llvm::StringRef key, const KernelCode &code) const;

private:
  DiskCache() = default;

  /// Empty if there is no cache.
  std::string path;
  /// The start of every key.
  std::string prefix;
  uint64_t maxBytes = 0;
};

} // namespace latten

#endif // LATTEN_LIB_JIT_DISKCACHE_H
