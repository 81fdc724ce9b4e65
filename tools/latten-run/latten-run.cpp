//===- latten-run.cpp - Compiles an IR file and runs it -------------------===//

#include "Print.h"

#include "latten/Dialect/LazyOps.h"
#include "latten/Formats/File.h"
#include "latten/Formats/Npy.h"
#include "latten/JIT/Export.h"
#include "latten/Pipelines/Registration.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/Format.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace latten;
namespace cl = llvm::cl;

static cl::OptionCategory category("latten-run options");
static cl::opt<std::string> sourcePath(cl::Positional, cl::Required,
                                       cl::desc("<IR file, or ->"),
                                       cl::cat(category));
static cl::opt<std::string>
    entry("entry", cl::value_desc("name"), cl::cat(category),
          cl::desc("The function to run; by default the only one, or main"));
static cl::list<std::string> inputPaths("input", cl::value_desc("file.npy"),
                                        cl::cat(category),
                                        cl::desc("The next argument"));
static cl::list<std::string>
    outputPaths("output", cl::value_desc("file.npy"), cl::cat(category),
                cl::desc("Where to save the next result, and not print it"));
static cl::opt<std::string>
    target("target", cl::init("cpu"), cl::value_desc("name"), cl::cat(category),
           cl::desc("cpu (this machine), avx512, avx2, sse4.2, neon, or a GPU "
                    "such as sm_90"));
enum class Emit : uint8_t { LLVM, Assembly, PTX, Shared };
static cl::opt<Emit>
    emit("emit", cl::cat(category), cl::desc("Print the code, and run nothing"),
         cl::values(clEnumValN(Emit::LLVM, "llvm", "LLVM IR"),
                    clEnumValN(Emit::Assembly, "asm", "Assembly"),
                    clEnumValN(Emit::PTX, "ptx", "The assembly of a GPU"),
                    clEnumValN(Emit::Shared, "shared",
                               "-o libNAME.so, and NAME.h beside it")));
static cl::opt<std::string>
    textPath("o", cl::init("-"), cl::value_desc("file"), cl::cat(category),
             cl::desc("Where to print the code or the results"));

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

template <typename T>
static T unwrap(llvm::Expected<T> result) {
  if (!result)
    fail(llvm::toString(result.takeError()));
  return std::move(*result);
}

static std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    fail(path, ": ", file.getError().message());
  return std::move(*file);
}

static void writeFile(const std::string &path, StringRef text) {
  if (path != "-")
    return replaceFile(path, [&](raw_ostream &file) { file << text; });
  llvm::outs() << text;
  llvm::outs().flush();
  std::error_code problem = llvm::outs().error();
  llvm::outs().clear_error();
  if (problem)
    fail(path, ": ", problem.message());
}

static Memory readArgument(size_t number, const TensorDesc &desc) {
  const std::string &path = inputPaths[number];
  StoredArray array = readNpy(path);
  if (array.desc != desc)
    fail(path, ": it holds ", array.desc, ", but argument ", number, " is ",
         desc);
  return array.memory;
}

static void writeResults(ArrayRef<TensorDesc> descs, ArrayRef<Memory> results) {
  std::ostringstream text;
  for (auto [number, desc, result] : llvm::enumerate(descs, results)) {
    const auto *data = reinterpret_cast<const char *>(result.data);
    if (outputPaths.empty())
      printArray(text, desc, data);
    else
      writeNpy(outputPaths[number], desc, data);
  }
  writeFile(textPath, StringRef(text.view()));
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

/// Erases every program but the one to run, and returns its name. Once there
/// are plans, they are the programs, and functions are their kernels.
static std::string isolateEntry(ModuleOp module) {
  SmallVector<Operation *> programs;
  llvm::append_range(programs, module.getOps<lazy::PlanOp>());
  if (programs.empty())
    llvm::append_range(programs, module.getOps<FunctionOpInterface>());
  if (programs.empty())
    fail("there is no function to run");

  SmallVector<StringRef> names;
  for (Operation *program : programs)
    names.push_back(SymbolTable::getSymbolName(program));
  std::string name = !entry.empty()      ? entry.getValue()
                     : names.size() == 1 ? names[0].str()
                                         : "main";
  if (!llvm::is_contained(names, name))
    fail("there is no function '", name,
         "'; choose one with --entry: ", llvm::join(names, ", "));
  for (auto [program, other] : llvm::zip(programs, names))
    if (other != name)
      program->erase();
  return name;
}

static void reportBadIndices(ModuleOp module,
                             ArrayRef<Plan::BadIndex> badIndices) {
  module.walk([&](lazy::ReportOp report) {
    for (auto [check, index] : badIndices)
      if (check == report.getCheck())
        emitError(report.getLoc(), "index ") << index << " is out of range";
  });
}

/// The value of an environment variable, or 0 if it has none.
static int readNumber(const char *name, int limit) {
  std::string text = llvm::sys::Process::GetEnv(name).value_or("");
  int number = 0;
  if (!text.empty() &&
      (!llvm::to_integer(text, number, 10) || number < 0 || number > limit))
    fail(name, " must be from 0 to ", limit, ", not '", text, "'");
  return number;
}

/// Failures in the IR are diagnostics; all others are exceptions.
static LogicalResult compileAndRun() {
  if (emit.getNumOccurrences() && !(inputPaths.empty() && outputPaths.empty()))
    fail("--emit runs nothing, so it takes no --input or --output");

  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(readFile(sourcePath), {});
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  std::string name = isolateEntry(*module);

  // The disk cache stays off: a file can give a kernel's key to any code.
  CompilerOptions options;
  options.pipeline.target = target == "cpu" ? "native" : target.getValue();
  int &numThreads = options.pipeline.numThreads;
  numThreads = readNumber("LATTEN_NUM_THREADS", MaxThreads);
  options.allowTF32 = readNumber("LATTEN_TF32", 1);
  if (numThreads == 0)
    numThreads = countAvailableCPUs();
  if (StringRef(target).starts_with("sm_"))
    options.device = Device::cuda(0);
  options.verify = true;
  options.dumpDirectory =
      llvm::sys::Process::GetEnv("LATTEN_DUMP").value_or("");
  if (emit == Emit::Shared) {
    exportModule(textPath, *module, options);
    return success();
  }
  std::unique_ptr<Compiler> compiler =
      unwrap(Compiler::create(context, options));
  if (emit.getNumOccurrences()) {
    if (emit == Emit::PTX && options.device.isCPU())
      fail("--emit=ptx needs a GPU as the target, such as --target=sm_90");
    auto output = emit == Emit::LLVM ? Compiler::Output::LLVM
                                     : Compiler::Output::Assembly;
    writeFile(textPath, StringRef(unwrap(compiler->emit(*module, output))));
    return success();
  }

  Plan plan = unwrap(compiler->compile(*module, name));
  if (inputPaths.size() != plan.inputDescs.size())
    fail("'", name, "' needs ", plan.inputDescs.size(), " --input, not ",
         inputPaths.size());
  if (!outputPaths.empty() && outputPaths.size() != plan.resultDescs.size())
    fail("'", name, "' needs ", plan.resultDescs.size(),
         " --output or none, not ", outputPaths.size());
  SmallVector<Memory> arguments;
  for (auto [number, desc] : llvm::enumerate(plan.inputDescs))
    arguments.push_back(readArgument(number, desc));

  Plan::Outcome outcome = plan.run(arguments, options.pipeline.numThreads);
  if (!outcome.badIndices.empty()) {
    reportBadIndices(*module, outcome.badIndices);
    return failure();
  }
  for (auto [result, desc] : llvm::zip(outcome.results, plan.resultDescs))
    if (result.getDevice().isCUDA())
      result = result.copyTo(Device::cpu(), desc.numBytes());
  writeResults(plan.resultDescs, outcome.results);
  return success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles a function of the lazy dialect, at any "
                              "stage, and runs it on .npy files\n");
  try {
    return succeeded(compileAndRun()) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception &error) {
    llvm::WithColor::error(llvm::errs(), "latten-run") << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
