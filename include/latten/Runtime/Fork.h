//===- Fork.h - What a fork waits for ---------------------------*- C++ -*-===//
//
// The child of a fork has only the calling thread, so a lock that another
// thread holds would stay locked there. Each lock is therefore either taken
// only while a program runs, or listed here and held across the fork.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_RUNTIME_FORK_H
#define LATTEN_RUNTIME_FORK_H

#include <cstdint>

namespace latten {

/// In the order in which a fork takes them. A thread that has one may wait only
/// for later ones.
enum class ForkStage : uint8_t {
  /// A functor's factory may do anything.
  Functors,
  /// Waits until no program runs. That frees the compiler and the workers.
  Programs,
  OwedCollectives,
  Group,
  Workers,
  Driver,
  Settings,
  Recordings,
  Faults,
  Profiles,
  Kernels,
  Tensors,
  Buffers,
  Last = Buffers
};

/// Each may be null.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*inParent)() = nullptr;
  void (*inChild)() = nullptr;
};

/// To be called while the library is loaded, before any thread can use it. For
/// a stage after `Programs`, it is enough that forks are kept waiting.
void setForkHandlers(ForkStage stage, ForkHandlers handlers);

/// The handlers for one lock, which the lambda `GetLock` gives.
template <typename GetLock>
void holdAcrossForks(ForkStage stage, GetLock) {
  auto unlock = [] { GetLock()().unlock(); };
  setForkHandlers(stage, {[] { GetLock()().lock(); }, unlock, unlock});
}

} // namespace latten

#endif // LATTEN_RUNTIME_FORK_H
