//===- Threads.cpp - How many threads to use ------------------------------===//

#include "latten/Runtime/Threads.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace latten;
namespace fs = std::filesystem;

std::optional<int> latten::readCgroupQuota(const std::string &root) {
  std::optional<int> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path"; version 2 names no controllers.
  std::string number, controllers, group;
  while (std::getline(memberships, number, ':') &&
         std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    bool isUnified = controllers.empty();
    if (!isUnified &&
        ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    fs::path mount = root + "/sys/fs/cgroup/" + controllers;
    for (fs::path path = fs::path(group).relative_path();;
         path = path.parent_path()) {
      int64_t quota = 0;
      int64_t period = 0;
      if (isUnified) {
        std::ifstream(mount / path / "cpu.max") >> quota >> period;
      } else {
        std::ifstream(mount / path / "cpu.cfs_quota_us") >> quota;
        std::ifstream(mount / path / "cpu.cfs_period_us") >> period;
      }
      if (quota > 0 && period > 0)
        tightest = static_cast<int>(std::min<int64_t>(
            tightest.value_or(MaxThreads), (quota - 1) / period + 1));
      if (path.empty())
        break;
    }
  }
  return tightest;
}

std::optional<int> latten::readNumThreadsVariable() {
  const char *set = std::getenv("LATTEN_NUM_THREADS");
  std::string_view digits = set && *set ? set : "0";
  const char *last = digits.data() + digits.size();
  int number = 0;
  auto [end, error] = std::from_chars(digits.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number)
                                             : std::nullopt;
}

int latten::countAvailableCPUs() {
  cpu_set_t mask;
  int allowed = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0
                    ? CPU_COUNT(&mask)
                    : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(allowed, 1, readCgroupQuota().value_or(MaxThreads));
}
