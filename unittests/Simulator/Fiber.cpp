//===- Fiber.cpp - A function on a stack of its own -----------------------===//
//
// `swapcontext` makes a system call for each switch, so a context only enters
// the stack, and `_longjmp` does the rest.
//
//===----------------------------------------------------------------------===//

// The fortified `_longjmp` refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "Fiber.h"
#include "Fault.h"

#include <sys/mman.h>
#include <ucontext.h>

using namespace latten::sim;

/// Unoptimized code keeps every value in its frame.
static constexpr size_t StackBytes = 4 << 20;
static constexpr size_t GuardBytes = 64 << 10;

Fiber::Fiber(void (*body)()) : body(body) {
  void *mapping =
      mmap(nullptr, StackBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    reject(Status::OutOfMemory, "no address space for a thread's stack");
  madvise(mapping, StackBytes, MADV_NOHUGEPAGE);
  mprotect(mapping, GuardBytes, PROT_NONE);
  stack = static_cast<char *>(mapping);
}

void Fiber::start() {
  // Stacks that all end at one offset in a page would share a few cache sets.
  static size_t stagger = 0;
  stagger = (stagger + 320) % 4096;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = StackBytes - stagger;
  context.uc_link = nullptr;
  makecontext(&context, body, 0);
  hasStarted = true;
  setcontext(&context);
  std::abort();
}

void Fiber::resume() {
  if (_setjmp(outside))
    return;
  if (hasStarted)
    _longjmp(inside, 1);
  start();
}

void Fiber::suspend() {
  if (!_setjmp(inside))
    _longjmp(outside, 1);
}
