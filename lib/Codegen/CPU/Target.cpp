//===- Target.cpp - The CPU that code is generated for --------------------===//

#include "latten/Codegen/CPU/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace latten;
using namespace llvm;

namespace {
struct Family {
  StringRef name;
  Triple::ArchType arch;
  StringRef cpu;
  /// The features that tell this family from the next.
  StringRef required;
  int64_t vectorBytes, numVectorRegisters;
};
} // namespace

/// From the widest to the narrowest.
static constexpr Family Families[] = {
    {"avx512", Triple::x86_64, "x86-64-v4", "avx512bw avx512dq avx512vl", 64,
     32},
    {"avx2", Triple::x86_64, "x86-64-v3", "avx2 fma f16c bmi2", 32, 16},
    {"sse4.2", Triple::x86_64, "x86-64-v2", "sse4.2", 16, 16},
    {"neon", Triple::aarch64, "generic", "", 16, 32}};

/// Tests set `variable`, so that small tensors get the schedules of large ones.
static int64_t getCacheSize(const char *variable, int name, int64_t ifUnknown) {
  if (uint16_t kilobytes = 0;
      to_integer(sys::Process::GetEnv(variable).value_or(""), kilobytes, 10) &&
      kilobytes >= 4)
    return int64_t(kilobytes) << 10;
  int64_t bytes = sysconf(name);
  return bytes > 0 ? bytes : ifUnknown;
}

Expected<CPUTarget> CPUTarget::lookup(StringRef name) {
  // Under a hypervisor, each `cpuid` takes microseconds.
  static const StringMap<bool> hostFeatures = sys::getHostCPUFeatures();
  static const std::string hostCPU = sys::getHostCPUName().str();
  static const int64_t level1 =
      getCacheSize("LATTEN_LEVEL1_KB", _SC_LEVEL1_DCACHE_SIZE, 32 << 10);
  static const int64_t level2 =
      getCacheSize("LATTEN_LEVEL2_KB", _SC_LEVEL2_CACHE_SIZE, 512 << 10);

  Triple triple(sys::getProcessTriple());
  auto runsOnHost = [&](const Family &family) {
    return family.arch == triple.getArch() &&
           all_of(split(family.required, ' '), [](StringRef feature) {
             return feature.empty() || hostFeatures.lookup(feature);
           });
  };
  bool isNative = name == "native";
  const Family *family = find_if(Families, [&](const Family &candidate) {
    return isNative ? runsOnHost(candidate) : candidate.name == name;
  });
  if (family == std::end(Families))
    return createStringError(
        isNative ? "this CPU has neither SSE4.2 nor NEON"
                 : "unknown CPU '" + name +
                       "': expected native, avx512, avx2, sse4.2 or neon");

  static const std::string featureList = [] {
    SmallVector<std::string> features;
    for (const auto &feature : hostFeatures)
      features.push_back((feature.second ? "+" : "-") + feature.first().str());
    sort(features);
    return join(features, ",");
  }();
  bool runs = runsOnHost(*family);
  triple.setArch(family->arch);
  return CPUTarget{triple.str(),
                   isNative ? hostCPU : family->cpu.str(),
                   isNative ? featureList : "",
                   family->vectorBytes,
                   family->numVectorRegisters,
                   triple.isX86() ? "xmm" : "q",
                   /*hasMaskRegisters=*/family->name == "avx512",
                   runs,
                   level1,
                   level2};
}
