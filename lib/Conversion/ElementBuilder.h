//===- ElementBuilder.h - Shorthand for arithmetic on one type --*- C++ -*-===//

#ifndef LATTEN_LIB_CONVERSION_ELEMENTBUILDER_H
#define LATTEN_LIB_CONVERSION_ELEMENTBUILDER_H

#include "latten/Conversion/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace latten {

/// Builds ops on registers of one element type and lane count.
class ElementBuilder {
public:
  /// Takes the lane count from `sample`.
  ElementBuilder(mlir::ImplicitLocOpBuilder &builder, DType type,
                 mlir::Value sample)
      : builder(builder), type(type) {
    if (auto vector = mlir::dyn_cast<mlir::VectorType>(sample.getType()))
      lanes = vector.getNumElements();
  }

  ElementBuilder as(DType other) const {
    ElementBuilder result = *this;
    result.type = other;
    return result;
  }
  DType getDType() const { return type; }
  mlir::Type getType() const {
    return getRegisterType(builder.getContext(), type, lanes);
  }

  mlir::Value constant(Scalar value) {
    return emitConstant(builder, type, value.toBits(type), lanes);
  }

  template <typename Op, typename... Operands>
  mlir::Value op(Operands... operands) {
    return Op::create(builder, operands...);
  }
  mlir::Value opNamed(llvm::StringRef name, mlir::ValueRange operands) {
    return builder
        .OpBuilder::create(builder.getLoc(), builder.getStringAttr(name),
                           operands, getType())
        ->getResult(0);
  }

  /// Applies the `arith` conversion `Op` to give this type.
  template <typename Op>
  mlir::Value convert(mlir::Value value) {
    return Op::create(builder, getType(), value);
  }
  /// Reads the bits of `value` as this type.
  mlir::Value bitcast(mlir::Value value) {
    return value.getType() == getType()
               ? value
               : convert<mlir::arith::BitcastOp>(value);
  }
  /// Casts `value`, which has this type.
  mlir::Value cast(mlir::Value value, DType to) {
    return emitCast(builder, value, type, to);
  }

  mlir::Value select(mlir::Value condition, mlir::Value a, mlir::Value b) {
    return op<mlir::arith::SelectOp>(condition, a, b);
  }
  mlir::Value compare(mlir::arith::CmpFPredicate predicate, mlir::Value a,
                      mlir::Value b) {
    return op<mlir::arith::CmpFOp>(predicate, a, b);
  }
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value a,
                      mlir::Value b) {
    return op<mlir::arith::CmpIOp>(predicate, a, b);
  }
  mlir::Value isNaN(mlir::Value a) {
    return compare(mlir::arith::CmpFPredicate::UNO, a, a);
  }
  mlir::Value isNegative(mlir::Value a) {
    return isFloat(type)
               ? compare(mlir::arith::CmpFPredicate::OLT, a, constant(0))
               : compare(mlir::arith::CmpIPredicate::slt, a, constant(0));
  }

private:
  mlir::ImplicitLocOpBuilder &builder;
  DType type;
  int64_t lanes = 0;
};

} // namespace latten

#endif // LATTEN_LIB_CONVERSION_ELEMENTBUILDER_H
