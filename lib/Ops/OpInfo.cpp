//===- OpInfo.cpp - Facts about primitives --------------------------------===//

#include "latten/Ops/OpInfo.h"

#include "llvm/Support/ErrorHandling.h"

#include <limits>

using namespace latten;

bool latten::contains(TypeSet set, DType type) {
  switch (set) {
  case TypeSet::Any:
    return true;
  case TypeSet::Bool:
    return type == DType::Bool;
  case TypeSet::Number:
    return type != DType::Bool;
  case TypeSet::Float:
    return isFloat(type);
  case TypeSet::Integer:
    return isInteger(type);
  case TypeSet::Bits:
    return !isFloat(type);
  case TypeSet::Index:
    return type == DType::Int64;
  case TypeSet::Word:
    return type == DType::UInt64;
  }
  llvm_unreachable("unknown type set");
}

std::string_view latten::describe(TypeSet set) {
  constexpr std::string_view names[] = {
      "any type",         "bool",  "numbers", "floats", "integers",
      "integers or bool", "int64", "uint64"};
  return names[static_cast<int>(set)];
}

OpKind latten::getCombiner(OpKind reduction) {
  switch (reduction) {
  case OpKind::Sum:
    return OpKind::Add;
  case OpKind::Prod:
    return OpKind::Mul;
  case OpKind::Max:
    return OpKind::Maximum;
  case OpKind::Min:
    return OpKind::Minimum;
  default:
    llvm_unreachable("not a reduction");
  }
}

uint64_t latten::getIdentity(OpKind combiner, DType type) {
  // Infinities saturate to the ends of an integer type.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (combiner) {
  case OpKind::Add:
    return Scalar(-0.0).toBits(type);
  case OpKind::Mul:
    return Scalar(1).toBits(type);
  case OpKind::Maximum:
    return type == DType::Bool ? 0 : Scalar(-infinity).toBits(type);
  case OpKind::Minimum:
    return Scalar(infinity).toBits(type);
  default:
    llvm_unreachable("not a combiner");
  }
}

bool latten::isShortReduction(const Shape &shape,
                              llvm::ArrayRef<int64_t> axes) {
  int64_t steps = 1;
  for (int64_t axis : axes) {
    if (shape[axis] != 1 && steps != 1)
      return false;
    steps *= shape[axis];
  }
  return steps <= MaxShortReduction;
}
