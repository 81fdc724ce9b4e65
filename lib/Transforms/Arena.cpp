//===- Arena.cpp - Packing temporaries into one block ---------------------===//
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

#include <vector>

using namespace latten;
using llvm::AddressRange;
using llvm::AddressRanges;

/// A cache line, so that no two threads' temporaries share one.
static constexpr uint64_t Alignment = 64;

namespace {

class Occupancy {
public:
  explicit Occupancy(unsigned numSteps)
      : leaves(llvm::PowerOf2Ceil(numSteps)), throughout(2 * leaves),
        sometime(2 * leaves) {}

  /// Takes the lowest `bytes` that are free during the life of `temporary`.
  uint64_t place(const Temporary &temporary, uint64_t bytes) {
    llvm::SmallVector<size_t> inside;
    llvm::SmallVector<size_t> around;
    cover(1, 0, leaves - 1, temporary, inside, around);
    llvm::SmallVector<AddressRange> taken;
    for (size_t node : inside)
      llvm::append_range(taken, sometime[node]);
    for (size_t node : around)
      llvm::append_range(taken, throughout[node]);
    llvm::sort(taken);
    uint64_t offset = 0;
    for (AddressRange range : taken)
      if (range.start() < offset + bytes)
        offset = std::max(offset, range.end());

    AddressRange range(offset, offset + bytes);
    for (size_t node : inside)
      throughout[node].insert(range);
    for (size_t node : llvm::concat<size_t>(inside, around))
      sometime[node].insert(range);
    return offset;
  }

private:
  /// Finds the nodes that make up the life of `temporary`, and their ancestors.
  static void cover(size_t node, size_t first, size_t last,
                    const Temporary &temporary,
                    llvm::SmallVectorImpl<size_t> &inside,
                    llvm::SmallVectorImpl<size_t> &around) {
    if (last < temporary.first || first > temporary.last)
      return;
    if (temporary.first <= first && last <= temporary.last)
      return inside.push_back(node);
    around.push_back(node);
    size_t middle = (first + last) / 2;
    cover(2 * node, first, middle, temporary, inside, around);
    cover(2 * node + 1, middle + 1, last, temporary, inside, around);
  }

  size_t leaves;
  /// Per node: what is taken at all of its steps, and at any of them.
  std::vector<AddressRanges> throughout, sometime;
};

} // namespace

void latten::packArena(llvm::MutableArrayRef<Temporary> temporaries) {
  unsigned lastStep = 0;
  for (const Temporary &temporary : temporaries)
    lastStep = std::max(lastStep, temporary.last);
  llvm::SmallVector<Temporary *> bySize(llvm::make_pointer_range(temporaries));
  llvm::sort(bySize, [](const Temporary *lhs, const Temporary *rhs) {
    return std::pair(rhs->bytes, lhs) < std::pair(lhs->bytes, rhs);
  });
  Occupancy occupancy(lastStep + 1);
  for (Temporary *temporary : bySize)
    temporary->offset = static_cast<int64_t>(occupancy.place(
        *temporary, llvm::alignTo(temporary->bytes, Alignment)));
}
