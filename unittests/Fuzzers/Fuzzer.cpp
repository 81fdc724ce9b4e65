//===- Fuzzer.cpp - What the fuzzers share --------------------------------===//

#include "Fuzzer.h"
#include "Harness/Process.h"

#include <fstream>

std::string writeScratchFile(const std::string &name,
                             std::string_view contents) {
  static latten::test::ScratchFolder folder;
  std::ofstream(folder / name, std::ios::binary) << contents;
  return folder / name;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  fuzz({data, size});
  return 0;
}
