//===- Group.h - The processes of a job -------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_GROUP_H
#define LATTEN_RUNTIME_GROUP_H

#include "llvm/ADT/ArrayRef.h"

#include <atomic>
#include <mutex>
#include <sched.h>
#include <string>

namespace latten {

class Transport;

/// The processes that `mpirun` has started, or else this one alone. It is never
/// destroyed.
class Group {
public:
  /// Starts MPI at the first call, if a launcher has started this process. The
  /// caller must keep forks waiting meanwhile, as a program does.
  static Group &get();

  int getRank() const;
  int size() const;
  int getLocalRank() const;
  /// The threads that this rank should use, or 0 if it has its machine alone.
  int getShareOfCPUs() const { return shareOfCPUs; }

  /// `settle` runs before this rank leaves, and says whether all is well.
  void setExitHook(bool (*settle)()) { exitHook = settle; }

private:
  friend class Exchanger;
  Group();
  static void leave();
  static void leaveAtExit(int status, void *);
  static void leaveInChild();

  /// Null in a group of one.
  Transport *transport = nullptr;
  int shareOfCPUs = 0;
  std::atomic<bool (*)()> exitHook = nullptr;
  /// Guards the transport and `problem`.
  std::mutex mutex;
  /// Why no collective can run any more, if that is so.
  std::string problem;
};

/// The CPUs that fall to `masks[own]`, if each is divided among the processes
/// that may run on it. At least 1.
int countShareOfCPUs(llvm::ArrayRef<cpu_set_t> masks, size_t own);

} // namespace latten

#endif // LATTEN_RUNTIME_GROUP_H
