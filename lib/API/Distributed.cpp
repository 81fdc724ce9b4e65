//===- Distributed.cpp - Collectives among MPI ranks ----------------------===//

#include "Recording.h"

#include "latten/Runtime/Group.h"
#include "latten/Trace/OwedCollectives.h"

#include <iostream>
#include <thread>
#include <unistd.h>

using namespace latten;

/// Runs the collectives that this rank still owes. Nobody is left to catch an
/// error, so it is printed.
static bool settleAtExit() {
  static constinit bool isWell = true;
  try {
    if (isWell)
      materialize(std::span<const Tensor>());
  } catch (const Error &error) {
    std::cerr << format("latten: at exit: ", error.what(), '\n');
    isWell = false;
  }
  return isWell;
}

static Group &joinGroup() {
  static Group &group = []() -> Group & {
    Group &joined = Group::get();
    if (joined.size() > 1)
      joined.setExitHook(settleAtExit);
    Options options = getOptions();
    if (options.numThreads == 0 && joined.getShareOfCPUs() != 0) {
      options.numThreads = joined.getShareOfCPUs();
      setOptions(options);
    }
    return joined;
  }();
  // Settling may compile. Only the main thread's objects are destroyed before
  // all static ones, but MLIR's among them may be gone, so it takes a new
  // thread.
  struct Settler {
    ~Settler() {
      if (group.size() > 1 && gettid() == getpid() &&
          OwedCollectives::count() > 0)
        std::thread(settleAtExit).join();
    }
  };
  static thread_local Settler settler;
  return group;
}

void distributed::init() { joinGroup(); }
int distributed::rank() { return joinGroup().getRank(); }
int distributed::worldSize() { return joinGroup().size(); }
int distributed::localRank() { return joinGroup().getLocalRank(); }

std::vector<int64_t> distributed::evenSections(int64_t size) {
  if (size < 0)
    fail("evenSections: the size ", size, " is negative");
  return divideEvenly(size, worldSize());
}

static int64_t countRows(const Call &call, const Tensor &x) {
  return x.shape()[call.axis(0, x.rank())];
}

Tensor distributed::shardOf(const Tensor &x) {
  return splitByRef(x,
                    evenSections(countRows(Call("shardOf", {x}), x)))[rank()];
}

static void checkSections(const Call &call,
                          const std::vector<int64_t> &sections) {
  if (std::ssize(sections) != distributed::worldSize())
    call.reject("there are ", sections.size(), " sections for ",
                distributed::worldSize(), " ranks");
}

Tensor distributed::allReduce(const Tensor &x, ReduceOp op) {
  return record(OpKind::AllReduce, x, PackedAttrs(op, worldSize()));
}

Tensor distributed::reduceScatter(const Tensor &x, ReduceOp op,
                                  const std::vector<int64_t> &sections) {
  Call call("reduce_scatter", {x});
  std::vector<int64_t> sizes =
      sections.empty() ? evenSections(countRows(call, x)) : sections;
  checkSections(call, sizes);
  return record(OpKind::ReduceScatter, x, PackedAttrs(op, sizes, rank()));
}

Tensor distributed::allGather(const Tensor &x,
                              const std::vector<int64_t> &sections) {
  Tensor rows = x.rank() == 0 ? flatten(x) : x;
  std::vector<int64_t> sizes =
      sections.empty() ? std::vector(worldSize(), rows.size(0)) : sections;
  checkSections(Call("all_gather", {x}), sizes);
  return record(OpKind::AllGather, rows, PackedAttrs(sizes, rank()));
}

Tensor distributed::broadcast(const Tensor &x, int root) {
  return record(OpKind::CollectiveBroadcast, x,
                PackedAttrs(root, rank(), worldSize()));
}
