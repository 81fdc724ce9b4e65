//===- PerfMap.cpp - Naming generated code for Linux's perf ---------------===//

#include "PerfMap.h"

#include "latten/Conversion/KernelName.h"

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <fcntl.h>
#include <mutex>
#include <unistd.h>

using namespace latten;
using namespace llvm;

/// A line of "START SIZE name" for each function. They share one section.
static Expected<std::string> listFunctions(mlir::ModuleOp module,
                                           StringRef object, StringRef symbol,
                                           uintptr_t address) {
  StringMap<StringRef> labels;
  for (auto plan : module.getOps<lazy::PlanOp>())
    for (auto launch : plan.getBody()->getOps<lazy::LaunchOp>())
      labels.try_emplace(launch.getCallee(), getKernelName(launch));

  auto file = object::ObjectFile::createELFObjectFile({object, "kernels"});
  if (!file)
    return file.takeError();
  // The linker has accepted the object, so its symbols can be read.
  StringMap<object::ELFSymbolRef> functions;
  for (object::ELFSymbolRef function : (*file)->symbols())
    if (function.getELFType() == ELF::STT_FUNC)
      functions.try_emplace(cantFail(function.getName()), function);
  uint64_t base = address - cantFail(functions.at(symbol).getValue());
  std::string lines;
  for (const auto &[name, function] : functions) {
    StringRef label = labels.lookup(name);
    lines += formatv("{0:x-} {1:x-} latten: {2}\n",
                     base + cantFail(function.getValue()), function.getSize(),
                     label.empty() ? name : label);
  }
  return lines;
}

llvm::Error latten::addToPerfMap(mlir::ModuleOp module, StringRef object,
                                 StringRef symbol, uintptr_t address,
                                 std::shared_ptr<const void> owner) {
  if (sys::Process::GetEnv("LATTEN_PERF") != "1")
    return llvm::Error::success();
  Expected<std::string> lines = listFunctions(module, object, symbol, address);
  if (!lines)
    return lines.takeError();

  static std::mutex mutex;
  static auto *owners = new std::vector<std::shared_ptr<const void>>;
  std::lock_guard lock(mutex);
  owners->push_back(std::move(owner));

  // Other JITs of the process append too, and anyone can put a link here.
  std::string path = formatv("/tmp/perf-{0}.map", getpid());
  int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
           0600);
  if (descriptor < 0)
    return createFileError(path, errnoAsErrorCode());
  raw_fd_ostream map(descriptor, /*shouldClose=*/true);
  map << *lines;
  map.close();
  std::error_code problem = map.error();
  map.clear_error();
  return problem ? createFileError(path, problem) : llvm::Error::success();
}
