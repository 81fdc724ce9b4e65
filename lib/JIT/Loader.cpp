//===- Loader.cpp - Machine code, loaded and findable ---------------------===//

#include "Linker.h"
#include "MachineCode.h"
#include "PerfMap.h"

#include "latten/Runtime/Fork.h"
#include "latten/Runtime/GPU.h"

#include <mutex>

using namespace latten;
using namespace llvm;

namespace {

/// Never destroyed, since plans can outlive static destructors.
struct Registry {
  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }

  struct Entry {
    void *function;
    std::weak_ptr<const void> owner;
  };
  std::mutex mutex;
  StringMap<Entry> functions;
};

/// Destroying it unloads the kernel, and forgets it.
struct LoadedKernel {
  explicit LoadedKernel(StringRef key) : key(key) {}
  LoadedKernel(const LoadedKernel &) = delete;
  LoadedKernel &operator=(const LoadedKernel &) = delete;
  ~LoadedKernel() {
    Registry &registry = Registry::get();
    std::lock_guard lock(registry.mutex);
    if (registry.functions.lookup(key).owner.expired())
      registry.functions.erase(key);
  }

  std::string key;
  LinkedObjects objects;
  std::optional<GPUModule> module;
};

} // namespace

[[gnu::constructor]] static void prepareForForks() {
  holdAcrossForks(ForkStage::Kernels,
                  []() -> auto & { return Registry::get().mutex; });
}

LoadedFunction latten::findFunction(StringRef key) {
  Registry &registry = Registry::get();
  std::lock_guard lock(registry.mutex);
  Registry::Entry entry = registry.functions.lookup(key);
  return {entry.function, entry.owner.lock()};
}

Expected<LoadedFunction> latten::loadKernel(Device device,
                                            const KernelCode &code,
                                            const KernelNames &names) {
  auto kernel = std::make_shared<LoadedKernel>(names.key);
  void *function = nullptr;
  if (device.isCUDA()) {
    function = kernel->module.emplace(GPU::get(device), code.front())
                   .getKernel(names.symbol.str());
  } else {
    for (const std::string &object : code)
      if (llvm::Error error = kernel->objects.add(object))
        return error;
    function = kernel->objects.getFunctions()
                   .lookup(names.symbol)
                   .Start.toPtr<void *>();
    if (!function)
      return createStringError("'" + names.symbol + "' is not defined");
    if (llvm::Error error = addToPerfMap(kernel->objects, names, kernel))
      return error;
  }
  Registry &registry = Registry::get();
  std::lock_guard lock(registry.mutex);
  registry.functions[names.key] = {function, kernel};
  return LoadedFunction{function, kernel};
}
