//===- ReadPlan.h - From a lazy.plan to what the runtime runs ---*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_READPLAN_H
#define LATTEN_LIB_JIT_READPLAN_H

#include "latten/Dialect/LazyOps.h"
#include "latten/Runtime/Plan.h"

namespace latten {

/// Its launches are those of `op`, in order, and have no functions yet.
Plan readPlan(lazy::PlanOp op);

} // namespace latten

#endif // LATTEN_LIB_JIT_READPLAN_H
