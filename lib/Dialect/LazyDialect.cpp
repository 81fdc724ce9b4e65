//===- LazyDialect.cpp - The dialect and its generated classes ------------===//

#include "Primitives.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace latten::lazy;

#include "latten/Dialect/LazyDialect.cpp.inc"
#include "latten/Dialect/LazyInterfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "latten/Dialect/LazyTypes.cpp.inc"

#define GET_OP_CLASSES
#include "latten/Dialect/LazyOps.cpp.inc"

void LazyDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "latten/Dialect/LazyOps.cpp.inc"
      >();
}

Operation *LazyDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  auto dense = dyn_cast<DenseElementsAttr>(value);
  return dense ? ConstantOp::create(builder, loc, type, dense) : nullptr;
}
