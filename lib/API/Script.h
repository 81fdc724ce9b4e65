//===- Script.h - What a compiled function did ------------------*- C++ -*-===//
//
// A script lists the calls that a function made to the few routines that all of
// the API is built on. Making those calls again on other tensors is therefore
// as right as calling the function, whatever their aliasing and history.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_API_SCRIPT_H
#define LATTEN_LIB_API_SCRIPT_H

#include "Relations.h"

#include "latten/API/Tensor.h"

#include <functional>

namespace latten {

/// The variables of one replay, by slot. Arguments have the first slots.
struct Frame {
  PooledVector<Tensor> tensors;
  PooledVector<Traced> values;
  PooledVector<Scalar> numbers;

  /// Set in a rehearsal, which leaves the random stream alone. It gets each
  /// node that a variable number fills, and that number's slot.
  std::vector<std::pair<Ref<Node>, int>> *variableNodes = nullptr;
};

enum class GradientState : uint8_t { None, Plain, WithHistory };
GradientState getGradientState(const Tensor &gradient);

class Script {
public:
  static constexpr int NoSlot = -1;

  /// A tensor that exists before the call: an argument, or a captured one.
  struct Outer {
    int slot;
    /// Undefined for an argument, whose position is its slot.
    Tensor captured;
    bool needsGradient;
    /// Set if the function looked at the gradient that it came with.
    std::optional<GradientState> gradient;
  };

  /// Computes the numbers of a call, and changes nothing else. Returns why the
  /// function would not do what it did when it was recorded, or null if it
  /// would.
  const char *prepare(llvm::ArrayRef<TensorImpl *> tensors,
                      std::span<const Number> givenNumbers, Frame &frame) const;
  /// The tensor that each of `getOuters` is in a call.
  PooledVector<TensorImpl *>
  findOuters(std::span<const Tensor> arguments) const;
  /// Makes the calls again, after `prepare`, and returns the results.
  std::vector<Tensor> replay(llvm::ArrayRef<TensorImpl *> tensors,
                             Frame &frame) const;
  /// Makes only the calls that use the random stream.
  void advanceStream(Frame &frame) const;

  llvm::ArrayRef<Outer> getOuters() const { return outers; }
  /// Whether it sweeps history, or reads or clears a gradient.
  bool usesGradients() const { return hasGradientSteps; }

private:
  friend class Recorder;
  struct Step {
    std::function<void(Frame &)> run;
    bool isGradEnabled;
    /// The tensors that no later step uses, and so are dead after this one.
    llvm::SmallVector<int, 2> lastUses;
  };
  struct Derivation {
    Number::Function function;
    int lhs, rhs, result;
  };

  std::vector<Outer> outers;
  /// Of the outers, if the function asked something that depends on them.
  std::optional<PooledVector<uint32_t>> relations;
  /// As they were when it was recorded.
  std::vector<Scalar> numbers;
  std::vector<Derivation> derivations;
  /// The numbers that must keep their value.
  std::vector<int> pinned;
  std::vector<Step> steps;
  std::vector<size_t> streamSteps;
  std::vector<int> results;
  int numTensors = 0, numValues = 0;
  bool hasGradientSteps = false;
};

} // namespace latten

#endif // LATTEN_LIB_API_SCRIPT_H
