//===- NoDiskCache.cpp - Keeps tests out of the user's cache --------------===//

#include <cstdlib>

/// Runs before static initializers, since some tests use tensors in theirs.
[[gnu::constructor(101)]] static void turnDiskCacheOff() {
  setenv("LATTEN_CACHE_DIR", "off", /*overwrite=*/1);
}
