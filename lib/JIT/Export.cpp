//===- Export.cpp - Compiling ahead of time -------------------------------===//

#include "latten/JIT/Export.h"
#include "Import.h"
#include "LargeStack.h"
#include "ReadPlan.h"
#include "SharedLibrary.h"

#include "latten/Codegen/CPU/Target.h"
#include "latten/Support/Format.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace latten;

namespace {
struct Level {
  StringRef cpu;
  /// What it adds to the levels of its architecture after it.
  StringRef features;
};
} // namespace

static constexpr Level Levels[] = {
    {"avx512", "AVX512F AVX512BW AVX512CD AVX512DQ AVX512VL"},
    {"avx2", "AVX AVX2 BMI1 BMI2 F16C FMA LZCNT MOVBE"},
    {"sse4.2", "POPCNT SSE3 SSSE3 SSE4_1 SSE4_2"},
    {"neon", ""}};

/// "native" becomes the host's family, so that its other members can run the
/// library and the check at each call is short.
static void chooseCPU(SharedLibrary &library, StringRef name) {
  auto lookup = [](const Level &level) {
    return llvm::cantFail(CPUTarget::lookup(level.cpu));
  };
  const Level *chosen = llvm::find_if(Levels, [&](const Level &level) {
    return name == "native" ? lookup(level).runsOnHost : level.cpu == name;
  });
  if (chosen == std::end(Levels))
    fail("cannot export for '", name.str(),
         "': only code for the CPUs avx512, avx2, sse4.2 and neon can be");
  if (llvm::Triple(lookup(*chosen).triple).getArch() !=
      llvm::Triple(llvm::sys::getProcessTriple()).getArch())
    fail("cannot export for '", name.str(), "' from another architecture");
  library.cpu = chosen->cpu;
  for (const Level &level : ArrayRef(chosen, std::end(Levels)))
    if (!level.features.empty())
      llvm::append_range(library.features, llvm::split(level.features, ' '));
}

static SharedLibrary startLibrary(const std::string &path,
                                  const CompilerOptions &options) {
  StringRef name = llvm::sys::path::filename(path);
  if (!name.consume_front("lib") || !name.consume_back(".so") || name.empty() ||
      llvm::isDigit(name[0]) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    fail("an exported library is named libNAME.so, where NAME is an identifier "
         "of C, not '",
         path, "'");
  SharedLibrary library;
  library.name = name;
  chooseCPU(library, options.pipeline.target);
  return library;
}

/// Returns the function, which then leaves its arguments alone and stores only
/// its results.
static func::FuncOp prepareFunction(ModuleOp module) {
  auto functions = module.getOps<func::FuncOp>();
  if (!module.getOps<lazy::PlanOp>().empty() ||
      !llvm::hasSingleElement(functions))
    fail("exporting needs one function that is not yet a plan");
  func::FuncOp function = *functions.begin();
  for (unsigned number = 0; number < function.getNumArguments(); ++number) {
    if (function.getArgAttr(number, lazy::DonatedAttrName))
      fail("cannot export a function that may overwrite argument ", number);
    function.removeArgAttr(number, lazy::OwnedAttrName);
  }
  function.walk([](lazy::LiveOp live) { live.erase(); });
  return function;
}

static void compile(SharedLibrary &library, ModuleOp module,
                    CompilerOptions options) {
  options.pipeline.target = library.cpu;
  std::optional<llvm::Expected<std::string>> object;
  runOnLargeStack([&] {
    auto compiler = Compiler::create(*module.getContext(), options);
    object.emplace(compiler
                       ? (*compiler)->emit(module, Compiler::Output::Object)
                       : compiler.takeError());
  });
  if (!*object)
    fail(llvm::toString(object->takeError()));
  library.object = std::move(**object);
  auto plans = module.getOps<lazy::PlanOp>();
  if (plans.empty())
    fail("the function has no body");
  lazy::PlanOp plan = *plans.begin();
  library.plan = readPlan(plan);
  if (!library.plan.exchanges.empty())
    fail("cannot export a function that has a collective");
  for (auto launch : plan.getOps<lazy::LaunchOp>())
    library.callees.push_back(launch.getCallee().str());
}

void latten::exportModule(const std::string &path, ModuleOp module,
                          const CompilerOptions &options) {
  SharedLibrary library = startLibrary(path, options);
  prepareFunction(module);
  compile(library, module, options);
  library.inputs = library.plan.inputDescs;
  llvm::append_range(library.arguments, llvm::seq(library.inputs.size()));
  writeSharedLibrary(path, library);
}

void latten::exportProgram(const std::string &path, ArrayRef<Node *> inputs,
                           ArrayRef<Node *> roots,
                           const CompilerOptions &options) {
  SharedLibrary library = startLibrary(path, options);
  for (Node *input : inputs)
    library.inputs.push_back(input->getDesc());
  DistinctResults results(roots);
  Program program(results.get());
  for (auto [number, memory] : llvm::enumerate(program.getInputs())) {
    const Node &node = program.getInputNode(number);
    if (const auto *input = llvm::find(inputs, &node); input != inputs.end()) {
      library.arguments.emplace_back(size_t(input - inputs.begin()));
      continue;
    }
    if (node.getFault())
      throw latten::Error(node.getFault()->error);
    const TensorDesc &desc = node.getDesc();
    library.arguments.emplace_back(
        StringRef(reinterpret_cast<const char *>(memory.data),
                  node.isStored() ? desc.numBytes() : sizeOf(desc.dtype)));
  }

  MLIRContext context(MLIRContext::Threading::DISABLED);
  OwningOpRef<ModuleOp> module = importProgram(context, program.getKey());
  // A program also stores what its caller's next step would need.
  func::FuncOp function = prepareFunction(*module);
  Operation *end = function.front().getTerminator();
  end->eraseOperands(roots.size(), end->getNumOperands() - roots.size());
  function.setType(FunctionType::get(&context, function.getArgumentTypes(),
                                     TypeRange(end->getOperands())));
  compile(library, *module, options);
  writeSharedLibrary(path, library);
}
