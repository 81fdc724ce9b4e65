//===- Arena.cpp - Where temporaries lie ----------------------------------===//
//
// Largest first, each at the lowest offset that is free for its whole life. A
// segment tree over the steps keeps the taken ranges merged, so that finding
// them stays quick when thousands of temporaries are in use at once.
//
//===----------------------------------------------------------------------===//

#include "Arena.h"

#include "llvm/ADT/AddressRanges.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>
#include <vector>

using namespace latten;
using llvm::AddressRange;
using llvm::AddressRanges;

/// A cache line, so that no two threads' temporaries share one.
static constexpr uint64_t Alignment = 64;
/// Each result that takes guests slows every search, and the largest matter
/// most.
static constexpr size_t MaxHosts = 64;

namespace {

class Occupancy {
public:
  explicit Occupancy(unsigned numSteps)
      : leaves(llvm::PowerOf2Ceil(numSteps)), throughout(2 * leaves),
        sometime(2 * leaves) {}

  /// The lowest `bytes` that are free during `life`.
  uint64_t findRoom(const Allocation &life, uint64_t bytes) const {
    llvm::SmallVector<AddressRange> taken;
    cover(1, 0, leaves - 1, life, [&](size_t node, bool isInside) {
      llvm::append_range(taken, isInside ? sometime[node] : throughout[node]);
    });
    llvm::sort(taken);
    uint64_t address = 0;
    for (AddressRange range : taken)
      if (range.start() < address + bytes)
        address = std::max(address, range.end());
    return address;
  }

  void take(const Allocation &life, AddressRange range) {
    cover(1, 0, leaves - 1, life, [&](size_t node, bool isInside) {
      sometime[node].insert(range);
      if (isInside)
        throughout[node].insert(range);
    });
  }

private:
  /// Visits the nodes that make up `life`, and their ancestors.
  static void cover(size_t node, size_t first, size_t last,
                    const Allocation &life,
                    llvm::function_ref<void(size_t, bool isInside)> visit) {
    if (last < life.first || first > life.last)
      return;
    bool isInside = life.first <= first && last <= life.last;
    visit(node, isInside);
    if (isInside)
      return;
    size_t middle = (first + last) / 2;
    cover(2 * node, first, middle, life, visit);
    cover(2 * node + 1, middle + 1, last, life, visit);
  }

  size_t leaves;
  /// Per node: what is taken at all of its steps, and at any of them.
  std::vector<AddressRanges> throughout, sometime;
};

} // namespace

static int64_t findMostLive(llvm::ArrayRef<Allocation> allocations,
                            unsigned numSteps) {
  std::vector<int64_t> changes(numSteps + 1);
  for (const Allocation &allocation : allocations) {
    changes[allocation.first] += allocation.bytes;
    changes[allocation.last + 1] -= allocation.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return *llvm::max_element(changes);
}

MemoryTotals
latten::placeTemporaries(llvm::MutableArrayRef<Allocation> allocations) {
  unsigned numSteps = 1;
  for (const Allocation &allocation : allocations)
    numSteps = std::max(numSteps, allocation.last + 1);
  llvm::SmallVector<Allocation *> bySize(llvm::make_pointer_range(allocations));
  llvm::sort(bySize, [](const Allocation *lhs, const Allocation *rhs) {
    // Of equal ones the latest go first, since the fewest hosts are open to
    // them.
    return std::pair(lhs->bytes, lhs) > std::pair(rhs->bytes, rhs);
  });

  // The hosts and then the arena share one range of addresses, with a wall
  // after each host so that nothing lies across two.
  Occupancy occupancy(numSteps);
  MemoryTotals totals{0, findMostLive(allocations, numSteps)};
  llvm::SmallVector<std::pair<uint64_t, Allocation *>> hosts;
  uint64_t arenaStart = 0;
  for (Allocation *result : bySize) {
    totals.planned += result->isResult ? result->bytes : 0;
    uint64_t room = llvm::alignDown(result->bytes, Alignment);
    if (!result->isResult || result->first == 0 || room == 0 ||
        hosts.size() == MaxHosts)
      continue;
    hosts.emplace_back(arenaStart, result);
    occupancy.take(*result, {arenaStart, arenaStart + room});
    arenaStart += room + Alignment;
    occupancy.take({0, 0, numSteps - 1}, {arenaStart - Alignment, arenaStart});
  }
  hosts.emplace_back(arenaStart, nullptr);

  int64_t arenaBytes = 0;
  for (Allocation *temporary : bySize) {
    if (temporary->isResult)
      continue;
    uint64_t bytes = llvm::alignTo(temporary->bytes, Alignment);
    uint64_t address = occupancy.findRoom(*temporary, bytes);
    occupancy.take(*temporary, {address, address + bytes});
    auto [start, host] = llvm::partition_point(
        hosts, [&](const auto &each) { return each.first <= address; })[-1];
    temporary->offset = static_cast<int64_t>(address - start);
    if (host)
      temporary->host = host - allocations.data();
    else
      arenaBytes = std::max(arenaBytes, temporary->offset + temporary->bytes);
  }
  totals.planned += arenaBytes;
  return totals;
}
