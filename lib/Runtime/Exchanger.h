//===- Exchanger.h - The collectives of one run of a plan -------*- C++ -*-===//
//
// They run one at a time, in order, on the thread that runs the plan. MPI moves
// data only while it is called, so on a CPU it is called between kernels. A GPU
// works through its queue meanwhile, so there it is called only for a wait.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_RUNTIME_EXCHANGER_H
#define LATTEN_LIB_RUNTIME_EXCHANGER_H

#include "PinnedBlock.h"
#include "Transfer.h"

#include "latten/Runtime/Group.h"
#include "latten/Runtime/Plan.h"
#include "latten/Runtime/Profile.h"

namespace latten {

class Exchanger {
public:
  /// Takes all the memory that it needs. Throws if the plan is for another
  /// group.
  Exchanger(const Plan &plan,
            llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
            Plan::SpoilTest isSpoiled);
  ~Exchanger();

  /// Starts and waits for what is due before `launch`, or after the last. Only
  /// a GPU makes it throw.
  void reach(size_t launch);
  std::vector<Plan::Failure> finish();

private:
  std::byte *locate(Plan::Place place) const {
    return memoryOf(place).data + place.offset;
  }
  void start();
  /// Works on the oldest exchange, and says whether it is finished.
  bool advance(bool waits);
  Transfer::Operands prepareOperands();

  const Plan &plan;
  llvm::function_ref<const Memory &(Plan::Place)> memoryOf;
  Plan::SpoilTest isSpoiled;
  Group &group;
  std::unique_lock<std::mutex> lock;
  Memory scratch;
  /// On a GPU, for each exchange: its whole tensor, and then its reports.
  std::deque<PinnedBlock> staging;
  llvm::ArrayRef<Plan::Stop> stops;
  size_t numStarted = 0, numFinished = 0, numReportsRead = 0;
  std::optional<Transfer> transfer;
  std::optional<ProfileSpan> span;
  /// The bad indices and the failures that are known.
  Plan::Outcome soFar;
  int numExceptions = std::uncaught_exceptions();
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_EXCHANGER_H
