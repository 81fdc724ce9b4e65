//===- SizeHistory.h - Which sizes of a program vary ------------*- C++ -*-===//
//
// A program is planned for its exact sizes, so every choice of the passes holds
// for them. Its kernels are then compared with those of the first program that
// had the same ops. The numbers that differ become parameters of the code.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_JIT_SIZEHISTORY_H
#define LATTEN_JIT_SIZEHISTORY_H

#include "latten/Trace/Program.h"

#include <unordered_map>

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
  /// Whether being hot would change a kernel of the last program.
  bool canSpecialize() const { return hasGain; }

private:
  struct Kernel {
    llvm::SmallVector<int64_t, 0> firstNumbers;
    /// -1 for a number that has never changed. Those that have always been
    /// equal share a slot, and so a register.
    llvm::SmallVector<int, 0> slots;
  };
  /// Kernels with one structure, in the order of a program.
  struct Family {
    llvm::SmallVector<Kernel, 1> kernels;
    size_t numVisited = 0;
  };

  std::unordered_map<size_t, Family> families;
  /// Of each reduction and product of the first program.
  std::vector<int64_t> firstLengths;
  bool isHot = false;
  bool hasGain = false;
};

} // namespace latten

#endif // LATTEN_JIT_SIZEHISTORY_H
