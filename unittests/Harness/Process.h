//===- Process.h - Files, tools and the memory of the process ---*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_HARNESS_PROCESS_H
#define LATTEN_UNITTESTS_HARNESS_PROCESS_H

#include <cstdint>
#include <string>
#include <vector>

namespace latten::test {

/// A new, empty folder, which is removed with its contents.
class ScratchFolder {
public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;

  std::string operator/(const std::string &name) const {
    return path + '/' + name;
  }
  /// How many lines mention `text`, in the files whose path has `name` in it.
  int count(std::string_view name, std::string_view text) const;

  std::string path;
};

/// Runs a program without a shell, and returns 0 if it succeeds.
int runTool(std::vector<std::string> command);

/// The physical memory that this process has now.
int64_t residentBytes();

/// What this process has now.
struct Footprint {
  int64_t numThreads = 0, numMappings = 0;
  /// Executable memory that is not from a file.
  int64_t codeBytes = 0;
  /// What `malloc` has given out.
  int64_t heapBytes = 0;
};
Footprint measureFootprint();

} // namespace latten::test

#endif // LATTEN_UNITTESTS_HARNESS_PROCESS_H
