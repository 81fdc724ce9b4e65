//===- ExpandMath.cpp - Hands each math op to its formula -----------------===//

#include "latten/Conversion/Math.h"

#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace latten {
namespace {

using formula::Emitter;
using formula::Real;

using Expansion = Real (*)(Emitter &, Operation *);

template <auto Formula>
Real apply(Emitter &emitter, Operation *op) {
  Real first{{&emitter, op->getOperand(0)}};
  if constexpr (std::is_invocable_v<decltype(Formula), Real>)
    return Formula(first);
  else
    return Formula(first, {{&emitter, op->getOperand(1)}});
}

using ExpansionMap = llvm::DenseMap<TypeID, Expansion>;

template <typename OpTy, auto Formula>
ExpansionMap::value_type row() {
  return {TypeID::get<OpTy>(), apply<Formula>};
}

Expansion findExpansion(Operation *op) {
  static const ExpansionMap expansions{
      row<math::ExpOp, formula::exp>(),
      row<math::ExpM1Op, formula::expm1>(),
      row<math::SinhOp, formula::sinh>(),
      row<math::CoshOp, formula::cosh>(),
      row<math::TanhOp, formula::tanh>(),
      row<math::ErfOp, formula::erf>(),
      row<math::LogOp, formula::log>(),
      row<math::Log2Op, formula::log2>(),
      row<math::Log10Op, formula::log10>(),
      row<math::Log1pOp, formula::log1p>(),
      row<math::AsinhOp, formula::asinh>(),
      row<math::AcoshOp, formula::acosh>(),
      row<math::AtanhOp, formula::atanh>(),
      row<math::SinOp, formula::sin>(),
      row<math::CosOp, formula::cos>(),
      row<math::TanOp, formula::tan>(),
      row<math::AsinOp, formula::asin>(),
      row<math::AcosOp, formula::acos>(),
      row<math::AtanOp, formula::atan>(),
      row<math::Atan2Op, formula::atan2>(),
      row<math::PowFOp, formula::pow>(),
      row<math::RsqrtOp, formula::rsqrt>(),
      row<arith::RemFOp, formula::fmod>(),
  };
  return expansions.lookup(op->getName().getTypeID());
}

bool isSupported(Type type) {
  auto vectorType = dyn_cast<VectorType>(type);
  if (vectorType && vectorType.getRank() == 1 && !vectorType.isScalable())
    type = vectorType.getElementType();
  return type.isF32() || type.isF64();
}

void expandFunction(func::FuncOp function) {
  Emitter emitter(function.getLoc(), function.front());
  function.walk([&](Operation *op) {
    Expansion expand = findExpansion(op);
    if (!expand || !isSupported(op->getResult(0).getType()))
      return;
    emitter.setLoc(op->getLoc());
    emitter.setInsertionPoint(op);
    op->getResult(0).replaceAllUsesWith(expand(emitter, op).value);
    op->erase();
  });
}

} // namespace

void expandMath(ModuleOp module) {
  // New functions go to the start of the module, which the walk has passed.
  module.walk<WalkOrder::PreOrder>([](func::FuncOp function) {
    if (!function.isExternal())
      expandFunction(function);
    return WalkResult::skip();
  });
}

} // namespace latten
