//===- CacheEntry.cpp - Fuzzes the entries of the disk cache --------------===//

#include "JIT/CacheEntry.h"
#include "Fuzzer.h"

using namespace latten;

void fuzz(std::string_view input) {
  decodeCacheEntry("key", input);
  // No mutation would get past the checksum.
  std::string bytes = digest(input) + std::string(input);
  if (std::optional<KernelCode> code = decodeCacheEntry("key", bytes)) {
    require(decodeCacheEntry("key", encodeCacheEntry("key", *code)) == code);
    require(!decodeCacheEntry("other", bytes));
    bytes[input.size()] ^= 1;
    require(!decodeCacheEntry("key", bytes));
  }
}
