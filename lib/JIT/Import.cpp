//===- Import.cpp - From a program's key to IR ----------------------------===//

#include "Import.h"

#include "latten/Dialect/LazyOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

DistinctResults::DistinctResults(ArrayRef<Node *> roots) {
  for (Node *root : roots)
    if (root->isStored() || !results.insert(root))
      results.insert(
          copies.emplace_back(Node::createOp(OpKind::Copy, root, {})).get());
}

/// The sum `op`, with the factors of its absorbed product as its own operands.
static Value importAbsorbing(ImplicitLocOpBuilder &builder,
                             const ProgramKey::Value &op,
                             ArrayRef<Value> operands) {
  auto product = operands[*op.absorbed].getDefiningOp<MulOp>();
  Value lhs = product.getLhs();
  Value rhs = product.getRhs();
  product.erase();
  if (op.kind == OpKind::Sum)
    return createPrimitive(builder, builder.getLoc(), op.kind, {lhs, rhs},
                           op.attributes)
        ->getResult(0);
  Value addend = operands[1 - *op.absorbed];
  if (op.kind == OpKind::Sub) {
    Value &subtracted = *op.absorbed == 0 ? addend : lhs;
    subtracted = NegOp::create(builder, subtracted);
  }
  return FmaOp::create(builder, lhs, rhs, addend);
}

OwningOpRef<ModuleOp> latten::importProgram(MLIRContext &context,
                                            const ProgramKey &key,
                                            ArrayRef<size_t> varying) {
  context.loadDialect<LazyDialect, func::FuncDialect>();
  ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder.getLoc());
  builder.setInsertionPointToEnd(module->getBody());
  auto function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  Block *body = builder.createBlock(&function.getBody());

  ProgramKey::Contents program = key.decode();
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> argumentAttrs;
  DictionaryAttr owned = builder.getDictionaryAttr(
      builder.getNamedAttr(OwnedAttrName, builder.getUnitAttr()));
  for (const ProgramKey::Value &input :
       ArrayRef(program.values).take_front(program.numInputs)) {
    Shape shape = input.attributes;
    Value value = body->addArgument(
        getTensorType(&context,
                      {input.dtype, input.isScalar ? Shape() : shape}),
        builder.getLoc());
    if (input.isScalar && !shape.empty())
      value = BroadcastOp::create(builder, value, shape);
    values.push_back(value);
    argumentAttrs.push_back(input.isOwned ? owned
                                          : builder.getDictionaryAttr({}));
  }

  // The tracer has a node for each use of a piece; they share one op.
  std::map<std::pair<int64_t, std::vector<int64_t>>, Operation *> splits;
  for (const ProgramKey::Value &op :
       ArrayRef(program.values).drop_front(program.numInputs)) {
    SmallVector<Value, 3> operands;
    for (int64_t operand : op.operands)
      operands.push_back(values[operand]);
    if (op.kind == OpKind::DynamicWindow || op.kind == OpKind::DynamicWrite) {
      operands.insert(
          operands.begin() + 1,
          body->addArgument(getTensorType(&context, {DType::Int64, {}}),
                            builder.getLoc()));
      argumentAttrs.push_back(builder.getDictionaryAttr({}));
    }
    if (op.absorbed) {
      values.push_back(importAbsorbing(builder, op, operands));
      continue;
    }
    Operation *single = nullptr;
    Operation *&created = op.kind == OpKind::SplitByRef
                              ? splits[{op.operands[0], op.attributes.vec()}]
                              : single;
    if (!created)
      created = createPrimitive(builder, builder.getLoc(), op.kind, operands,
                                op.attributes);
    values.push_back(created->getResult(op.resultIndex));
  }

  for (size_t number : varying)
    values[number].getDefiningOp()->setAttr(VaryingAttrName,
                                            builder.getUnitAttr());
  for (auto [id, value] : llvm::enumerate(program.values))
    if (value.isLive)
      LiveOp::create(builder, values[id], static_cast<int64_t>(id),
                     value.isReused);
  SmallVector<Value> results;
  for (int64_t result : program.results)
    results.push_back(values[result]);
  func::ReturnOp::create(builder, results);
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  return module;
}
