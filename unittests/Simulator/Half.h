//===- Half.h - The values of 16-bit floats ---------------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_HALF_H
#define LATTEN_UNITTESTS_SIMULATOR_HALF_H

#include <bit>
#include <cmath>
#include <cstdint>

namespace latten::sim {

inline float fromBFloat16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t(bits) << 16);
}

inline uint16_t toBFloat16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline float fromFloat16(uint16_t bits) {
  return static_cast<float>(std::bit_cast<_Float16>(bits));
}

inline uint16_t toFloat16(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_HALF_H
