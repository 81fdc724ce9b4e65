//===- Device.h - Where a tensor is stored and computed ---------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_DEVICE_H
#define LATTEN_SUPPORT_DEVICE_H

#include <iosfwd>
#include <optional>
#include <string_view>

namespace latten {

/// The CPU, or one NVIDIA GPU. Naming a GPU does not check that it exists.
class Device {
public:
  /// The CPU.
  constexpr Device() = default;
  static constexpr Device cpu() { return {}; }
  /// Throws if `ordinal` is negative.
  static Device cuda(int ordinal = 0);
  /// Reads "cpu", "cuda" or "cuda:1".
  static std::optional<Device> parse(std::string_view name);

  /// How many GPUs the driver shows; 0 if there is no usable driver.
  static int countCUDA();

  constexpr bool isCPU() const { return number < 0; }
  constexpr bool isCUDA() const { return number >= 0; }
  /// The driver's number for a GPU, and -1 for the CPU.
  constexpr int ordinal() const { return number; }
  constexpr bool operator==(const Device &) const = default;

private:
  int number = -1;
};

/// Prints "cpu" or "cuda:0".
std::ostream &operator<<(std::ostream &stream, Device device);

} // namespace latten

#endif // LATTEN_SUPPORT_DEVICE_H
