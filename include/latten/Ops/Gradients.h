//===- Gradients.h - Gradient rules and the reverse sweep -------*- C++ -*-===//
//
// `backward` and `--lazy-autodiff` each lay their graph out as a tape, and
// leave the rest to this.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_OPS_GRADIENTS_H
#define LATTEN_OPS_GRADIENTS_H

#include "latten/Ops/Term.h"

#include <functional>

namespace latten {

/// How one value was computed.
struct TapeStep {
  static constexpr int NoStep = -1;
  struct Operand {
    TensorDesc desc;
    /// Null unless `getSavedValues` asks for it.
    Term value;
    /// The earlier step that computed it, if it needs a gradient.
    int step = NoStep;
  };

  /// A step without operands is a leaf, whatever its kind.
  OpKind kind = OpKind::Constant;
  llvm::SmallVector<int64_t, 15> attributes;
  unsigned resultIndex = 0;
  llvm::SmallVector<Operand, 3> operands;
  TensorDesc desc;
  Device device;
  Term result;
  /// Takes the place of the rule: gives a gradient, or null, for each operand.
  std::function<llvm::SmallVector<Term>(const TapeStep &, Term)> custom;

  /// Whether a gradient goes on from here to an operand.
  bool isCrossed() const {
    return llvm::any_of(operands, [](const Operand &operand) {
      return operand.step != NoStep;
    });
  }
};

/// Whether a gradient passes from a float result of `kind` to its float
/// operands.
bool isDifferentiable(OpKind kind);

struct SavedValues {
  /// A bit for each of the first operands.
  unsigned operands = 0;
  bool result = false;
};

/// What the rule of `kind` reads, given a bit for each operand that needs a
/// gradient. History keeps nothing else alive.
SavedValues getSavedValues(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                           unsigned needsGradient);

/// What `gradient`, that of the step's result, gives to each operand that has a
/// step; null for the others.
llvm::SmallVector<Term> applyGradientRule(const TapeStep &step, Term gradient);

/// The gradient of the tape's last value with respect to the values of the
/// steps `wanted`, or null where it does not depend on one. Cuts the other
/// edges.
llvm::SmallVector<Term, 64> sweep(Emitter &emitter,
                                  llvm::MutableArrayRef<TapeStep> tape,
                                  llvm::ArrayRef<int> wanted);

} // namespace latten

#endif // LATTEN_OPS_GRADIENTS_H
