//===- Primitives.h - What the generated op classes call --------*- C++ -*-===//

#ifndef LATTEN_LIB_DIALECT_PRIMITIVES_H
#define LATTEN_LIB_DIALECT_PRIMITIVES_H

#include "latten/Dialect/LazyOps.h"

namespace latten::lazy {

/// Runs the shape rule of `kind`. The parser calls this before any verifier, so
/// it takes nothing about its arguments for granted.
mlir::LogicalResult inferPrimitive(OpKind kind, mlir::MLIRContext *context,
                                   std::optional<mlir::Location> location,
                                   mlir::ValueRange operands,
                                   const mlir::NamedAttrList &attributes,
                                   llvm::SmallVectorImpl<mlir::Type> &types);

/// An op's attributes, whether they arrive as properties or in a dictionary.
template <typename Op>
mlir::NamedAttrList collectAttributes(mlir::MLIRContext *context,
                                      mlir::DictionaryAttr attributes,
                                      mlir::OpaqueProperties properties) {
  mlir::NamedAttrList result;
  if constexpr (Op::hasProperties()) {
    if (properties)
      Op::populateInherentAttrs(
          context, *properties.as<typename Op::Properties *>(), result);
    if (attributes)
      result.append(attributes.getValue());
  }
  return result;
}

} // namespace latten::lazy

#endif // LATTEN_LIB_DIALECT_PRIMITIVES_H
