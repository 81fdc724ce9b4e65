//===- LoopPasses.h - Passes over a kernel's loops --------------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_LOOPPASSES_H
#define LATTEN_LIB_JIT_LOOPPASSES_H

namespace llvm {
class Function;
class LoopInfo;
} // namespace llvm

namespace latten {

/// Rewrites each address in a loop as a sum, whose terms are added from the
/// outermost loop inward and whose constant comes last. Common subexpression
/// elimination must follow.
void hoistAddresses(llvm::Function &function, const llvm::LoopInfo &loops);

/// Tells LLVM how often each loop with constant bounds runs. It takes any other
/// to run 32 times, so its register allocator would spill the sums of a long
/// loop for the sake of the constants of two short, nested ones.
void weighLoops(const llvm::LoopInfo &loops);

} // namespace latten

#endif // LATTEN_LIB_JIT_LOOPPASSES_H
