//===- Term.h - Formulas that either record or build IR ---------*- C++ -*-===//
//
// Logic that both the tracer and a pass need, such as a gradient rule, is
// written once over Terms. An Emitter turns it into trace nodes or into ops.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_OPS_TERM_H
#define LATTEN_OPS_TERM_H

#include "latten/Ops/Layout.h"
#include "latten/Support/Device.h"

namespace latten {

class Emitter;

/// A tensor that an emitter knows by number. It may be null.
struct Term {
  Emitter *emitter = nullptr;
  unsigned id = 0;

  explicit operator bool() const { return emitter; }
  TensorDesc desc() const;
  Shape shape() const { return desc().shape; }
  DType dtype() const { return desc().dtype; }
  /// A constant of this term's type.
  Term like(Scalar value) const;
};

class Emitter {
public:
  virtual ~Emitter();
  /// Emits a primitive with one result.
  virtual Term emit(OpKind kind, llvm::ArrayRef<Term> operands,
                    llvm::ArrayRef<int64_t> attributes) = 0;
  virtual TensorDesc describe(Term term) const = 0;

  Term constant(const TensorDesc &desc, Scalar value);
  /// The int64 position of each element of `shape` along `axis`.
  Term positions(const Shape &shape, int64_t axis);

  /// Where constants and positions are made.
  Device device;
};

namespace terms {

Term apply(OpKind kind, llvm::ArrayRef<Term> operands,
           llvm::ArrayRef<int64_t> attributes = {});

#define LATTEN_TERM_OPERATOR(symbol, Kind)                                     \
  inline Term operator symbol(Term lhs, Term rhs) {                            \
    return apply(OpKind::Kind, {lhs, rhs});                                    \
  }                                                                            \
  inline Term operator symbol(Term lhs, Scalar rhs) {                          \
    return lhs symbol lhs.like(rhs);                                           \
  }                                                                            \
  inline Term operator symbol(Scalar lhs, Term rhs) {                          \
    return rhs.like(lhs) symbol rhs;                                           \
  }
LATTEN_TERM_OPERATOR(+, Add)
LATTEN_TERM_OPERATOR(-, Sub)
LATTEN_TERM_OPERATOR(*, Mul)
LATTEN_TERM_OPERATOR(/, Div)
LATTEN_TERM_OPERATOR(&, And)
LATTEN_TERM_OPERATOR(|, Or)
LATTEN_TERM_OPERATOR(==, Eq)
LATTEN_TERM_OPERATOR(!=, Ne)
LATTEN_TERM_OPERATOR(<, Lt)
LATTEN_TERM_OPERATOR(<=, Le)
#undef LATTEN_TERM_OPERATOR

inline Term operator-(Term x) { return apply(OpKind::Neg, x); }
inline Term select(Term condition, Term onTrue, Term onFalse) {
  return apply(OpKind::Select, {condition, onTrue, onFalse});
}

// These emit nothing if they would change nothing.
Term convert(Term x, DType type);
Term reshape(Term x, const Shape &shape);
Term broadcast(Term x, const Shape &shape);
Term reduce(OpKind kind, Term x, llvm::ArrayRef<int64_t> axes);

/// Swaps the last two axes.
Term transpose(Term x);
/// `size` elements of `axis`, from `start`.
Term narrow(Term x, int64_t axis, int64_t start, int64_t size,
            int64_t step = 1);
/// Repeats `x`, which is a reduction over `axes`, to the shape it came from.
Term unreduce(Term x, const Shape &shape, llvm::ArrayRef<int64_t> axes);
Term window(Term x, const Layout &layout);
Term write(Term dest, Term value, const Layout &layout);

} // namespace terms
} // namespace latten

#endif // LATTEN_OPS_TERM_H
