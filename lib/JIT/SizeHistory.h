//===- SizeHistory.h - Which sizes of a program vary ------------*- C++ -*-===//
//
// A program is planned for its exact sizes, so every choice of the passes holds
// for them. Its kernels are then compared with those of the first program of
// its family. The numbers that differ become parameters of the code.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_JIT_SIZEHISTORY_H
#define LATTEN_JIT_SIZEHISTORY_H

#include "latten/Trace/Program.h"

#include <unordered_map>
#include <unordered_set>

namespace latten {

class LoopGraph;

/// Of programs that differ only in their sizes. It decides what is compiled,
/// never what is computed, so two hashes may be equal by chance.
class SizeHistory {
public:
  /// A hot program gets code for its own sizes, where that gives the same bits.
  /// Returns its short reductions and products that have had other lengths.
  llvm::SmallVector<size_t> startProgram(const ProgramKey::Contents &program,
                                         bool isNextHot);
  /// Called for each kernel of the program, in order.
  void visit(LoopGraph &graph);
  /// Rough instructions of the last program's kernels that being hot would
  /// change.
  double getWorkToSpecialize() const { return workToSpecialize; }
  /// Whether the last program has made the history longer.
  bool hasNewKernels() const { return isExtended; }

private:
  struct Kernel {
    llvm::SmallVector<int64_t, 0> firstNumbers;
    /// -1 for a number that has never changed. Those that have always been
    /// equal share a slot, and so a register.
    llvm::SmallVector<int, 0> slots;
    /// It has looped over one of the `growingLengths`.
    bool grows = false;
  };
  /// Kernels with one structure, in the order of a program.
  struct Group {
    llvm::SmallVector<Kernel, 1> kernels;
    /// Hashes of the numbers of those that the first program with any had.
    std::unordered_set<size_t> firstHashes;
    bool isFirstProgram = true;
    size_t numVisited = 0;
  };

  Kernel &findKernel(Group &group, llvm::ArrayRef<int64_t> numbers);
  void anticipateGrowth(Kernel &kernel, const LoopGraph &graph,
                        llvm::ArrayRef<int64_t> numbers) const;

  std::unordered_map<size_t, Group> groups;
  /// Of each reduction and product of the first program.
  std::vector<int64_t> firstLengths;
  /// Only the first growing lengths are looked for in kernels, since a later
  /// one may equal an unrelated size.
  bool hasGrown = false;

  // Of the last program.
  llvm::SmallVector<int64_t, 1> growingLengths;
  bool isHot = false, isExtended = false;
  double workToSpecialize = 0;
};

} // namespace latten

#endif // LATTEN_JIT_SIZEHISTORY_H
