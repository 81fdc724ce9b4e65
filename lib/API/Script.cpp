//===- Script.cpp - What a compiled function did --------------------------===//

#include "Script.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;

GradientState latten::getGradientState(const Tensor &gradient) {
  return !gradient.defined()                  ? GradientState::None
         : gradient.getImpl().needsGradient() ? GradientState::WithHistory
                                              : GradientState::Plain;
}

PooledVector<uint32_t>
latten::findFirstEquals(ArrayRef<const void *> pointers) {
  constexpr uint32_t empty = ~0U;
  PooledVector<uint32_t> table(llvm::NextPowerOf2(2 * pointers.size()), empty);
  PooledVector<uint32_t> firsts(pointers.size());
  for (auto [position, pointer] : llvm::enumerate(pointers)) {
    size_t hash =
        reinterpret_cast<uintptr_t>(pointer) * 0x9E3779B97F4A7C15U >> 32;
    uint32_t *found = nullptr;
    do
      found = &table[hash++ & (table.size() - 1)];
    while (*found != empty && pointers[*found] != pointer);
    if (*found == empty)
      *found = position;
    firsts[position] = *found;
  }
  return firsts;
}

static bool isSameNumber(Scalar lhs, Scalar rhs) {
  DType type = lhs.isFloat() ? DType::Float64 : DType::Int64;
  return lhs.toBits(type) == rhs.toBits(type) &&
         lhs.fits(type) == rhs.fits(type);
}

PooledVector<TensorImpl *>
Script::findOuters(std::span<const Tensor> arguments) const {
  PooledVector<TensorImpl *> tensors(outers.size());
  for (auto [tensor, outer] : llvm::zip_equal(tensors, outers))
    tensor =
        &(outer.captured.defined() ? outer.captured : arguments[outer.slot])
             .getImpl();
  return tensors;
}

bool Script::prepare(ArrayRef<TensorImpl *> tensors,
                     std::span<const Number> givenNumbers, Frame &frame) const {
  for (auto [tensor, outer] : llvm::zip_equal(tensors, outers))
    if (tensor->needsGradient() != outer.needsGradient ||
        (outer.gradient &&
         getGradientState(Tensor(tensor->getGradient())) != outer.gradient))
      return false;
  if (relations) {
    Relations present;
    for (TensorImpl *tensor : tensors)
      present.add(*tensor);
    if (present.getPattern() != relations)
      return false;
  }

  frame.numbers.assign(numbers.begin(), numbers.end());
  for (auto [slot, number] : llvm::enumerate(givenNumbers))
    frame.numbers[slot] = number.peek();
  for (auto [function, lhs, rhs, slot] : derivations) {
    std::optional<Scalar> result =
        function(frame.numbers[lhs], frame.numbers[rhs]);
    if (!result || result->defaultType() != numbers[slot].defaultType())
      return false;
    frame.numbers[slot] = *result;
  }
  return llvm::all_of(pinned, [&](int slot) {
    return isSameNumber(frame.numbers[slot], numbers[slot]);
  });
}

std::vector<Tensor> Script::replay(ArrayRef<TensorImpl *> tensors,
                                   Frame &frame) const {
  frame.tensors.resize(numTensors);
  frame.values.resize(numValues);
  for (auto [tensor, outer] : llvm::zip_equal(tensors, outers))
    frame.tensors[outer.slot] = Tensor(tensor);
  llvm::SaveAndRestore callersMode(gradEnabled());
  bool &mode = gradEnabled();
  for (const Step &step : steps) {
    mode = step.isGradEnabled;
    step.run(frame);
    for (int slot : step.lastUses)
      frame.tensors[slot] = Tensor();
  }
  std::vector<Tensor> returned;
  returned.reserve(results.size());
  for (int slot : results)
    returned.push_back(slot == NoSlot ? Tensor() : frame.tensors[slot]);
  frame.tensors.clear();
  frame.values.clear();
  return returned;
}

void Script::advanceStream(Frame &frame) const {
  for (size_t step : streamSteps)
    steps[step].run(frame);
}
