//===- Scalar.cpp - A host number of any type -----------------------------===//

#include "latten/Support/Scalar.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"

#include <cstring>
#include <ostream>

using namespace latten;
using llvm::APFloat;

static_assert(std::endian::native == std::endian::little,
              "an element is read from the first bytes of its 64-bit word");

static const llvm::fltSemantics &halfSemantics(DType type) {
  return type == DType::Float16 ? APFloat::IEEEhalf() : APFloat::BFloat();
}

/// Truncates `value` to an integer of `type`, saturating; NaN gives 0.
static APFloat::opStatus truncate(double value, DType type, uint64_t &bits) {
  llvm::APSInt result(8 * sizeOf(type), isUnsignedInteger(type));
  bool exact = false;
  APFloat::opStatus status =
      APFloat(value).convertToInteger(result, APFloat::rmTowardZero, &exact);
  bits = result.getZExtValue();
  return status;
}

Scalar Scalar::fromBits(DType type, uint64_t bits) {
  unsigned width = 8 * sizeOf(type);
  bits &= llvm::maxUIntN(width);
  if (type == DType::Bool)
    return bits != 0;
  if (isSignedInteger(type))
    return llvm::SignExtend64(bits, width);
  if (isUnsignedInteger(type))
    return bits;
  if (isHalf(type))
    return APFloat(halfSemantics(type), llvm::APInt(16, bits)).convertToFloat();
  if (type == DType::Float32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

Scalar Scalar::load(DType type, const void *address) {
  uint64_t bits = 0;
  std::memcpy(&bits, address, sizeOf(type));
  return fromBits(type, bits);
}

uint64_t Scalar::toBits(DType target) const {
  auto real = std::bit_cast<double>(bits);
  auto convert = [&]<typename T>(T) {
    return isFloat()              ? static_cast<T>(real)
           : type == DType::Int64 ? static_cast<T>(static_cast<int64_t>(bits))
                                  : static_cast<T>(bits);
  };
  if (target == DType::Float32)
    return std::bit_cast<uint32_t>(convert(0.0F));
  if (target == DType::Float64)
    return std::bit_cast<uint64_t>(convert(0.0));
  if (target == DType::Bool)
    return isFloat() ? real != 0 : bits != 0;
  if (isInteger(target)) {
    uint64_t result = bits & llvm::maxUIntN(8 * sizeOf(target));
    if (isFloat())
      truncate(real, target, result);
    return result;
  }

  APFloat half = isFloat() ? APFloat(real) : APFloat(halfSemantics(target));
  bool losesInfo = false;
  if (isFloat())
    half.convert(halfSemantics(target), APFloat::rmNearestTiesToEven,
                 &losesInfo);
  else
    half.convertFromAPInt(llvm::APInt(64, bits), type == DType::Int64,
                          APFloat::rmNearestTiesToEven);
  return half.bitcastToAPInt().getZExtValue();
}

bool Scalar::fits(DType target) const {
  if (!isInteger(target))
    return true;
  uint64_t truncated = 0;
  if (isFloat())
    return truncate(as<double>(), target, truncated) != APFloat::opInvalidOp;
  int64_t width = 8 * sizeOf(target);
  if (type == DType::Int64 && static_cast<int64_t>(bits) < 0)
    return isSignedInteger(target) &&
           llvm::isIntN(width, static_cast<int64_t>(bits));
  return llvm::isUIntN(width - isSignedInteger(target), bits);
}

namespace latten {
std::ostream &operator<<(std::ostream &stream, const Scalar &scalar) {
  if (scalar.isBool())
    return stream << (scalar.bits ? "true" : "false");
  if (scalar.isFloat())
    return stream << scalar.as<double>();
  if (scalar.type == DType::Int64)
    return stream << scalar.as<int64_t>();
  return stream << scalar.bits;
}
} // namespace latten
