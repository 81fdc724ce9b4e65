//===- IREmitter.h - Terms as ops of the dialect ----------------*- C++ -*-===//

#ifndef LATTEN_LIB_TRANSFORMS_IREMITTER_H
#define LATTEN_LIB_TRANSFORMS_IREMITTER_H

#include "latten/Dialect/LazyOps.h"
#include "latten/Ops/Term.h"

namespace latten {

/// Builds ops in front of an existing one, with its location.
class IREmitter : public Emitter {
public:
  explicit IREmitter(mlir::Operation *before)
      : builder(before->getLoc(), before) {}

  Term wrap(mlir::Value value) {
    values.push_back(value);
    return {this, static_cast<unsigned>(values.size() - 1)};
  }
  mlir::Value unwrap(Term term) const { return values[term.id]; }
  mlir::ImplicitLocOpBuilder &getBuilder() { return builder; }

  Term emit(OpKind kind, llvm::ArrayRef<Term> operands,
            llvm::ArrayRef<int64_t> attributes) override {
    llvm::SmallVector<mlir::Value, 3> inputs;
    for (Term operand : operands)
      inputs.push_back(unwrap(operand));
    return wrap(lazy::createPrimitive(builder, builder.getLoc(), kind, inputs,
                                      attributes)
                    ->getResult(0));
  }
  TensorDesc describe(Term term) const override {
    return lazy::getDesc(unwrap(term));
  }

private:
  mlir::ImplicitLocOpBuilder builder;
  llvm::SmallVector<mlir::Value> values;
};

} // namespace latten

#endif // LATTEN_LIB_TRANSFORMS_IREMITTER_H
