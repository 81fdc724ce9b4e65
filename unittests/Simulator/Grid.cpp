//===- Grid.cpp - Running the threads of a kernel -------------------------===//
//
// Blocks run one after another, and a warp runs as far as it can before the
// next one starts. A kernel's launches go through blocks and threads backwards
// and forwards in turn, so that a result that depends on their order changes.
//
//===----------------------------------------------------------------------===//

#include "Fault.h"
#include "Fiber.h"
#include "Warp.h"

#include "llvm/Support/SaveAndRestore.h"

#include <deque>
#include <optional>

using namespace latten;
using namespace latten::sim;

namespace {

/// Where a thread has stopped.
struct Stop {
  static constexpr uint32_t End = UINT32_MAX;

  Collective kind = Collective::Barrier;
  uint32_t site = End;
  uint32_t numResults = 0;
  Exchange *exchange = nullptr;
};

class Grid {
public:
  Grid(Kernel &kernel, unsigned blocks, unsigned threads, Address argument)
      : kernel(kernel), blocks(blocks), threads(threads), argument(argument),
        isBackwards(kernel.launches++ % 2 == 0), shared(kernel.shared),
        stops(threads) {}

  void run();
  /// The part of the work that a fiber does.
  void runThreads();
  void stopAt(Stop stop);
  /// Leaves the kernel's code, which no exception can pass through.
  void abandon();

  Kernel &kernel;
  unsigned blocks, threads;
  Address argument;
  bool isBackwards;
  SharedMemory shared;
  unsigned block = 0, thread = 0;
  std::optional<Fault> fault;

private:
  unsigned inOrder(unsigned step, unsigned count) const {
    return isBackwards ? count - 1 - step : step;
  }
  Fiber &fiber();
  void resume();
  void requireSameStop(unsigned first, unsigned count);
  void runWarp(unsigned warp);
  void runBlock();

  std::vector<Stop> stops;
};

/// The driver's lock allows one launch at a time.
Grid *grid = nullptr;
auto &fibers = *new std::deque<Fiber>;

} // namespace

Fiber &Grid::fiber() { return fibers[kernel.synchronizes ? thread : 0]; }

void Grid::resume() {
  fiber().resume();
  if (fault)
    throw *fault;
}

void Grid::stopAt(Stop stop) {
  stops[thread] = stop;
  fiber().suspend();
}

void Grid::abandon() { fiber().suspend(); }

void Grid::runThreads() {
  if (kernel.synchronizes)
    return kernel.function(argument);
  for (unsigned step = 0; step < threads; ++step) {
    thread = inOrder(step, threads);
    kernel.function(argument);
  }
}

void Grid::requireSameStop(unsigned first, unsigned count) {
  auto describe = [](const Stop &stop) {
    if (stop.site == Stop::End)
      return toText("has returned");
    return toText("waits at ",
                  stop.kind == Collective::Barrier ? "barrier "
                                                   : "warp instruction ",
                  stop.site);
  };
  for (thread = first; thread < first + count; ++thread)
    if (stops[thread].site != stops[first].site)
      reject(Status::IllegalInstruction, "divergence: it ",
             describe(stops[thread]), ", but thread ", first, ' ',
             describe(stops[first]));
  thread = first;
}

/// Takes a warp to the next barrier, or to the end.
void Grid::runWarp(unsigned warp) {
  unsigned first = warp * WarpSize, count = std::min(WarpSize, threads - first);
  while (true) {
    for (unsigned step = 0; step < count; ++step) {
      thread = first + inOrder(step, count);
      resume();
    }
    requireSameStop(first, count);
    const Stop &stop = stops[first];
    if (stop.kind == Collective::Barrier)
      return;
    if (count != WarpSize)
      reject(Status::IllegalInstruction, "divergence: the warp is not whole");
    Lanes lanes;
    for (unsigned lane = 0; lane < WarpSize; ++lane)
      lanes[lane] = stops[first + lane].exchange;
    executeInWarp(stop.kind, stop.numResults, lanes, warp, shared);
  }
}

void Grid::runBlock() {
  shared.startBlock();
  if (!kernel.synchronizes)
    return resume();
  unsigned warps = (threads + WarpSize - 1) / WarpSize;
  do {
    for (unsigned step = 0; step < warps; ++step)
      runWarp(inOrder(step, warps));
    requireSameStop(0, threads);
    shared.passBarrier();
  } while (stops[0].site != Stop::End);
}

void Grid::run() {
  while (fibers.size() < (kernel.synchronizes ? threads : 1))
    fibers.emplace_back([] {
      while (true) {
        grid->runThreads();
        grid->stopAt({});
      }
    });
  try {
    for (unsigned step = 0; step < blocks; ++step) {
      block = inOrder(step, blocks);
      runBlock();
    }
  } catch (const Fault &caught) {
    for (Fiber &each : fibers)
      each.rewind();
    reject(caught.status, kernel.name, ", block ", block, " of ", blocks,
           ", thread ", thread, " of ", threads, ": ", caught.message);
  }
}

void sim::runGrid(Kernel &kernel, unsigned blocks, unsigned threads,
                  Address argument) {
  Grid launch(kernel, blocks, threads, argument);
  llvm::SaveAndRestore current(grid, &launch);
  launch.run();
}

//===----------------------------------------------------------------------===//
// Hooks
//===----------------------------------------------------------------------===//

uint32_t hooks::read(Register name) {
  const uint32_t values[] = {grid->thread, grid->block, grid->threads,
                             grid->blocks, grid->thread % WarpSize};
  return values[static_cast<unsigned>(name)];
}

std::byte *hooks::access(Address address, uint32_t bytes, uint32_t alignment,
                         uint32_t elementBytes, Effect effect) {
  // What the lanes that a mask turns off read and write.
  alignas(16) static std::byte nowhere[16];
  if (bytes == 0)
    return nowhere;
  try {
    if ((address & (alignment - 1)) != 0)
      reject(Status::MisalignedAddress, "misaligned: an access aligned to ",
             alignment, " bytes is ", address % alignment, " off");
    if (address / SharedTag == 1)
      return grid->shared.access(grid->thread, address, bytes, elementBytes,
                                 effect);
    return getBytes(address, bytes);
  } catch (Fault &fault) {
    fault.message += effect == Effect::Read ? " (a load)" : " (a store)";
    grid->fault = std::move(fault);
  }
  grid->abandon();
  return nullptr;
}

void hooks::wait(Collective kind, uint32_t site, uint32_t numResults,
                 Exchange *exchange) {
  grid->stopAt({kind, site, numResults, exchange});
}

void hooks::trap() {
  grid->fault = {Status::LaunchFailed, "it trapped"};
  grid->abandon();
}
