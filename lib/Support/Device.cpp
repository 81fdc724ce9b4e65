//===- Device.cpp - Where a tensor is stored and computed -----------------===//

#include "latten/Support/Device.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/StringRef.h"

using namespace latten;

Device Device::cuda(int ordinal) {
  if (ordinal < 0)
    fail("GPUs are numbered from 0, so there is no cuda:", ordinal);
  Device device;
  device.number = ordinal;
  return device;
}

std::optional<Device> Device::parse(std::string_view name) {
  if (name == "cpu" || name == "cuda")
    return name == "cpu" ? cpu() : cuda();
  llvm::StringRef digits = name;
  int ordinal = 0;
  if (!digits.consume_front("cuda:") || digits.getAsInteger(10, ordinal) ||
      ordinal < 0)
    return std::nullopt;
  return cuda(ordinal);
}

std::ostream &latten::operator<<(std::ostream &stream, Device device) {
  return stream << (device.isCPU() ? "cpu" : toText("cuda:", device.ordinal()));
}
