//===- Linker.cpp - Object files in executable memory ---------------------===//
//
// This uses JITLink without ORC, whose sessions and libraries cost more to set
// up than a kernel costs to link.
//
//===----------------------------------------------------------------------===//

#include "Linker.h"

#include "llvm/ExecutionEngine/JITLink/ELF.h"
#include "llvm/Support/Process.h"

#include <dlfcn.h>

using namespace latten;
using namespace llvm;
using namespace llvm::jitlink;

/// Never destroyed, since plans can outlive static destructors.
static JITLinkMemoryManager &getAllocator() {
  static auto *allocator =
      new InProcessMemoryManager(sys::Process::getPageSizeEstimate());
  return *allocator;
}

/// One link. With memory in this process, each step calls the next at once.
class LinkedObjects::Job : public JITLinkContext {
public:
  Job(LinkedObjects &objects, std::optional<std::string> &problem)
      : JITLinkContext(nullptr), objects(objects), problem(problem) {}

  JITLinkMemoryManager &getMemoryManager() override { return getAllocator(); }
  void notifyFailed(llvm::Error error) override {
    problem = toString(std::move(error));
  }
  void notifyFinalized(JITLinkMemoryManager::FinalizedAlloc alloc) override {
    objects.memory.push_back(std::move(alloc));
  }

  /// Constants go on the pages of the code. So a kernel takes one page less,
  /// and neighbouring kernels make one mapping, of which a process has few.
  llvm::Error modifyPassConfig(LinkGraph &,
                               PassConfiguration &passes) override {
    passes.PostPrunePasses.emplace_back([](LinkGraph &graph) {
      for (Section &section : graph.sections())
        if (section.getMemProt() == orc::MemProt::Read)
          section.setMemProt(orc::MemProt::Read | orc::MemProt::Exec);
      return llvm::Error::success();
    });
    return llvm::Error::success();
  }

  void lookup(const LookupMap &symbols,
              std::unique_ptr<JITLinkAsyncLookupContinuation> next) override {
    AsyncLookupResult found;
    for (const orc::SymbolStringPtr &name : make_first_range(symbols)) {
      orc::ExecutorAddr address = objects.functions.lookup(*name).Start;
      if (!address)
        address = orc::ExecutorAddr::fromPtr(
            dlsym(RTLD_DEFAULT, (*name).str().c_str()));
      if (!address)
        return next->run(createStringError("'" + *name + "' is not defined"));
      found[name] = {address, JITSymbolFlags::Exported};
    }
    next->run(std::move(found));
  }

  llvm::Error notifyResolved(LinkGraph &graph) override {
    for (Symbol *symbol : graph.defined_symbols())
      if (symbol->hasName() && symbol->isCallable())
        objects.functions[*symbol->getName()] = symbol->getRange();
    return llvm::Error::success();
  }

private:
  LinkedObjects &objects;
  std::optional<std::string> &problem;
};

llvm::Error LinkedObjects::add(StringRef object) {
  // The names must outlive the graph, which the link destroys from within.
  auto names = std::make_shared<orc::SymbolStringPool>();
  Expected<std::unique_ptr<LinkGraph>> graph =
      createLinkGraphFromELFObject({object, "kernel"}, names);
  if (!graph)
    return graph.takeError();
  std::optional<std::string> problem;
  link_ELF(std::move(*graph), std::make_unique<Job>(*this, problem));
  return problem ? createStringError(*problem) : llvm::Error::success();
}

LinkedObjects::~LinkedObjects() {
  if (!memory.empty())
    consumeError(getAllocator().deallocate(std::move(memory)));
}
