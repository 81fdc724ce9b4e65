//===- Distributed.cpp - Collectives among MPI ranks ----------------------===//

#include "Recording.h"

#include "latten/Runtime/Group.h"
#include "latten/Trace/OwedCollectives.h"
#include "latten/Trace/Program.h"

#include <cstdlib>
#include <iostream>
#include <unistd.h>

using namespace latten;

static constinit std::atomic<bool> hasPeers = false;

/// Runs the collectives that this rank still owes. Nobody is left to catch an
/// error, so it is printed.
static bool settleAtExit() {
  static constinit bool isWell = true;
  try {
    if (isWell)
      materialize(std::span<const Tensor>());
  } catch (const Error &error) {
    std::cerr << toText("latten: at exit: ", error.what(), '\n');
    isWell = false;
  }
  return isWell;
}

/// A rank that fails must not wait for the others, whom the launcher will end.
static void settleUnlessFailing(int status, void *) {
  if (status == 0 && OwedCollectives::count() > 0)
    settleAtExit();
}

/// `exit` destroys its thread's objects first. A handler that is added then is
/// the first to run, while the program's static objects still exist. This also
/// runs at load, since the main thread may leave all collectives to others.
[[gnu::constructor]] static void watchForExit() {
  struct Watch {
    ~Watch() {
      if (hasPeers && gettid() == getpid())
        on_exit(settleUnlessFailing, nullptr);
    }
  };
  static thread_local Watch watch;
}

static Group &startGroup() {
  Group &group = Group::get();
  hasPeers = group.size() > 1;
  if (hasPeers)
    group.setExitHook(settleAtExit);
  Options options = getOptions();
  if (options.numThreads == 0 && group.getShareOfCPUs() != 0) {
    options.numThreads = group.getShareOfCPUs();
    setOptions(options);
  }
  return group;
}

static Group &joinGroup() {
  static constinit std::atomic<Group *> joined = nullptr;
  if (!joined) [[unlikely]] {
    // A fork must not catch another thread within this static's guard.
    RunScope forksWait;
    static Group &group = startGroup();
    joined = &group;
  }
  watchForExit();
  return *joined;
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
