//===- Fault.h - What the simulated driver reports --------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_FAULT_H
#define LATTEN_UNITTESTS_SIMULATOR_FAULT_H

#include "latten/Support/Format.h"

namespace latten::sim {

/// Values of `CUresult`.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901
};

struct Fault {
  Status status;
  std::string message;
};

template <typename... Parts>
[[noreturn, gnu::cold]] void reject(Status status, const Parts &...parts) {
  throw Fault{status, toText(parts...)};
}

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_FAULT_H
