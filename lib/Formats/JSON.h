//===- JSON.h - Reading JSON from a file that may be hostile ----*- C++ -*-===//

#ifndef LATTEN_LIB_FORMATS_JSON_H
#define LATTEN_LIB_FORMATS_JSON_H

#include "latten/Formats/File.h"

#include "llvm/Support/JSON.h"

namespace latten {

/// The limit that the safetensors package puts on a header.
inline constexpr uint64_t MaxJSONBytes = 100'000'000;

/// The object in `length` bytes at `offset`, which messages call `part`.
llvm::json::Object readJSONObject(const InputFile &file, int64_t offset,
                                  uint64_t length, const char *part);

} // namespace latten

#endif // LATTEN_LIB_FORMATS_JSON_H
