//===- Sweep.cpp - The reverse sweep --------------------------------------===//

#include "latten/Ops/Gradients.h"
#include "latten/Support/Pool.h"

#include <map>

using namespace latten;
using namespace latten::terms;
using llvm::ArrayRef;
using llvm::SmallVector;

namespace {

/// The gradient of one value, while its users are still adding to it. Slices
/// add only to their part, so reading a tensor row by row has a linear
/// gradient.
class Accumulator {
public:
  void add(Term gradient) { whole = whole ? whole + gradient : gradient; }
  /// Adds the gradient of `slice`, which is a slice or a piece of a split.
  void addPart(const TapeStep &slice, Term gradient);
  Term finish(const TensorDesc &desc);

private:
  struct Part {
    Layout layout;
    Term gradient;
  };
  Term joinParts(const TensorDesc &desc) const;

  Term whole;
  PooledVector<Part> parts;
  /// The gradient of a slice without elements, if there is one.
  Term ofEmptyPart;
};

} // namespace

void Accumulator::addPart(const TapeStep &slice, Term gradient) {
  Layout base = Layout::dense(slice.operands[0].desc.shape);
  if (slice.desc.numElements() == 0)
    ofEmptyPart = gradient;
  else
    parts.push_back(
        {*base.apply(slice.kind, slice.attributes, slice.resultIndex),
         gradient});
}

/// A concatenation of the parts, if they are disjoint ranges of one axis.
Term Accumulator::joinParts(const TensorDesc &desc) const {
  const Shape &sample = parts.front().layout.shape;
  int64_t axis = llvm::mismatch(sample, desc.shape).first - sample.begin();
  if (axis == desc.rank())
    return {};
  Dims strides = rowMajorStrides(desc.shape);
  std::map<int64_t, Term, std::less<>,
           PoolAllocator<std::pair<const int64_t, Term>>>
      byStart;
  for (const auto &[layout, gradient] : parts) {
    Shape expected = desc.shape;
    expected[axis] = layout.shape[axis];
    if (layout.shape != expected || layout.strides != strides)
      return {};
    Term &known = byStart[layout.offset / strides[axis]];
    if (known && known.shape() != expected)
      return {};
    known = known ? known + gradient : gradient;
  }

  PooledVector<Term> pieces;
  int64_t end = 0;
  auto fillUpTo = [&](int64_t start) {
    TensorDesc gap = desc;
    gap.shape[axis] = start - end;
    if (start > end)
      pieces.push_back(parts.front().gradient.emitter->constant(gap, 0));
  };
  for (auto [start, gradient] : byStart) {
    if (start < end)
      return {};
    fillUpTo(start);
    pieces.push_back(gradient);
    end = start + gradient.shape()[axis];
  }
  fillUpTo(desc.shape[axis]);
  return apply(OpKind::Concat, pieces, PackedAttrs(axis));
}

Term Accumulator::finish(const TensorDesc &desc) {
  // The sweep must go on, or a rank whose shard is empty would leave out
  // collectives that the others record.
  if (ofEmptyPart && !whole && parts.empty())
    return ofEmptyPart.emitter->constant(desc, 0);
  if (Term joined = parts.empty() ? Term() : joinParts(desc)) {
    add(joined);
    parts.clear();
  }
  for (const auto &[layout, gradient] : parts)
    whole = whole
                ? write(whole, window(whole, layout) + gradient, layout)
                : write(gradient.emitter->constant(desc, 0), gradient, layout);
  return whole;
}

/// Cuts the edges of `tape` that lead to none of `wanted`.
static void prune(llvm::MutableArrayRef<TapeStep> tape, ArrayRef<int> wanted) {
  PooledVector<uint8_t> isRelevant(tape.size());
  for (int step : wanted)
    if (step != TapeStep::NoStep)
      isRelevant[step] = true;
  for (auto [number, step] : llvm::enumerate(tape)) {
    for (TapeStep::Operand &operand : step.operands) {
      if (operand.step != TapeStep::NoStep && isRelevant[operand.step])
        isRelevant[number] = true;
      else
        operand.step = TapeStep::NoStep;
    }
  }
}

SmallVector<Term, 64> latten::sweep(Emitter &emitter,
                                    llvm::MutableArrayRef<TapeStep> tape,
                                    ArrayRef<int> wanted) {
  prune(tape, wanted);
  PooledVector<Accumulator> accumulators(tape.size());
  PooledVector<Term> gradients(tape.size());

  for (size_t number = tape.size(); number-- > 0;) {
    const TapeStep &step = tape[number];
    emitter.device = step.device;
    if (&step == &tape.back())
      accumulators.back().add(emitter.constant(step.desc, 1));
    Term gradient = gradients[number] = accumulators[number].finish(step.desc);
    if (!gradient || !step.isCrossed())
      continue;
    if (step.kind == OpKind::Slice || step.kind == OpKind::SplitByRef) {
      accumulators[step.operands[0].step].addPart(step, gradient);
      continue;
    }
    SmallVector<Term> shares = step.custom ? step.custom(step, gradient)
                                           : applyGradientRule(step, gradient);
    for (auto [operand, share] : llvm::zip_equal(step.operands, shares))
      if (share && operand.step != TapeStep::NoStep)
        accumulators[operand.step].add(share);
  }

  SmallVector<Term, 64> results;
  for (int step : wanted)
    results.push_back(step == TapeStep::NoStep ? Term() : gradients[step]);
  return results;
}
