//===- Safetensors.h - The safetensors format -------------------*- C++ -*-===//
//
// The length of a header in 8 bytes; the header, which is JSON; and row-major,
// little-endian tensors that fill the rest without gaps.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_FORMATS_SAFETENSORS_H
#define LATTEN_FORMATS_SAFETENSORS_H

#include "latten/Formats/File.h"

#include <map>

namespace latten {

using Metadata = std::map<std::string, std::string>;

/// An open file, whose header has been checked against itself and the file.
struct SafetensorsFile {
  explicit SafetensorsFile(const std::string &path);

  struct Entry {
    TensorDesc desc;
    /// From the start of the file.
    int64_t offset;
  };
  InputFile file;
  std::map<std::string, Entry> entries;
  Metadata metadata;
};

/// `writeElements` prints the row-major bytes of the tensor with a name.
void writeSafetensors(
    const std::string &path, const std::map<std::string, TensorDesc> &descs,
    const Metadata &metadata,
    llvm::function_ref<void(const std::string &, llvm::raw_ostream &)>
        writeElements);

} // namespace latten

#endif // LATTEN_FORMATS_SAFETENSORS_H
