//===- Register.cpp - A functor that another file uses before main --------===//

#include "latten/Latten.h"

using namespace latten;

LATTEN_REGISTER_FUNCTOR("test.distance", BinaryFunction, [] {
  auto subtract = resolveFunctor<BinaryFunction>("subtract");
  auto abs = resolveFunctor<UnaryFunction>("abs");
  return [=](const Operand &lhs, const Operand &rhs) {
    return abs(subtract(lhs, rhs));
  };
});
