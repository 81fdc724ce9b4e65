//===- Arguments.h - Numbers on the command line ----------------*- C++ -*-===//

#ifndef LATTEN_EXAMPLES_MODELS_ARGUMENTS_H
#define LATTEN_EXAMPLES_MODELS_ARGUMENTS_H

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>

inline int64_t parseCount(const std::string &text) {
  uint32_t count = 0;
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end)
    throw std::invalid_argument("'" + text + "' is not a whole number");
  return count;
}

#endif // LATTEN_EXAMPLES_MODELS_ARGUMENTS_H
