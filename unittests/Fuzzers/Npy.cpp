//===- Npy.cpp - Fuzzes the reader of .npy files --------------------------===//

#include "Fuzzer.h"
#include "latten/API/Files.h"

void fuzz(std::string_view input) {
  allowRefusal([&] {
    latten::Tensor tensor = latten::loadNpy(writeScratchFile("a.npy", input));
    require(std::cmp_less(tensor.desc().numBytes(), input.size()));
  });
}
