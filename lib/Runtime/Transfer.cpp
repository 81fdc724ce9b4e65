//===- Transfer.cpp - One collective on host memory -----------------------===//

#include "Transfer.h"
#include "Combine.h"

#include "latten/Runtime/Counters.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <chrono>
#include <cstring>
#include <thread>

using namespace latten;
using namespace std::chrono_literals;
using Kind = Collective::Kind;

/// MPI counts in an `int`, so a call reaches only within one such window.
static constexpr int64_t WindowBytes = 1 << 30;
/// About the most that a rank receives before it combines it.
static constexpr int64_t MaxScratchBytes = 64 << 20;
/// What a message shows of each rank's description.
static constexpr int DescriptionBytes = 256;
static constexpr int64_t CacheLine = 64;

static bool reduces(const Collective &collective) {
  return collective.kind == Kind::AllReduce ||
         collective.kind == Kind::ReduceScatter;
}

/// The most of one rank's part that a round moves. All ranks find the same.
static int64_t countStripeBytes(const Collective &collective) {
  if (!reduces(collective))
    return WindowBytes;
  std::vector<int64_t> bounds = collective.getBounds();
  int64_t largest = 1;
  for (int64_t rank = 0; rank < collective.numRanks; ++rank)
    largest = std::max(largest, bounds[rank + 1] - bounds[rank]);
  return static_cast<int64_t>(llvm::alignTo(
      std::min(largest, MaxScratchBytes / collective.numRanks), CacheLine));
}

int64_t Transfer::countScratchBytes(const Collective &collective) {
  return reduces(collective)
             ? (collective.numRanks - 1) * countStripeBytes(collective)
             : 0;
}

Transfer::Transfer(Transport &transport, const Collective &collective,
                   const Operands &operands)
    : Transfer(transport, collective.describe(), &collective, operands) {}

Transfer::Transfer(Transport &transport, std::string text,
                   const Collective *collective, const Operands &operands)
    : transport(transport), description(std::move(text)),
      collective(collective), operands(operands) {
  auto hash = static_cast<int64_t>(std::hash<std::string>()(description));
  header = {hash, ~hash, operands.isSpoiled ? transport.rank : -1,
            collective && operands.input ==
                              operands.output + collective->getOperandOffset()};
  transport.startMaximum(&header.hash, sizeof(header) / sizeof(int64_t));
  steps.emplace_back([this] { readHeader(); });
}

bool Transfer::announceExit(Transport &transport) {
  Transfer transfer(transport, "exit", nullptr, {});
  transfer.finish();
  return transfer.failure.empty();
}

bool Transfer::advance() {
  while (transport.isDone()) {
    if (steps.empty())
      return true;
    std::function<void()> step = std::move(steps.front());
    steps.pop_front();
    step();
  }
  return false;
}

void Transfer::finish() {
  // A rank that is far behind may need this core. Data that is on its way
  // moves only while MPI is called.
  auto sleepFrom = std::chrono::steady_clock::now() + 2ms;
  while (!advance()) {
    if (haveAllArrived || std::chrono::steady_clock::now() < sleepFrom)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(50us);
  }
}

void Transfer::readHeader() {
  haveAllArrived = true;
  if (header.hash != ~header.invertedHash)
    return explainDisagreement();
  if (header.spoiledRank >= 0)
    failure = toText(description, ": an error on rank ", header.spoiledRank,
                     " has spoiled its operand");
  else if (collective)
    addRounds();
}

void Transfer::explainDisagreement() {
  descriptions.resize(size_t(transport.numRanks) * DescriptionBytes);
  for (int rank = 0; rank < transport.numRanks; ++rank) {
    received.offsets.push_back(rank * DescriptionBytes);
    received.sizes.push_back(DescriptionBytes);
  }
  description.copy(&descriptions[received.offsets[transport.rank]],
                   DescriptionBytes - 1);
  transport.startAllGather(
      nullptr, reinterpret_cast<std::byte *>(descriptions.data()), received);
  steps.emplace_back([this] {
    auto textOf = [&](int rank) {
      return std::string_view(&descriptions[received.offsets[rank]]);
    };
    int other = 0;
    while (other < transport.numRanks &&
           textOf(other) == textOf(transport.rank))
      ++other;
    failure = toText(description, " on rank ", transport.rank);
    if (other == transport.numRanks)
      failure += ": the ranks disagree on the sections";
    else if (textOf(other) == "exit")
      failure += toText(": rank ", other, " has exited without it");
    else
      failure +=
          toText(": the ranks disagree: rank ", other, " has ", textOf(other));
  });
}

void Transfer::addRounds() {
  // MPI gathers in place on all ranks or on none, and always broadcasts so.
  bool needsPlace = collective->kind == Kind::AllGather
                        ? header.isInPlace
                        : collective->onlySends();
  if (std::byte *place = operands.output + collective->getOperandOffset();
      needsPlace && place != operands.input) {
    std::memcpy(place, operands.input, collective->getOperandBytes());
    counters.bytes_copied += collective->getOperandBytes();
  }

  std::vector<int64_t> bounds = collective->getBounds();
  int64_t stripe = countStripeBytes(*collective);
  for (int64_t start = 0; start < bounds.back(); start += WindowBytes) {
    int64_t size = std::min(WindowBytes, bounds.back() - start);
    if (collective->kind == Kind::Broadcast) {
      steps.emplace_back([=, this] {
        transport.startBroadcast(operands.output + start,
                                 static_cast<int>(size),
                                 static_cast<int>(collective->root));
      });
      continue;
    }
    for (int64_t skipped = 0;; skipped += stripe) {
      Transport::Ranges ranges;
      for (int rank = 0; rank < transport.numRanks; ++rank) {
        int64_t end = std::clamp<int64_t>(bounds[rank + 1] - start, 0, size);
        int64_t begin =
            std::min(std::max<int64_t>(bounds[rank] - start, 0) + skipped, end);
        ranges.offsets.push_back(static_cast<int>(begin));
        ranges.sizes.push_back(static_cast<int>(std::min(end - begin, stripe)));
      }
      if (*std::ranges::max_element(ranges.sizes) == 0)
        break;
      addRound(start, std::move(ranges));
    }
  }
}

/// `ranges` count from the byte `start` of the whole.
void Transfer::addRound(int64_t start, Transport::Ranges ranges) {
  int own = transport.rank;
  int size = ranges.sizes[own];
  auto locate = [&](auto *tensor, int64_t offsetInWhole) {
    return size ? tensor + (start + ranges.offsets[own] - offsetInWhole)
                : tensor;
  };
  const std::byte *input =
      locate(operands.input, collective->getOperandOffset());
  std::byte *output = locate(operands.output, collective->getResultOffset());

  if (reduces(*collective)) {
    steps.emplace_back([=, this] {
      sent = received = ranges;
      for (int rank = 0; rank < transport.numRanks; ++rank) {
        received.offsets[rank] = (rank - (rank > own)) * size;
        received.sizes[rank] = size;
      }
      sent.sizes[own] = received.sizes[own] = 0;
      transport.startAllToAll(operands.input + start, sent, operands.scratch,
                              received);
    });
    steps.emplace_back([=, this] {
      llvm::SmallVector<const std::byte *> parts;
      for (int offset : received.offsets)
        parts.push_back(operands.scratch + offset);
      parts[own] = input;
      DType type = collective->whole.dtype;
      combine(collective->op, type, parts, output, size / sizeOf(type));
    });
  }
  if (collective->kind != Kind::ReduceScatter)
    steps.emplace_back([=, this] {
      received = ranges;
      bool isInPlace = reduces(*collective) || header.isInPlace;
      transport.startAllGather(isInPlace ? nullptr : input,
                               operands.output + start, received);
    });
}
