//===- Outline.cpp - A planned program, for people to read ----------------===//

#include "latten/JIT/Outline.h"
#include "Import.h"
#include "LargeStack.h"

#include "latten/Conversion/KernelName.h"
#include "latten/Conversion/LoopGraph.h"
#include "latten/JIT/Compiler.h"
#include "latten/Pipelines/Stages.h"
#include "latten/Support/Format.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

/// Counts from the loops, so that a slice or a gather counts only its part.
static LogicalResult countBytes(KernelOp op, Outline::Kernel &kernel) {
  if (std::optional<Collective> collective = op.getCollective()) {
    kernel.bytesRead = collective->getOperandBytes();
    kernel.bytesWritten = collective->getResultBytes();
    return success();
  }
  if (op.isSort()) {
    kernel.bytesRead = kernel.bytesWritten =
        getDesc(op.getResult(0)).numBytes();
    return success();
  }
  std::optional<LoweredKernel> lowered = lowerKernel(op);
  if (!lowered)
    return failure();
  const LoopGraph &graph = lowered->graph;
  std::vector<double> loaded(lowered->arguments.size());
  std::vector<double> stored = loaded;
  for (const LoopNode &node : graph.getNodes())
    if (node.kind == LoopNode::Load)
      loaded[node.payload] += graph.count(node.axes);
  for (const LoopStore &store : graph.stores) {
    stored[store.argument] += graph.count(store.axes);
    if (store.mode == LoopStore::Add)
      loaded[store.argument] += graph.count(store.axes);
  }
  for (auto [argument, loads, stores] :
       llvm::zip(lowered->arguments, loaded, stored)) {
    TensorDesc desc = getDesc(op->getOperand(argument.operand));
    auto toBytes = [&](double count) {
      auto all = static_cast<double>(desc.numElements());
      return static_cast<int64_t>(std::min(count, all)) * sizeOf(desc.dtype);
    };
    kernel.bytesRead += toBytes(loads);
    kernel.bytesWritten += toBytes(stores);
  }
  return success();
}

namespace {

class OutlineBuilder {
public:
  LogicalResult build(func::FuncOp function);
  Outline outline;

private:
  Outline::Value &add(Value value, std::string_view op) {
    numbers[value] = outline.values.size();
    return outline.values.emplace_back(Outline::Value{op, getDesc(value)});
  }
  /// An empty tensor needs no kernel, so its memory is all there is of it.
  size_t numberOf(Value value) {
    if (!numbers.contains(value))
      add(value, "empty");
    return numbers.at(value);
  }
  void addPrimitive(PrimitiveOp op);
  LogicalResult addKernel(KernelOp op);

  DenseMap<Value, size_t> numbers;
};

} // namespace

void OutlineBuilder::addPrimitive(PrimitiveOp op) {
  SmallVector<size_t, 3> operands;
  for (Value operand : op->getOperands())
    operands.push_back(numberOf(operand));
  for (Value result : op->getResults())
    add(result, getOpInfo(op.getKind()).name).operands = operands;
}

LogicalResult OutlineBuilder::addKernel(KernelOp op) {
  Outline::Kernel &kernel = outline.kernels.emplace_back();
  kernel.name = getKernelName(op);
  for (auto [input, argument] :
       llvm::zip(op.getInputs(), op.getBody()->getArguments())) {
    kernel.inputs.push_back(numberOf(input));
    numbers[argument] = kernel.inputs.back();
  }
  kernel.firstValue = outline.values.size();
  for (PrimitiveOp primitive : op.getBody()->getOps<PrimitiveOp>())
    addPrimitive(primitive);
  for (auto [result, yielded, memory] :
       llvm::zip(op.getResults(), op.getYielded(), op.getInto())) {
    size_t number = numberOf(yielded);
    numbers[result] = number;
    outline.values[number].isWritten = true;
    outline.values[number].isInPlace = !memory.getDefiningOp<EmptyOp>();
  }
  kernel.endValue = outline.values.size();
  if (!op.getElided())
    return countBytes(op, kernel);
  // Its values are already in their place, so nothing is launched.
  outline.kernels.pop_back();
  return success();
}

LogicalResult OutlineBuilder::build(func::FuncOp function) {
  for (Value argument : function.getArguments())
    add(argument, "input");
  for (Operation &op : function.front()) {
    if (auto primitive = dyn_cast<PrimitiveOp>(op))
      addPrimitive(primitive);
    else if (auto kernel = dyn_cast<KernelOp>(op);
             kernel && failed(addKernel(kernel)))
      return failure();
  }
  for (Value result : function.front().getTerminator()->getOperands())
    outline.values[numberOf(result)].isKept = true;
  if (auto bytes = function->getAttrOfType<IntegerAttr>("lazy.planned_bytes"))
    outline.bytesAllocated = bytes.getInt();
  return success();
}

Outline latten::outlineProgram(const ProgramKey &key, Device device,
                               const PipelineOptions &options) {
  OutlineBuilder builder;
  std::string problem;
  bool isPlanned = false;
  runOnLargeStack([&] {
    MLIRContext context(MLIRContext::Threading::DISABLED);
    ScopedDiagnosticHandler handler(
        &context, [&](Diagnostic &diagnostic) { problem = diagnostic.str(); });
    OwningOpRef<ModuleOp> module = importProgram(context, key);
    PassManager passes(&context, ModuleOp::getOperationName());
    passes.enableVerifier(false);
    addPlanningPasses(passes, device.isCPU() ? Processor::CPU : Processor::GPU,
                      options);
    isPlanned =
        succeeded(passes.run(*module)) &&
        succeeded(builder.build(*module->getOps<func::FuncOp>().begin()));
  });
  if (!isPlanned)
    fail<latten::Error::Kind::Internal>("cannot plan the program: ", problem);
  return std::move(builder.outline);
}
