//===- SharedMemory.cpp - Shared memory, and its races --------------------===//

#include "SharedMemory.h"
#include "Fault.h"

#include <algorithm>

using namespace latten::sim;

SharedMemory::SharedMemory(const std::vector<SharedVariable> &used) {
  for (const auto &[number, start, size] : used) {
    variables.resize(std::max<size_t>(variables.size(), number + 1));
    variables[number].start = start;
    variables[number].bytes.resize(size);
    variables[number].touches.resize(size);
  }
}

void SharedMemory::startBlock() {
  for (Variable &variable : variables)
    std::ranges::fill(variable.bytes, std::byte(Poison));
  passBarrier();
}

void SharedMemory::checkOrder(const Touch &earlier, unsigned thread,
                              Address offset) const {
  if (earlier.time < lastBarrier)
    return;
  unsigned warp = thread / WarpSize;
  for (unsigned other : {earlier.first, earlier.last})
    if (other != thread &&
        (other / WarpSize != warp || earlier.time >= warpBarriers[warp]))
      reject(Status::LaunchFailed, "a race with thread ", other, " at offset ",
             offset, " of shared memory: no barrier lies between them");
}

std::byte *SharedMemory::access(unsigned thread, Address address,
                                unsigned bytes, unsigned elementBytes,
                                Effect effect) {
  Address number = (address - SharedTag) >> SharedWindowBits;
  if (number >= variables.size())
    reject(Status::IllegalAddress, "out of bounds: in no shared variable");
  Variable &variable = variables[number];
  Address offset = address - variable.start;
  size_t size = variable.bytes.size();
  if (offset > size || bytes > size - offset)
    reject(Status::IllegalAddress, "out of bounds: ", bytes,
           " bytes at offset ", static_cast<int64_t>(offset),
           " of a shared variable of ", size, " bytes");

  // Like effects do not conflict: many threads may store the same value.
  auto own = static_cast<unsigned>(effect);
  for (Address at = offset; at < offset + bytes; at += elementBytes) {
    std::array<Touch, 3> &touches = variable.touches[at];
    checkOrder(touches[(own + 1) % 3], thread, at);
    checkOrder(touches[(own + 2) % 3], thread, at);
    Touch &touch = touches[own];
    if (touch.time < lastBarrier)
      touch.first = touch.last = thread;
    else if (thread != touch.first)
      touch.last = thread;
    touch.time = now;
  }
  return variable.bytes.data() + offset;
}
