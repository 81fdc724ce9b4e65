//===- Fiber.h - A function on a stack of its own ---------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_FIBER_H
#define LATTEN_UNITTESTS_SIMULATOR_FIBER_H

#include <csetjmp>

namespace latten::sim {

class Fiber {
public:
  /// `body` must not return.
  explicit Fiber(void (*body)());
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;

  /// Runs the fiber until it suspends itself.
  void resume();
  void suspend();
  /// Abandons its frames, so that it next starts at the top of its body.
  void rewind() { hasStarted = false; }

private:
  [[noreturn]] void start();

  void (*body)();
  char *stack;
  bool hasStarted = false;
  jmp_buf inside, outside;
};

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_FIBER_H
