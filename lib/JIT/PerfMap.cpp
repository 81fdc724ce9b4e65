//===- PerfMap.cpp - Naming generated code for Linux's perf ---------------===//

#include "PerfMap.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <fcntl.h>
#include <mutex>
#include <unistd.h>

using namespace latten;
using namespace llvm;

llvm::Error latten::addToPerfMap(const LinkedObjects &objects,
                                 const KernelNames &kernel,
                                 std::shared_ptr<const void> owner) {
  if (sys::Process::GetEnv("LATTEN_PERF") != "1")
    return llvm::Error::success();
  std::string lines;
  for (const auto &[name, range] : objects.getFunctions())
    lines += formatv(
        "{0:x-} {1:x-} latten: {2}\n", range.Start.getValue(), range.size(),
        name == kernel.symbol && !kernel.label.empty() ? kernel.label : name);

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
  map << lines;
  map.close();
  std::error_code problem = map.error();
  map.clear_error();
  return problem ? createFileError(path, problem) : llvm::Error::success();
}
