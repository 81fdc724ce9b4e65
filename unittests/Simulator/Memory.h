//===- Memory.h - The simulated device's global memory ----------*- C++ -*-===//
//
// A device address is not a host address, and no address is used twice. So the
// host cannot read through one, and a stale one never finds another buffer.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_MEMORY_H
#define LATTEN_UNITTESTS_SIMULATOR_MEMORY_H

#include <cstddef>
#include <cstdint>
#include <string>

namespace latten::sim {

using Address = uint64_t;

/// What fresh memory holds: a NaN in every float type.
inline constexpr int Poison = 0xFF;

/// A buffer goes through these in order. The host calls the first and the
/// third at once, and a stream may reach the others later.
Address reserve(size_t bytes);
void commit(Address buffer);
void unreserve(Address buffer);
void release(Address buffer);
size_t reservedBytes();

/// Host memory that the device can reach at the same address.
void *allocatePinned(size_t bytes);
void freePinned(void *buffer);
bool isPinned(const void *pointer, size_t bytes);

/// Where the bytes are kept, or null unless all lie in one live buffer.
std::byte *findBytes(Address address, size_t bytes);
/// As above, but throws.
std::byte *getBytes(Address address, size_t bytes);
/// Says which buffer `address` belongs to, for a message.
std::string describe(Address address);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_MEMORY_H
