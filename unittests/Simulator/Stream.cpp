//===- Stream.cpp - Work that waits for a synchronization -----------------===//

#include "Stream.h"

#include <utility>

using namespace latten::sim;

void Stream::enqueue(Work work) {
  if (capture)
    capture->push_back(std::move(work));
  else
    pending.push_back(std::move(work));
}

void Stream::runUntil(uint64_t end) {
  while (finished < end) {
    Work work = std::move(pending.front());
    pending.pop_front();
    ++finished;
    work();
  }
}

void Stream::beginCapture() {
  if (capture)
    reject(Status::IllegalState, "the stream is already capturing");
  capture.emplace();
}

std::vector<Work> Stream::endCapture() {
  if (!capture)
    reject(Status::IllegalState, "the stream is not capturing");
  std::vector<Work> captured = *std::exchange(capture, std::nullopt);
  if (std::exchange(isCaptureSpoiled, false))
    reject(Status::CaptureInvalidated, "an earlier call spoiled the capture");
  return captured;
}

void Stream::forbidCapture() {
  if (!capture)
    return;
  isCaptureSpoiled = true;
  reject(Status::CaptureUnsupported, "not allowed while the stream captures");
}
