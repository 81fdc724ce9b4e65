//===- LargeStack.h - Room for the compiler to run --------------*- C++ -*-===//

#ifndef LATTEN_JIT_LARGESTACK_H
#define LATTEN_JIT_LARGESTACK_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <pthread.h>

namespace latten {

/// A thread with a stack that suffices for LLVM. `llvm::thread` would end the
/// process if it could not be started.
class CompilerThread {
public:
  /// `work` must not throw, and must outlive this.
  explicit CompilerThread(llvm::function_ref<void()> work);
  /// Waits for the work.
  ~CompilerThread();
  CompilerThread(const CompilerThread &) = delete;
  CompilerThread &operator=(const CompilerThread &) = delete;

  bool hasStarted() const { return thread.has_value(); }

private:
  llvm::function_ref<void()> work;
  std::optional<pthread_t> thread;
};

/// Runs `work`, which must not throw, on a thread that ends with it, unless the
/// caller is the main thread and has a large stack. Throws if that thread
/// cannot be started.
void runOnLargeStack(llvm::function_ref<void()> work);

} // namespace latten

#endif // LATTEN_JIT_LARGESTACK_H
