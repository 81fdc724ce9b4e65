//===- CacheEntry.cpp - The bytes of a file in the disk cache -------------===//

#include "CacheEntry.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/xxhash.h"

using namespace latten;
using namespace llvm;

static constexpr size_t DigestSize = 32;

std::string latten::digest(StringRef bytes) {
  XXH128_hash_t hash = xxh3_128bits(arrayRefFromStringRef(bytes));
  return utohexstr(hash.high64, true, 16) + utohexstr(hash.low64, true, 16);
}

std::string latten::encodeCacheEntry(StringRef key, const KernelCode &code) {
  std::string fields;
  raw_string_ostream stream(fields);
  auto add = [&](StringRef field) {
    encodeULEB128(field.size(), stream);
    stream << field;
  };
  add(key);
  for_each(code, add);
  return digest(fields) + fields;
}

std::optional<KernelCode> latten::decodeCacheEntry(StringRef key,
                                                   StringRef bytes) {
  StringRef fields = bytes.substr(DigestSize);
  if (digest(fields) != bytes.take_front(DigestSize))
    return std::nullopt;
  DataExtractor reader(fields, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(0);
  auto next = [&] {
    return reader.getBytes(cursor, reader.getULEB128(cursor));
  };
  bool isSameKey = next() == key;
  KernelCode code;
  while (cursor && !reader.eof(cursor))
    code.emplace_back(next());
  if (errorToBool(cursor.takeError()) || !isSameKey || code.empty())
    return std::nullopt;
  return code;
}
