//===- Loader.cpp - Object files in executable memory ---------------------===//

#include "MachineCode.h"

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
    Plan::Function function;
    std::weak_ptr<const void> owner;
  };
  std::recursive_mutex mutex;
  std::unique_ptr<orc::LLJIT> jit;
  StringMap<Entry> functions;
  uint64_t numObjects = 0;
};

/// Unloads one object, and forgets its functions.
class LoadedObject {
public:
  explicit LoadedObject(orc::JITDylib &library) : library(library) {}
  LoadedObject(const LoadedObject &) = delete;
  LoadedObject &operator=(const LoadedObject &) = delete;
  ~LoadedObject() {
    Loader &loader = Loader::get();
    std::lock_guard lock(loader.mutex);
    for (const std::string &key : keys)
      if (loader.functions.lookup(key).owner.expired())
        loader.functions.erase(key);
    orc::ExecutionSession &session = loader.jit->getExecutionSession();
    consumeError(session.removeJITDylib(library));
    session.getSymbolStringPool()->clearDeadEntries();
  }

  orc::JITDylib &library;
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
  auto loaded = std::make_shared<LoadedObject>(*library);
  if (llvm::Error error = loader.jit->addObjectFile(
          *library, MemoryBuffer::getMemBufferCopy(object)))
    return error;
  for (const auto &[name, key] : functions) {
    Expected<orc::ExecutorAddr> address = loader.jit->lookup(*library, name);
    if (!address)
      return address.takeError();
    loader.functions[key] = {address->toPtr<Plan::Function>(), loaded};
    loaded->keys.push_back(key);
  }
  return loaded;
}
