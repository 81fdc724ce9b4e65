//===- LargeStack.cpp - Room for the compiler to run ----------------------===//

#include "LargeStack.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/ScopeExit.h"

#include <unistd.h>

using namespace latten;

/// Most of the 8 MB that threads usually have, and that Clang asks for.
static constexpr uintptr_t EnoughStackBytes = 6 << 20;

CompilerThread::CompilerThread(llvm::function_ref<void()> given) : work(given) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 << 20);
  auto start = [](void *self) -> void * {
    static_cast<CompilerThread *>(self)->work();
    return nullptr;
  };
  if (pthread_t started;
      pthread_create(&started, &attributes, start, this) == 0)
    thread = started;
  pthread_attr_destroy(&attributes);
}

CompilerThread::~CompilerThread() {
  if (thread)
    pthread_join(*thread, nullptr);
}

/// False on a stack that is not the thread's own, such as a fiber's.
static bool hasEnoughStack() {
  static constinit thread_local void *lowest = nullptr;
  static constinit thread_local size_t size = 0;
  if (pthread_attr_t attributes;
      size == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
  uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                   reinterpret_cast<uintptr_t>(lowest);
  return left >= EnoughStackBytes && left <= size;
}

/// Whether `exit` has destroyed the main thread's objects, MLIR's among them.
static bool isExiting() {
  static constinit bool hasEnded = false;
  static thread_local llvm::scope_exit watch([] { hasEnded = true; });
  return hasEnded;
}

void latten::runOnLargeStack(llvm::function_ref<void()> work) {
  // MLIR's thread-local caches take a lock when their thread ends, which a fork
  // could leave held. The main thread ends only with the process.
  if (gettid() == getpid() && !isExiting() && hasEnoughStack())
    return work();
  if (!CompilerThread(work).hasStarted())
    fail<Error::Kind::Memory>("cannot start a thread for the compiler");
}
