//===- Session.cpp - From keys to plans -----------------------------------===//

#include "Session.h"
#include "Import.h"
#include "KeyFamily.h"
#include "LargeStack.h"
#include "Reproducer.h"
#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Profile.h"
#include "latten/Support/Format.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FormatVariadic.h"

using namespace latten;

/// A context never frees a type or an attribute, so it is replaced now and
/// then.
static constexpr int CompilationsPerContext = 256;
/// Beyond either of these, the histories of sizes start anew.
static constexpr size_t MaxHistories = 1024;
static constexpr size_t MaxHistoryValues = 1 << 18;

struct Session::Context {
  // MLIR's constructor leaves the uniquers with their locks and their caches
  // for each thread.
  Context() { context.disableMultithreading(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::unique_ptr<Compiler> compiler;
  int numCompilations = 0;

  llvm::Expected<Plan> compile(const ProgramKey &key,
                               llvm::ArrayRef<size_t> varying,
                               const CompilerOptions &options) {
    if (!compiler)
      if (llvm::Error error =
              Compiler::create(context, options).moveInto(compiler))
        return error;
    std::string diagnostics;
    mlir::ScopedDiagnosticHandler handler(&context,
                                          [&](mlir::Diagnostic &diagnostic) {
                                            if (diagnostics.empty())
                                              diagnostics = diagnostic.str();
                                          });
    llvm::Expected<Plan> plan =
        compiler->compile(*importProgram(context, key, varying));
    if (plan)
      return plan;
    std::string message = llvm::toString(plan.takeError());
    if (!diagnostics.empty())
      message += '\n' + diagnostics;
    // A dump has the program already, and may itself be what has failed.
    if (options.dumpDirectory.empty()) {
      llvm::Expected<std::string> path =
          writeReproducer(*importProgram(context, key, varying), options);
      message += path ? "\nto repeat it: latten-opt --run-reproducer " + *path
                      : "\nits IR could not be saved: " +
                            llvm::toString(path.takeError());
    }
    return llvm::createStringError(message);
  }
};

Session::Session(CompilerOptions given) : options(std::move(given)) {
  options.pipeline.hooks.generalize = [this](LoopGraph &graph) {
    history->visit(graph);
  };
}

Session::~Session() = default;

void Session::findHistory(const ProgramKey::Contents &program) {
  size_t hash = hashFamily(program);
  // Even a huge program keeps its history until its next size.
  if (numHistoryValues >
          std::max(MaxHistoryValues, 4 * program.values.size()) ||
      (histories.size() == MaxHistories && !histories.contains(hash))) {
    histories.clear();
    numHistoryValues = 0;
  }
  history = &histories[hash];
}

Plan Session::compile(const ProgramKey &key, bool isHot) {
  ProfileSpan span("compilation", "compile");
  auto start = std::chrono::steady_clock::now();
  int64_t kernelsBefore = counters.kernels_compiled;
  ProgramKey::Contents program = key.decode();
  findHistory(program);
  Plan plan = runCompiler(key, history->startProgram(program, isHot));
  if (history->hasNewKernels())
    numHistoryValues += program.values.size();

  std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  ++counters.programs_compiled;
  counters.compile_nanoseconds += time.count();
  if (options.logCompiles)
    llvm::errs() << llvm::formatv(
                        "latten: planned a program and compiled {0} of its "
                        "kernels in {1:f1} ms: {2}\n",
                        counters.kernels_compiled - kernelsBefore,
                        std::chrono::duration<double, std::milli>(time).count(),
                        isHot ? "its sizes have stayed the same for many runs"
                              : log.explain(key))
                        .str();
  return plan;
}

Plan Session::runCompiler(const ProgramKey &key,
                          llvm::ArrayRef<size_t> varying) {
  std::optional<llvm::Expected<Plan>> compiled;
  std::exception_ptr driverFailure;
  runOnLargeStack([&] {
    if (!context || ++context->numCompilations == CompilationsPerContext)
      context = std::make_unique<Context>();
    try {
      compiled.emplace(context->compile(key, varying, options));
    } catch (const Error &) {
      driverFailure = std::current_exception();
    }
  });
  if (driverFailure)
    std::rethrow_exception(driverFailure);
  if (!*compiled)
    fail<Error::Kind::Internal>("cannot compile the program: ",
                                llvm::toString(compiled->takeError()));
  return std::move(**compiled);
}
