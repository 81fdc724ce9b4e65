//===- Script.cpp - What a compiled function did --------------------------===//

#include "Script.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;

GradientState latten::getGradientState(const Tensor &gradient) {
  return !gradient.defined()                  ? GradientState::None
         : gradient.getImpl().needsGradient() ? GradientState::WithHistory
                                              : GradientState::Plain;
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

const char *Script::prepare(ArrayRef<TensorImpl *> tensors,
                            std::span<const Number> givenNumbers,
                            Frame &frame) const {
  for (auto [tensor, outer] : llvm::zip_equal(tensors, outers)) {
    if (tensor->needsGradient() != outer.needsGradient)
      return "whether a captured tensor needs a gradient has changed";
    if (outer.gradient &&
        getGradientState(Tensor(tensor->getGradient())) != outer.gradient)
      return "whether a tensor has a grad has changed";
  }
  if (relations && Relations(tensors).getPattern() != relations)
    return "which tensors alias or are leaves has changed";

  frame.numbers.assign(numbers.begin(), numbers.end());
  for (auto [slot, number] : llvm::enumerate(givenNumbers))
    frame.numbers[slot] = number.peek();
  for (auto [function, lhs, rhs, slot] : derivations) {
    std::optional<Scalar> result =
        function(frame.numbers[lhs], frame.numbers[rhs]);
    if (!result || result->defaultType() != numbers[slot].defaultType())
      return "arithmetic on a number fails, or gives another type";
    frame.numbers[slot] = *result;
  }
  for (int slot : pinned)
    if (!isSameNumber(frame.numbers[slot], numbers[slot]))
      return "a number that it reads or branches on has changed";
  return nullptr;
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
