//===- Exchanger.cpp - The collectives of one run of a plan ---------------===//

#include "Exchanger.h"

#include "latten/Support/Format.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace latten;

static constexpr int64_t ReportBytes = sizeof(int64_t);

/// Where the report `number` lies in the staging block of `exchange`.
static int64_t getReportOffset(const Plan::Exchange &exchange, size_t number) {
  return exchange.collective.whole.numBytes() +
         static_cast<int64_t>(number) * ReportBytes;
}

Exchanger::Exchanger(const Plan &plan,
                     llvm::function_ref<const Memory &(Plan::Place)> memoryOf,
                     Plan::SpoilTest isSpoiled)
    : plan(plan), memoryOf(memoryOf), isSpoiled(isSpoiled), group(Group::get()),
      lock(group.mutex), stops(plan.stops) {
  int64_t scratchBytes = 0;
  for (const Plan::Exchange &exchange : plan.exchanges) {
    const Collective &collective = exchange.collective;
    if (!group.transport || collective.numRanks != group.size() ||
        collective.rank.value_or(group.getRank()) != group.getRank())
      fail(collective.describe(), " is for a group of ", collective.numRanks,
           ", but this process is rank ", group.getRank(), " of ",
           group.size());
    scratchBytes =
        std::max(scratchBytes, Transfer::countScratchBytes(collective));
    if (plan.device.isCUDA())
      staging.emplace_back(GPU::get(plan.device),
                           getReportOffset(exchange, exchange.numReports));
  }
  scratch = Memory::allocate(scratchBytes);
}

Exchanger::~Exchanger() {
  // A retry would repeat collectives that the other ranks have done.
  if (numStarted > 0 && std::uncaught_exceptions() > numExceptions &&
      group.problem.empty())
    group.problem = "an earlier program failed among its collectives";
}

void Exchanger::start() {
  size_t number = numStarted++;
  if (staging.empty())
    return;
  const Plan::Exchange &exchange = plan.exchanges[number];
  const Collective &collective = exchange.collective;
  PinnedBlock &block = staging[number];
  bool isSent =
      collective.kind != Collective::Kind::Broadcast || collective.onlySends();
  if (isSent && memoryOf(exchange.input).buffer)
    block.download(collective.getOperandOffset(), locate(exchange.input),
                   collective.getOperandBytes());
  for (size_t report = number ? plan.exchanges[number - 1].numReports : 0;
       report < exchange.numReports; ++report)
    block.download(getReportOffset(exchange, report),
                   locate(plan.reports[report].place), ReportBytes);
  block.mark();
}

Transfer::Operands Exchanger::prepareOperands() {
  const Plan::Exchange &exchange = plan.exchanges[numFinished];
  const Collective &collective = exchange.collective;
  Transfer::Operands operands{locate(exchange.input), locate(exchange.output),
                              scratch.data};
  std::byte *pinned = nullptr;
  if (!staging.empty()) {
    staging[numFinished].wait();
    pinned = staging[numFinished].data();
    std::byte *input = pinned + collective.getOperandOffset();
    // A number is still on the host.
    if (!memoryOf(exchange.input).buffer)
      std::memcpy(input, operands.input, collective.getOperandBytes());
    operands.input = input;
    operands.output = pinned + collective.getResultOffset();
  }
  for (; numReportsRead < exchange.numReports; ++numReportsRead) {
    auto [place, check] = plan.reports[numReportsRead];
    int64_t index = 0;
    std::memcpy(&index,
                pinned ? pinned + getReportOffset(exchange, numReportsRead)
                       : locate(place),
                ReportBytes);
    if (index != Plan::NoBadIndex)
      soFar.badIndices.push_back({check, index});
  }
  operands.isSpoiled = isSpoiled && isSpoiled(numFinished, soFar);
  return operands;
}

bool Exchanger::advance(bool waits) {
  const Plan::Exchange &exchange = plan.exchanges[numFinished];
  const Collective &collective = exchange.collective;
  Transfer::Operands operands = {};
  if (!transfer) {
    operands = prepareOperands();
    span.emplace("collective", collective.getName());
  }
  try {
    if (group.problem.empty()) {
      if (!transfer)
        transfer.emplace(*group.transport, collective, operands);
      if (waits)
        transfer->finish();
      else if (!transfer->advance())
        return false;
    }
  } catch (const std::runtime_error &error) {
    group.problem = error.what();
  }
  std::string failure = group.problem.empty() ? transfer->getFailure()
                                              : toText(collective.describe(),
                                                       ": ", group.problem);
  transfer.reset();
  span.reset();

  bool isInPlace = locate(exchange.input) == locate(exchange.output);
  if (!failure.empty())
    soFar.failures.push_back({numFinished, std::move(failure)});
  else if (!staging.empty() && !(collective.onlySends() && isInPlace))
    staging[numFinished].upload(locate(exchange.output),
                                collective.getResultOffset(),
                                collective.getResultBytes());
  ++numFinished;
  return true;
}

void Exchanger::reach(size_t launch) {
  while (!stops.empty() && stops.front().launch <= launch) {
    const Plan::Stop &stop = stops.consume_front();
    while (numStarted < stop.numStarted)
      start();
    while (numFinished < stop.numFinished)
      advance(/*waits=*/true);
  }
  while (staging.empty() && numFinished < numStarted &&
         advance(/*waits=*/false)) {
  }
}

std::vector<Plan::Failure> Exchanger::finish() {
  reach(plan.launches.size());
  while (numFinished < numStarted)
    advance(/*waits=*/true);
  return std::move(soFar.failures);
}
