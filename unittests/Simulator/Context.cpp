//===- Context.cpp - The state behind every entry point -------------------===//

#include "Context.h"
#include "Simulator.h"

#include <cstdio>
#include <map>
#include <mutex>

using namespace latten;
using namespace latten::sim;

namespace {

/// Needs no destructor, so it still works while its thread ends.
struct ContextStack {
  static constexpr unsigned Capacity = 16;
  cuda::Context contexts[Capacity];
  unsigned size = 0;
};

thread_local ContextStack stack;
std::mutex mutex;
auto &messages = *new std::map<Status, std::string>;

} // namespace

Counts &sim::counts() {
  static Counts totals;
  return totals;
}

int64_t sim::getSetting(const char *name, int64_t fallback) {
  const char *value = std::getenv(name);
  return value ? std::strtoll(value, nullptr, 10) : fallback;
}

int sim::enter(const char *name, const std::function<void()> &body) {
  std::lock_guard lock(mutex);
  try {
    body();
    return 0;
  } catch (const Fault &fault) {
    // Some callers, such as destructors, have no one to tell.
    if (messages[fault.status] != fault.message &&
        fault.status != Status::OutOfMemory && fault.status != Status::NoDevice)
      std::fprintf(stderr, "simulator: %s: %s\n", name, fault.message.c_str());
    messages[fault.status] = fault.message;
    return static_cast<int>(fault.status);
  }
}

const char *sim::explain(Status status) { return messages[status].c_str(); }

void sim::pushContext(cuda::Context context) {
  if (!context || stack.size == ContextStack::Capacity)
    reject(Status::InvalidContext, "cannot push the context");
  stack.contexts[stack.size++] = context;
}

cuda::Context sim::popContext() {
  if (stack.size == 0)
    reject(Status::InvalidContext, "no context is current");
  return stack.contexts[--stack.size];
}

cuda::Context sim::currentContext() {
  cuda::Context context = popContext();
  pushContext(context);
  if (context->fault)
    throw *context->fault;
  return context;
}

void sim::requireCurrent(cuda::Context owner) {
  if (owner != currentContext())
    reject(Status::InvalidHandle, "the handle belongs to another context");
}

Stream &sim::use(cuda::Stream stream) {
  if (!stream)
    reject(Status::InvalidHandle, "the default stream is not simulated");
  requireCurrent(stream->context);
  return *stream;
}

void sim::synchronize(cuda::Stream stream, uint64_t position) {
  Stream &queue = use(stream);
  try {
    queue.runUntil(position);
  } catch (const Fault &fault) {
    stream->context->fault = fault;
    throw;
  }
}
