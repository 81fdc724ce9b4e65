//===- Export.cpp - Compiling a function ahead of time --------------------===//

#include "Recording.h"

#include "latten/JIT/Export.h"
#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;

/// An input that spoils whatever is computed from it. So no value that depends
/// on it can become a constant unnoticed, whichever thread runs it.
static Ref<Node> createPlaceholder(const TensorDesc &desc) {
  Error error(Error::Kind::Value, "exportFunction: a value that depends on the "
                                  "function's inputs cannot be computed");
  return Node::createStored(desc, Memory::allocate(desc.numBytes()),
                            std::make_shared<Fault>(error));
}

static const Tensor &checkOnCPU(const Tensor &tensor) {
  if (!tensor.device().isCPU())
    fail("exportFunction: only code for a CPU can be exported, but a tensor is "
         "on ",
         tensor.device());
  return tensor;
}

void latten::exportFunction(const std::string &path,
                            const TensorFunction &function,
                            const std::vector<Tensor> &examples,
                            const std::string &cpu) {
  // Otherwise every call would compute the pending weights again.
  barrier();
  llvm::SaveAndRestore wholeGraph(cutsEnabled(), false);
  OwedCollectives::Waiver collectives;
  std::vector<Ref<Node>> held;
  std::vector<Node *> inputs, roots;
  std::vector<Tensor> arguments;
  for (const Tensor &example : examples) {
    held.push_back(createPlaceholder(checkOnCPU(example).getImpl().getDesc()));
    inputs.push_back(held.back().get());
    arguments.emplace_back(TensorImpl::createBase({held.back(), nullptr}));
  }
  for (const Tensor &result : function(arguments))
    roots.push_back(
        held.emplace_back(checkOnCPU(result).getImpl().read().node).get());
  if (collectives.hasWaived())
    fail("exportFunction: a function with a collective cannot be exported");
  if (roots.empty())
    fail("exportFunction: the function has no result");

  CompilerOptions options;
  options.pipeline.target = cpu;
  options.verify = getOptions().verify;
  options.dumpDirectory = getOptions().dumpDirectory;
  exportProgram(path, inputs, roots, options);
}
