//===- Safetensors.cpp - Fuzzes the reader of checkpoints -----------------===//

#include "Fuzzer.h"
#include "latten/API/Files.h"

/// What follows `INDEX`, if anything, is an index beside the file.
void fuzz(std::string_view input) {
  size_t end = input.find("INDEX");
  std::string path = writeScratchFile("a", input.substr(0, end));
  if (end != input.npos)
    path = writeScratchFile("index.json", input.substr(end + 5));
  allowRefusal([&] {
    auto tensors = latten::load(path);
    auto descs = latten::loadDescs(path);
    require(descs.size() == tensors.size());
    for (const auto &[name, tensor] : tensors)
      require(descs.at(name) == tensor.desc() &&
              std::cmp_less(tensor.desc().numBytes(), input.size()));
    latten::loadMetadata(path);
  });
}
