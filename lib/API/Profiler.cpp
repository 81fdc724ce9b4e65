//===- Profiler.cpp - Profiles in Chrome's trace format -------------------===//

#include "latten/API/Inspection.h"
#include "latten/Formats/File.h"
#include "latten/Runtime/Profile.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"

#include <cstdio>

using namespace latten;

static void printTrace(const Profile &profile, llvm::raw_ostream &stream) {
  llvm::json::OStream json(stream);
  // Exact digits, since rounding could make a kernel outlast its program.
  auto printMicroseconds = [&](const char *key, std::chrono::nanoseconds time) {
    json.attributeBegin(key);
    json.rawValue([&](llvm::raw_ostream &raw) {
      long long count = time.count();
      raw << llvm::format("%lld.%03lld", count / 1000, count % 1000);
    });
    json.attributeEnd();
  };
  int64_t process = llvm::sys::Process::getProcessId();
  auto printEvent = [&](const Profile::Event &event) {
    json.attribute("name", event.name);
    json.attribute("cat", event.category);
    json.attribute("ph", "X");
    printMicroseconds("ts", event.start - profile.start);
    printMicroseconds("dur", event.end - event.start);
    json.attribute("pid", process);
    json.attribute("tid", event.thread);
  };
  json.object([&] {
    json.attributeArray("traceEvents", [&] {
      for (const Profile::Event &event : profile.events)
        json.object([&] { printEvent(event); });
    });
    json.attributeObject("otherData", [&] {
      json.attribute("droppedEvents", profile.numDropped);
    });
  });
}

ProfilerScope::ProfilerScope(const std::filesystem::path &given) {
  // The working folder may change meanwhile.
  std::error_code problem;
  path = std::filesystem::absolute(given, problem);
  if (problem)
    throw FileError(given, problem);
  // A wrong path is better found before a long run than after it.
  replaceFile(path, [](llvm::raw_ostream &) {});
  profile = std::make_unique<Profile>();
}

void ProfilerScope::finish() {
  std::unique_ptr<Profile> finished = std::move(profile);
  if (!finished)
    return;
  finished->stop();
  replaceFile(
      path, [&](llvm::raw_ostream &stream) { printTrace(*finished, stream); });
}

ProfilerScope::~ProfilerScope() {
  try {
    finish();
  } catch (const std::exception &error) {
    std::fprintf(stderr, "latten: cannot write the trace: %s\n", error.what());
  }
}
