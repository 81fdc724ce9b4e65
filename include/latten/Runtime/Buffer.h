//===- Buffer.h - Memory for tensors ----------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_BUFFER_H
#define LATTEN_RUNTIME_BUFFER_H

#include "latten/Support/Device.h"
#include "latten/Support/Ref.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace latten {

class GPU;

/// A block of memory on one device, aligned to a cache line. With
/// `LATTEN_GUARD_PAGES=1`, one on the host ends at an unmapped page instead.
class Buffer {
public:
  /// The contents are unset. Throws `Error::Kind::Memory` if there is no room.
  static Ref<Buffer> allocate(int64_t bytes, Device device = {});

  Device getDevice() const { return device; }
  std::byte *data() const { return start; }
  int64_t size() const { return bytes; }
  bool isShared() const { return borrowed || references.load() > 1; }

  /// Host memory that `owner` keeps, with any alignment. It is never written.
  static Ref<Buffer> borrow(std::byte *start, int64_t bytes,
                            std::shared_ptr<const void> owner);
  bool isBorrowed() const { return borrowed; }

  friend void retain(Buffer *buffer) { ++buffer->references; }
  friend void release(Buffer *buffer) {
    if (--buffer->references == 0)
      buffer->destroy();
  }

private:
  Buffer(std::byte *start, int64_t bytes, Device device, GPU *gpu)
      : device(device), gpu(gpu), start(start), bytes(bytes) {}
  void destroy();

  std::atomic<uint32_t> references = 0;
  Device device;
  GPU *gpu;
  std::byte *start;
  int64_t bytes;
  bool borrowed = false;
  std::shared_ptr<const void> owner;
};

/// Where a tensor's elements start, and what keeps them there.
struct Memory {
  /// Null if the elements belong to whoever passes this, on the host.
  Ref<Buffer> buffer;
  std::byte *data = nullptr;

  static Memory allocate(int64_t bytes, Device device = {}) {
    Memory memory{Buffer::allocate(bytes, device)};
    memory.data = memory.buffer->data();
    return memory;
  }

  Device getDevice() const { return buffer ? buffer->getDevice() : Device(); }
  Memory advance(int64_t bytes) const { return {buffer, data + bytes}; }
  /// A copy of the first `bytes` in a new buffer on `device`.
  Memory copyTo(Device device, int64_t bytes) const;
  /// Copies the first `bytes` to the host, after the work that is queued.
  void read(void *destination, int64_t bytes) const;
};

} // namespace latten

#endif // LATTEN_RUNTIME_BUFFER_H
