//===- Fuzzer.h - What the fuzzers share ------------------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_FUZZERS_FUZZER_H
#define LATTEN_UNITTESTS_FUZZERS_FUZZER_H

#include "latten/Support/Error.h"

#include <cstdlib>
#include <string_view>

/// Each fuzzer defines this. It ends the process if it finds a fault.
void fuzz(std::string_view input);

inline void require(bool condition) {
  if (!condition)
    std::abort();
}

/// Small input may be refused, but only as the user's mistake.
template <typename Function>
void allowRefusal(Function function) {
  try {
    function();
  } catch (const latten::Error &error) {
    if (error.kind() == latten::Error::Kind::Internal ||
        error.kind() == latten::Error::Kind::Memory)
      throw;
  }
}

/// Puts `contents` in the file `name` of a scratch folder, and gives its path.
std::string writeScratchFile(const std::string &name,
                             std::string_view contents);

#endif // LATTEN_UNITTESTS_FUZZERS_FUZZER_H
