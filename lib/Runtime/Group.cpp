//===- Group.cpp - The processes of a job ---------------------------------===//

#include "latten/Runtime/Group.h"
#include "Driver.h"
#include "Transfer.h"

#include "latten/Runtime/Fork.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/Format.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <unistd.h>

using namespace latten;

static constexpr char LibraryName[] = "liblatten_mpi.so";

/// Open MPI's launcher sets the first, and Slurm's one of the others.
static bool isLaunched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMIX_RANK") ||
         std::getenv("PMI_RANK");
}

/// The library lies beside liblatten.so.
static Transport *startTransport(void (*leave)()) {
  Dl_info self = {};
  dladdr(LibraryName, &self);
  SharedLibrary library(
      std::filesystem::path(self.dli_fname ? self.dli_fname : "")
          .replace_filename(LibraryName));
  decltype(&lattenStartMPI1) start = nullptr;
  library.bind(start, "lattenStartMPI1");
  if (!start)
    fail("this process is a rank of an MPI job, but Latten cannot load its "
         "support for MPI (",
         library.getProblem(), "); install Open MPI, and build Latten with it");
  try {
    return start(leave);
  } catch (const std::runtime_error &error) {
    fail<Error::Kind::Internal>("cannot start MPI: ", error.what());
  }
}

int latten::countShareOfCPUs(llvm::ArrayRef<cpu_set_t> masks, size_t own) {
  // The excess keeps three thirds from adding up to less than 1.
  double share = 1e-6;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    auto allows = [&](const cpu_set_t &mask) { return CPU_ISSET(cpu, &mask); };
    if (allows(masks[own]))
      share += 1.0 / static_cast<double>(llvm::count_if(masks, allows));
  }
  return std::max(1, static_cast<int>(share));
}

static int findShareOfCPUs(Transport &transport) {
  if (transport.numLocalRanks == 1)
    return 0;
  cpu_set_t own = {};
  sched_getaffinity(getpid(), sizeof(own), &own);
  std::vector<cpu_set_t> masks(transport.numLocalRanks);
  transport.gatherLocally(&own, masks.data(), sizeof(own));
  int share = countShareOfCPUs(masks, transport.localRank);
  if (std::optional<int> quota = readCgroupQuota())
    share = std::clamp(*quota / transport.numLocalRanks, 1, share);
  return share;
}

Group::Group() {
  if (!isLaunched())
    return;
  transport = startTransport(leave);
  shareOfCPUs = findShareOfCPUs(*transport);
  on_exit(leaveAtExit, nullptr);
  setForkHandlers(ForkStage::Group, {.inChild = leaveInChild});
}

Group &Group::get() {
  static auto *group = new Group;
  return *group;
}

int Group::getRank() const { return transport ? transport->rank : 0; }
int Group::size() const { return transport ? transport->numRanks : 1; }
int Group::getLocalRank() const { return transport ? transport->localRank : 0; }

/// Answers each collective that the others still start, until they leave too.
/// They get an error, where they would otherwise wait forever.
void Group::leave() {
  Group &group = get();
  if (bool (*settle)() = group.exitHook.exchange(nullptr))
    settle();
  std::lock_guard lock(group.mutex);
  try {
    while (group.problem.empty() && !Transfer::announceExit(*group.transport)) {
    }
  } catch (const std::runtime_error &) {
    // MPI has failed, and so no rank can be told.
  }
  group.problem = "MPI has been finalized";
}

/// A fork cannot wait for the lock, which a thread in `leave` keeps until all
/// ranks exit. So the child starts afresh with what it guards.
void Group::leaveInChild() {
  Group &group = get();
  new (&group.mutex) std::mutex;
  new (&group.problem)
      std::string("this process is the child of a fork, and so is no rank");
  group.exitHook = nullptr;
}

/// A rank that fails does not finalize MPI, so the launcher ends the job.
void Group::leaveAtExit(int status, void *) {
  Group &group = get();
  if (status != 0)
    return;
  if (bool (*settle)() = group.exitHook.exchange(nullptr); settle && !settle())
    return;
  // Another thread may be waiting in a collective that will never be answered.
  std::unique_lock lock(group.mutex, std::try_to_lock);
  if (!lock || !group.problem.empty())
    return;
  lock.unlock();
  group.transport->finalize();
}
