//===- Session.cpp - From keys to plans -----------------------------------===//

#include "Session.h"
#include "Import.h"
#include "latten/Support/Format.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/thread.h"

using namespace latten;

/// A context never frees a type or an attribute, so it is replaced now and
/// then.
static constexpr int CompilationsPerContext = 256;

struct Session::Context {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::unique_ptr<Compiler> compiler;
  int numCompilations = 0;

  llvm::Expected<Plan> compile(const ProgramKey &key,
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
    llvm::Expected<Plan> plan = compiler->compile(*importProgram(context, key));
    if (plan || diagnostics.empty())
      return plan;
    return llvm::joinErrors(plan.takeError(),
                            llvm::createStringError(diagnostics));
  }
};

Session::Session(CompilerOptions options) : options(std::move(options)) {}

Session::~Session() = default;

Plan Session::compile(const ProgramKey &key) {
  std::optional<llvm::Expected<Plan>> compiled;
  std::exception_ptr driverFailure;
  llvm::thread(std::optional(CompilerStackBytes), [&] {
    if (!context || ++context->numCompilations == CompilationsPerContext)
      context = std::make_unique<Context>();
    try {
      compiled.emplace(context->compile(key, options));
    } catch (const Error &) {
      driverFailure = std::current_exception();
    }
  }).join();
  if (driverFailure)
    std::rethrow_exception(driverFailure);
  if (!*compiled)
    fail<Error::Kind::Internal>("cannot compile the program: ",
                                llvm::toString(compiled->takeError()));
  return std::move(**compiled);
}
