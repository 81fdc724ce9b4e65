//===- LowerMasks.h - Masked accesses without mask registers ----*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_LOWERMASKS_H
#define LATTEN_LIB_JIT_LOWERMASKS_H

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace latten {

/// Replaces the masked loads and stores that a CPU does badly. The mask of a
/// store must be a prefix.
void lowerMasks(llvm::Function &function, const llvm::TargetMachine &machine);

} // namespace latten

#endif // LATTEN_LIB_JIT_LOWERMASKS_H
