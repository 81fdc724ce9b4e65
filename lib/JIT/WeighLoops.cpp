//===- WeighLoops.cpp - Trip counts as branch weights ---------------------===//

#include "LoopPasses.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

static constexpr uint64_t UsualTrips = 32;
/// The frequencies of nested loops multiply, and LLVM has 64 bits for them.
static constexpr uint64_t MaxTrips = 1024;

/// For the form that `scf.for` takes: its header tests a counter and leaves.
static std::optional<uint64_t> estimateTrips(const Loop &loop) {
  BasicBlock *entrance = nullptr, *latch = nullptr, *body = nullptr;
  Value *tested = nullptr;
  uint64_t begin = 0, end = 0, step = 0;
  if (!loop.getIncomingAndBackEdge(entrance, latch) ||
      !match(loop.getHeader()->getTerminator(),
             m_Br(m_SpecificICmp(ICmpInst::ICMP_SLT, m_Value(tested),
                                 m_ConstantInt(end)),
                  m_BasicBlock(body), m_BasicBlock())) ||
      !loop.contains(body))
    return std::nullopt;
  auto *counter = dyn_cast<PHINode>(tested);
  if (!counter || counter->getParent() != loop.getHeader() ||
      !match(counter->getIncomingValueForBlock(latch),
             m_Add(m_Specific(counter), m_ConstantInt(step))) ||
      step == 0)
    return std::nullopt;
  // Counters are not negative, so the end alone gives a limit.
  bool isExact =
      match(counter->getIncomingValueForBlock(entrance), m_ConstantInt(begin));
  return std::clamp<uint64_t>(divideCeil(end - begin, step), 1,
                              isExact ? MaxTrips : UsualTrips);
}

void latten::weighLoops(const LoopInfo &loops) {
  for (Loop *loop : loops.getLoopsInPreorder()) {
    Instruction *branch = loop->getHeader()->getTerminator();
    if (std::optional<uint64_t> trips = estimateTrips(*loop))
      branch->setMetadata(
          LLVMContext::MD_prof,
          MDBuilder(branch->getContext()).createBranchWeights(*trips, 1));
  }
}
