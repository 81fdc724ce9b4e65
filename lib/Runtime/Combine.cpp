//===- Combine.cpp - Reducing the parts that ranks have sent --------------===//

#include "Combine.h"

#include <cmath>

using namespace latten;
using llvm::ArrayRef;

namespace {

// Elements that are combined as floats, and rounded once.

struct BFloat16 {
  BFloat16(float value) {
    auto word = std::bit_cast<uint32_t>(value);
    bits =
        std::isnan(value) ? 0x7FC0 : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
  }
  operator float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
  uint16_t bits;
};

/// Without an instruction for it, the compiler's `_Float16` calls a library.
struct Float16 {
  Float16(float value) {
    auto word = std::bit_cast<uint32_t>(value);
    uint32_t magnitude = word & 0x7FFFFFFF;
    auto size = std::bit_cast<float>(magnitude);
    // Beside 0.5, a float's last place is that of a subnormal half.
    uint32_t subnormal = std::bit_cast<uint32_t>(size + 0.5F) & 0xFFFF;
    uint32_t normal =
        (magnitude - (112 << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    bits = (word >> 16 & 0x8000) | (size < 0x1p-14F  ? subnormal
                                    : size < 0x1p16F ? normal
                                    : size == size   ? 0x7C00
                                                     : 0x7E00);
  }
  operator float() const {
    uint32_t word = uint32_t(bits & 0x8000) << 16 | (bits & 0x7FFF) << 13;
    return (bits & 0x7C00) == 0x7C00 ? std::bit_cast<float>(word | 0x7F800000)
                                     : std::bit_cast<float>(word) * 0x1p112F;
  }
  uint16_t bits;
};

struct Operands {
  ArrayRef<const std::byte *> parts;
  std::byte *result;
  int64_t count;
};

} // namespace

template <typename Element, typename Total, typename Step>
static void fold(Operands operands, Step step, bool divides = false) {
  // The totals of a block stay in the first cache.
  constexpr int64_t blockSize = 1024;
  std::array<Total, blockSize> totals;
  auto [parts, result, count] = operands;
  for (int64_t first = 0; first < count; first += blockSize) {
    int64_t size = std::min(blockSize, count - first);
    std::copy_n(reinterpret_cast<const Element *>(parts[0]) + first, size,
                totals.begin());
    for (const std::byte *part : parts.drop_front()) {
      const Element *terms = reinterpret_cast<const Element *>(part) + first;
      for (int64_t i = 0; i < size; ++i)
        totals[i] = step(totals[i], terms[i]);
    }
    for (int64_t i = 0; divides && i < size; ++i)
      totals[i] /= static_cast<Total>(parts.size());
    std::copy_n(totals.begin(), size,
                reinterpret_cast<Element *>(result) + first);
  }
}

template <typename Element, typename Total = Element>
static void combineAs(ReduceOp op, Operands operands) {
  // Unsigned arithmetic wraps around.
  using Wrapping =
      std::conditional_t<std::is_integral_v<Total>, uint64_t, Total>;
  switch (op) {
  case ReduceOp::Sum:
  case ReduceOp::Mean:
    return fold<Element, Total>(
        operands, [](Total a, Total b) { return Wrapping(a) + Wrapping(b); },
        op == ReduceOp::Mean);
  case ReduceOp::Prod:
    return fold<Element, Total>(
        operands, [](Total a, Total b) { return Wrapping(a) * Wrapping(b); });
  case ReduceOp::Max:
    return fold<Element, Total>(operands, [](Total a, Total b) {
      return a > b || std::isnan(a) ? a : b;
    });
  case ReduceOp::Min:
    return fold<Element, Total>(operands, [](Total a, Total b) {
      return a < b || std::isnan(a) ? a : b;
    });
  }
}

void latten::combine(ReduceOp op, DType type, ArrayRef<const std::byte *> parts,
                     std::byte *result, int64_t count) {
  // In the order of `DType`.
  constexpr std::array functions = {&combineAs<bool>,
                                    &combineAs<int8_t>,
                                    &combineAs<int16_t>,
                                    &combineAs<int32_t>,
                                    &combineAs<int64_t>,
                                    &combineAs<uint8_t>,
                                    &combineAs<uint16_t>,
                                    &combineAs<uint32_t>,
                                    &combineAs<uint64_t>,
                                    &combineAs<Float16, float>,
                                    &combineAs<BFloat16, float>,
                                    &combineAs<float>,
                                    &combineAs<double>};
  static_assert(functions.size() == AllDTypes.size());
  functions[static_cast<int>(type)](op, {parts, result, count});
}
