//===- DType.h - Element types ----------------------------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_DTYPE_H
#define LATTEN_SUPPORT_DTYPE_H

#include <array>
#include <bit>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <type_traits>

namespace latten {

enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64
};

inline constexpr std::array AllDTypes = {
    DType::Bool,   DType::Int8,    DType::Int16,    DType::Int32,
    DType::Int64,  DType::UInt8,   DType::UInt16,   DType::UInt32,
    DType::UInt64, DType::Float16, DType::BFloat16, DType::Float32,
    DType::Float64};

constexpr bool isFloat(DType type) { return type >= DType::Float16; }
constexpr bool isHalf(DType type) {
  return type == DType::Float16 || type == DType::BFloat16;
}
constexpr bool isInteger(DType type) {
  return type >= DType::Int8 && type <= DType::UInt64;
}
constexpr bool isSignedInteger(DType type) {
  return type >= DType::Int8 && type <= DType::Int64;
}
constexpr bool isUnsignedInteger(DType type) {
  return type >= DType::UInt8 && type <= DType::UInt64;
}

/// The bytes that one element takes in memory.
constexpr int64_t sizeOf(DType type) {
  constexpr uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<int>(type)];
}

/// The integer type that is `bytes` wide.
constexpr DType integerType(int64_t bytes, bool isSigned) {
  return static_cast<DType>(
      static_cast<int>(isSigned ? DType::Int8 : DType::UInt8) +
      std::countr_zero(static_cast<uint64_t>(bytes)));
}

/// The type in which arithmetic on `type` is done.
constexpr DType computeType(DType type) {
  return isHalf(type) ? DType::Float32 : type;
}

/// The element type of the C++ arithmetic type `T`.
template <typename T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
constexpr DType dtypeOf() {
  if constexpr (std::is_same_v<T, bool>)
    return DType::Bool;
  else if constexpr (std::is_integral_v<T>)
    return integerType(sizeof(T), std::is_signed_v<T>);
  else
    return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
}

/// The type of an operation on both; none for uint64 with a signed integer.
std::optional<DType> promoteTypes(DType lhs, DType rhs);

/// The array API standard's name, such as "float32".
std::string_view nameOf(DType type);
std::ostream &operator<<(std::ostream &stream, DType type);

} // namespace latten

#endif // LATTEN_SUPPORT_DTYPE_H
