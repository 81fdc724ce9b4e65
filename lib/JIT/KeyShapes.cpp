//===- KeyShapes.cpp - The types of the values of a key -------------------===//

#include "KeyShapes.h"
#include "latten/Ops/InferContext.h"

using namespace latten;
using llvm::SmallVector;

static TensorDesc inferDesc(const ProgramKey::Value &value,
                            llvm::ArrayRef<TensorDesc> descs) {
  const OpInfo &info = getOpInfo(value.kind);
  if (info.opClass == OpClass::Pointwise || info.opClass == OpClass::Update)
    return {value.dtype, descs[value.operands[0]].shape};
  // A key leaves out its offset, so the shape rule cannot run.
  if (value.kind == OpKind::DynamicWindow)
    return {value.dtype, Attributes(info, value.attributes).getDims("shape")};
  SmallVector<const TensorDesc *, 3> operands;
  for (int64_t operand : value.operands)
    operands.push_back(&descs[operand]);
  InferContext ctx(info, operands, value.attributes);
  [[maybe_unused]] bool isValid = ctx.run();
  assert(isValid && "the tracer has checked every op");
  return ctx.result(value.resultIndex);
}

SmallVector<TensorDesc, 0>
latten::inferDescs(const ProgramKey::Contents &program) {
  SmallVector<TensorDesc, 0> descs;
  descs.reserve(program.values.size());
  for (const ProgramKey::Value &value : program.values)
    descs.push_back(descs.size() < program.numInputs
                        ? TensorDesc{value.dtype, value.attributes}
                        : inferDesc(value, descs));
  return descs;
}
