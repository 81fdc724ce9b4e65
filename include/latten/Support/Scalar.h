//===- Scalar.h - A host number of any type ---------------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_SCALAR_H
#define LATTEN_SUPPORT_SCALAR_H

#include "latten/Support/DType.h"

namespace latten {

/// A C++ number. Only its category (bool, integer or float) takes part in type
/// promotion, so `x * 0.5` keeps the type of a float32 `x`.
class Scalar {
public:
  template <typename T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      type = DType::Float64;
      bits = std::bit_cast<uint64_t>(static_cast<double>(value));
    } else {
      type = std::is_same_v<T, bool> ? DType::Bool
             : std::is_signed_v<T>   ? DType::Int64
                                     : DType::UInt64;
      bits = static_cast<uint64_t>(+value);
    }
  }

  /// The element of `type` that is stored as the low bits of `bits`.
  static Scalar fromBits(DType type, uint64_t bits);
  /// The element of `type` at `address`.
  static Scalar load(DType type, const void *address);

  /// The bits of this number as an element of `target`, converted as a cast
  /// would: floats round once or saturate, and integers wrap.
  uint64_t toBits(DType target) const;

  /// Whether `target` holds this number without wrapping around or saturating.
  bool fits(DType target) const;

  template <typename T>
  T as() const {
    uint64_t converted = toBits(dtypeOf<T>());
    if constexpr (std::is_same_v<T, float>)
      return std::bit_cast<float>(static_cast<uint32_t>(converted));
    else if constexpr (std::is_same_v<T, double>)
      return std::bit_cast<double>(converted);
    else
      return static_cast<T>(converted);
  }

  bool isFloat() const { return type == DType::Float64; }
  bool isBool() const { return type == DType::Bool; }

  /// bool, int64 or float32: the type of a tensor made from this number alone.
  DType defaultType() const {
    return isFloat() ? DType::Float32 : isBool() ? DType::Bool : DType::Int64;
  }

  friend std::ostream &operator<<(std::ostream &stream, const Scalar &scalar);

private:
  DType type;
  uint64_t bits;
};

} // namespace latten

#endif // LATTEN_SUPPORT_SCALAR_H
