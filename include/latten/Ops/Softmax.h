//===- Softmax.h - The weights of `lazy.attend` -----------------*- C++ -*-===//

#ifndef LATTEN_OPS_SOFTMAX_H
#define LATTEN_OPS_SOFTMAX_H

#include "latten/Ops/Term.h"

namespace latten::terms {

/// The reduction `kind` of each row of `x`, repeated along the row.
inline Term acrossRows(OpKind kind, Term x) {
  int64_t last = x.desc().rank() - 1;
  return unreduce(reduce(kind, x, last), x.shape(), last);
}

inline Term softmax(Term x) {
  Term weights = apply(OpKind::Exp, x - acrossRows(OpKind::Max, x));
  return weights / acrossRows(OpKind::Sum, weights);
}

} // namespace latten::terms

#endif // LATTEN_OPS_SOFTMAX_H
