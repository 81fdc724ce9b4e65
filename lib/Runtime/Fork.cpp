//===- Fork.cpp - What a fork waits for -----------------------------------===//

#include "latten/Runtime/Fork.h"

#include "llvm/ADT/STLExtras.h"

#include <array>
#include <pthread.h>

using namespace latten;

static constinit std::array<ForkHandlers,
                            static_cast<size_t>(ForkStage::Last) + 1>
    stages = {};

void latten::setForkHandlers(ForkStage stage, ForkHandlers handlers) {
  stages[static_cast<size_t>(stage)] = handlers;
}

static void prepare() {
  for (const ForkHandlers &stage : stages)
    if (stage.before)
      stage.before();
}

template <void (*ForkHandlers::*Handler)()>
static void finish() {
  for (const ForkHandlers &stage : llvm::reverse(stages))
    if (stage.*Handler)
      (stage.*Handler)();
}

[[gnu::constructor]] static void watchForks() {
  pthread_atfork(prepare, finish<&ForkHandlers::inParent>,
                 finish<&ForkHandlers::inChild>);
}
