//===- Functor.cpp - Named ops that are built on first use ----------------===//

#include "latten/API/Functor.h"
#include "latten/Runtime/Fork.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

using namespace latten;

namespace {

/// Made on first use and never destroyed, so static initializers and
/// destructors can use it in any order.
struct Library {
  static Library &get() {
    static auto *library = new Library;
    return *library;
  }

  struct Entry {
    detail::FunctorFactory factory;
    std::any built;
    bool isBuilding = false;
    bool isAmbiguous = false;
  };
  /// A factory resolves other functors while it holds this.
  std::recursive_mutex mutex;
  llvm::StringMap<Entry> entries;
};

} // namespace

[[gnu::constructor]] static void prepareForForks() {
  // A recursive mutex knows its owner by an ID that the child does not have.
  setForkHandlers(ForkStage::Functors,
                  {[] { Library::get().mutex.lock(); },
                   [] { Library::get().mutex.unlock(); },
                   [] { new (&Library::get().mutex) std::recursive_mutex; }});
}

void detail::addFunctor(std::string_view name, FunctorFactory factory,
                        OnDuplicate onDuplicate) {
  Library &library = Library::get();
  std::lock_guard lock(library.mutex);
  auto [entry, isNew] = library.entries.try_emplace(name);
  if (isNew)
    entry->second.factory = std::move(factory);
  else if (onDuplicate == OnDuplicate::ThrowOnUse)
    entry->second.isAmbiguous = true;
  else
    fail("the functor '", name, "' is already registered");
}

const std::any &detail::buildFunctor(std::string_view name,
                                     const std::type_info &type) {
  Library &library = Library::get();
  std::lock_guard lock(library.mutex);
  auto found = library.entries.find(name);
  if (found == library.entries.end())
    fail("no functor '", name, "' is registered");
  Library::Entry &entry = found->second;
  if (entry.isAmbiguous)
    fail("the functor '", name, "' is registered twice");
  if (entry.isBuilding)
    fail("the functor '", name, "' needs itself to be built");
  if (!entry.built.has_value()) {
    llvm::SaveAndRestore building(entry.isBuilding, true);
    entry.built = entry.factory();
  }
  if (entry.built.type() != type)
    fail<Error::Kind::Type>("the functor '", name, "' has another signature");
  return entry.built;
}
