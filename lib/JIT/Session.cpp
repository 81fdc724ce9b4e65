//===- Session.cpp - From keys to plans -----------------------------------===//

#include "Session.h"
#include "Import.h"
#include "LargeStack.h"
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
    if (plan || diagnostics.empty())
      return plan;
    return llvm::joinErrors(plan.takeError(),
                            llvm::createStringError(diagnostics));
  }
};

Session::Session(CompilerOptions given) : options(std::move(given)) {
  options.pipeline.hooks.generalize = [this](LoopGraph &graph) {
    history->visit(graph);
  };
}

Session::~Session() = default;

void Session::findHistory(const ProgramKey::Contents &program) {
  llvm::SmallVector<int64_t, 512> words(program.results);
  for (const ProgramKey::Value &value : program.values) {
    words.push_back(static_cast<int64_t>(value.kind) << 16 |
                    static_cast<int64_t>(value.dtype) << 8 |
                    static_cast<int64_t>(value.attributes.size()));
    llvm::append_range(words, value.operands);
    // These name axes, and no size.
    if (value.kind == OpKind::Permute ||
        getOpInfo(value.kind).opClass == OpClass::Reduction ||
        getOpInfo(value.kind).opClass == OpClass::Scan)
      llvm::append_range(words, value.attributes);
  }
  size_t hash = llvm::hash_combine_range(words);
  if (!histories.contains(hash)) {
    numHistoryValues += program.values.size();
    if (histories.size() == MaxHistories ||
        numHistoryValues > MaxHistoryValues) {
      histories.clear();
      numHistoryValues = program.values.size();
    }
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
