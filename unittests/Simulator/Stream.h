//===- Stream.h - Work that waits for a synchronization ---------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_STREAM_H
#define LATTEN_UNITTESTS_SIMULATOR_STREAM_H

#include "Fault.h"

#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace latten::sim {

using Work = std::function<void()>;

/// Runs its work as late as a real stream may, so a host that fails to wait
/// reads poison, and one that reuses a staging buffer too soon spoils a copy.
class Stream {
public:
  void enqueue(Work work);
  /// How much has been enqueued so far.
  uint64_t position() const { return finished + pending.size(); }
  void runUntil(uint64_t end);

  bool isCapturing() const { return capture.has_value(); }
  void beginCapture();
  std::vector<Work> endCapture();
  /// If the stream is capturing, spoils the capture and throws.
  void forbidCapture();

private:
  std::deque<Work> pending;
  uint64_t finished = 0;
  std::optional<std::vector<Work>> capture;
  bool isCaptureSpoiled = false;
};

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_STREAM_H
