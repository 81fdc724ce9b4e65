//===- Memory.cpp - The simulated device's global memory ------------------===//

#include "Memory.h"
#include "Fault.h"

#include <cstring>
#include <map>
#include <memory>
#include <vector>

using namespace latten;
using namespace latten::sim;

namespace {

struct Buffer {
  size_t size;
  bool isReserved = true;
  std::unique_ptr<std::byte[]> bytes;
};

/// An address is this tag, a buffer's number, and a place in its window.
constexpr Address Tag = Address(1) << 62;
constexpr int WindowBits = 38;
/// Leaves room for overruns on both sides, and is aligned to the 256 bytes that
/// the driver promises and no more.
constexpr Address Start = (Address(1) << (WindowBits - 1)) + 256;

// Never destroyed, since the program's static destructors may free buffers.
auto &buffers = *new std::vector<Buffer>;
auto &pinned = *new std::map<Address, size_t, std::greater<>>;
size_t totalReserved = 0;

} // namespace

static Buffer *findBuffer(Address address) {
  Address number = (address - Tag) >> WindowBits;
  return number < buffers.size() ? &buffers[number] : nullptr;
}

static Address offsetOf(Address address) {
  return address % (Address(1) << WindowBits) - Start;
}

static bool contains(size_t size, Address offset, size_t bytes) {
  return offset <= size && bytes <= size - offset;
}

Address sim::reserve(size_t bytes) {
  buffers.push_back({bytes});
  totalReserved += bytes;
  return Tag + ((buffers.size() - 1) << WindowBits) + Start;
}

void sim::commit(Address address) {
  Buffer &buffer = *findBuffer(address);
  buffer.bytes = std::make_unique_for_overwrite<std::byte[]>(buffer.size);
  std::memset(buffer.bytes.get(), Poison, buffer.size);
}

void sim::unreserve(Address address) {
  Buffer *buffer = findBuffer(address);
  if (!buffer || !buffer->isReserved || offsetOf(address) != 0)
    reject(Status::InvalidValue, "cannot free ", describe(address));
  buffer->isReserved = false;
  totalReserved -= buffer->size;
}

void sim::release(Address address) { findBuffer(address)->bytes.reset(); }

size_t sim::reservedBytes() { return totalReserved; }

void *sim::allocatePinned(size_t bytes) {
  auto *buffer = new (std::align_val_t(256), std::nothrow) std::byte[bytes];
  if (!buffer)
    reject(Status::OutOfMemory, "cannot pin ", bytes, " bytes");
  pinned[reinterpret_cast<Address>(buffer)] = bytes;
  return std::memset(buffer, Poison, bytes);
}

void sim::freePinned(void *buffer) {
  if (!pinned.erase(reinterpret_cast<Address>(buffer)))
    reject(Status::InvalidValue, "not the start of pinned memory");
  operator delete[](buffer, std::align_val_t(256));
}

bool sim::isPinned(const void *pointer, size_t bytes) {
  auto address = reinterpret_cast<Address>(pointer);
  auto found = pinned.lower_bound(address);
  return found != pinned.end() &&
         contains(found->second, address - found->first, bytes);
}

std::byte *sim::findBytes(Address address, size_t bytes) {
  if (Buffer *buffer = findBuffer(address))
    return buffer->bytes && contains(buffer->size, offsetOf(address), bytes)
               ? buffer->bytes.get() + offsetOf(address)
               : nullptr;
  auto *pointer = reinterpret_cast<std::byte *>(address);
  return isPinned(pointer, bytes) ? pointer : nullptr;
}

std::byte *sim::getBytes(Address address, size_t bytes) {
  std::byte *found = findBytes(address, bytes);
  if (!found)
    reject(Status::IllegalAddress, "out of bounds: ", bytes, " bytes at ",
           describe(address));
  return found;
}

std::string sim::describe(Address address) {
  const Buffer *buffer = findBuffer(address);
  if (!buffer)
    return toText("0x", std::hex, address, ", which is in no buffer");
  return toText("offset ", static_cast<int64_t>(offsetOf(address)), " of a ",
                buffer->bytes ? "" : "freed ", "buffer of ", buffer->size,
                " bytes");
}
