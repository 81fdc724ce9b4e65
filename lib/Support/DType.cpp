//===- DType.cpp - Element types ------------------------------------------===//

#include "latten/Support/DType.h"

#include <algorithm>
#include <ostream>

using namespace latten;

std::optional<DType> latten::promoteTypes(DType lhs, DType rhs) {
  auto [low, high] = std::minmax(lhs, rhs);
  if (low == DType::Float16 && high == DType::BFloat16)
    return DType::Float32;
  if (!isSignedInteger(low) || !isUnsignedInteger(high))
    return high;
  if (high == DType::UInt64)
    return std::nullopt;
  return integerType(std::max(sizeOf(low), 2 * sizeOf(high)), true);
}

std::string_view latten::nameOf(DType type) {
  constexpr std::string_view names[] = {
      "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",  "uint16",
      "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
  return names[static_cast<int>(type)];
}

std::ostream &latten::operator<<(std::ostream &stream, DType type) {
  return stream << nameOf(type);
}
