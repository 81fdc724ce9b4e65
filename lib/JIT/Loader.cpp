//===- Loader.cpp - Machine code, loaded and findable ---------------------===//

#include "MachineCode.h"

#include "latten/Runtime/GPU.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <mutex>

using namespace latten;
using namespace llvm;

namespace {

/// Never destroyed, since plans can outlive static destructors.
struct Loader {
  static Loader &get() {
    static auto *loader = new Loader;
    return *loader;
  }

  struct Entry {
    void *function;
    std::weak_ptr<const void> owner;
  };
  std::recursive_mutex mutex;
  std::unique_ptr<orc::LLJIT> jit;
  StringMap<Entry> functions;
  uint64_t numObjects = 0;
};

/// One object file or PTX module. Destroying it unloads it, and forgets its
/// functions.
struct LoadedCode {
  LoadedCode() = default;
  LoadedCode(const LoadedCode &) = delete;
  LoadedCode &operator=(const LoadedCode &) = delete;
  ~LoadedCode() {
    Loader &loader = Loader::get();
    std::lock_guard lock(loader.mutex);
    for (const std::string &key : keys)
      if (loader.functions.lookup(key).owner.expired())
        loader.functions.erase(key);
    if (!library)
      return;
    orc::ExecutionSession &session = loader.jit->getExecutionSession();
    consumeError(session.removeJITDylib(*library));
    session.getSymbolStringPool()->clearDeadEntries();
  }

  orc::JITDylib *library = nullptr;
  std::optional<GPUModule> module;
  std::vector<std::string> keys;
};

} // namespace

LoadedFunction latten::findFunction(StringRef key) {
  Loader &loader = Loader::get();
  std::lock_guard lock(loader.mutex);
  Loader::Entry entry = loader.functions.lookup(key);
  return {entry.function, entry.owner.lock()};
}

Expected<std::shared_ptr<const void>>
latten::loadObject(StringRef object, ArrayRef<ExportedFunction> functions) {
  Loader &loader = Loader::get();
  std::lock_guard lock(loader.mutex);
  if (!loader.jit) {
    if (llvm::Error error = orc::LLJITBuilder()
                                .setPlatformSetUp(orc::setUpInactivePlatform)
                                .create()
                                .moveInto(loader.jit))
      return error;
  }
  Expected<orc::JITDylib &> library =
      loader.jit->createJITDylib(std::to_string(loader.numObjects++));
  if (!library)
    return library.takeError();
  auto loaded = std::make_shared<LoadedCode>();
  loaded->library = &*library;
  if (llvm::Error error = loader.jit->addObjectFile(
          *library, MemoryBuffer::getMemBufferCopy(object)))
    return error;
  for (const auto &[name, key] : functions) {
    Expected<orc::ExecutorAddr> address = loader.jit->lookup(*library, name);
    if (!address)
      return address.takeError();
    loader.functions[key] = {address->toPtr<void *>(), loaded};
    loaded->keys.push_back(key);
  }
  return loaded;
}

std::shared_ptr<const void>
latten::loadPTX(Device device, const std::string &ptx,
                ArrayRef<ExportedFunction> functions) {
  auto loaded = std::make_shared<LoadedCode>();
  loaded->module.emplace(GPU::get(device), ptx);
  Loader &loader = Loader::get();
  std::lock_guard lock(loader.mutex);
  for (const auto &[name, key] : functions) {
    void *kernel = loaded->module->getKernel(name);
    loader.functions[key] = {kernel, loaded};
    loaded->keys.push_back(key);
  }
  return loaded;
}
