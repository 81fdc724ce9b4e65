//===- Process.cpp - Files, tools and the memory of the process -----------===//

#include "Harness/Process.h"

#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace latten::test {

ScratchFolder::ScratchFolder()
    : path(std::filesystem::temp_directory_path() / "latten-XXXXXX") {
  if (!mkdtemp(path.data()))
    throw std::runtime_error("cannot create " + path);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

int ScratchFolder::count(std::string_view name, std::string_view text) const {
  int lines = 0;
  for (const auto &entry :
       std::filesystem::recursive_directory_iterator(path)) {
    if (!entry.is_regular_file() ||
        entry.path().string().find(name, path.size()) == std::string::npos)
      continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);)
      lines += line.find(text) != std::string::npos;
  }
  return lines;
}

int runTool(std::vector<std::string> command) {
  std::vector<char *> words;
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  int status = -1;
  if (!posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ))
    waitpid(child, &status, 0);
  return status;
}

int64_t residentBytes() {
  int64_t mappedPages = 0;
  int64_t residentPages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mappedPages >> residentPages))
    throw std::runtime_error("cannot read /proc/self/statm");
  return residentPages * sysconf(_SC_PAGESIZE);
}

Footprint measureFootprint() {
  Footprint footprint;
  footprint.numThreads =
      std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line); ++footprint.numMappings) {
    uint64_t start = 0, end = 0;
    char dash = 0;
    std::string permissions, offset, device, inode, name;
    std::istringstream(line) >> std::hex >> start >> dash >> end >>
        permissions >> offset >> device >> inode >> name;
    if (permissions.find('x') != std::string::npos && name.empty())
      footprint.codeBytes += static_cast<int64_t>(end - start);
  }
  struct mallinfo2 heap = mallinfo2();
  footprint.heapBytes = static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  return footprint;
}

} // namespace latten::test
