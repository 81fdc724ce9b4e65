//===- Dialect.cpp - Fuzzes the syntax and verifiers of the dialect -------===//

#include "Fuzzer.h"
#include "latten/Dialect/LazyOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

/// What parses and verifies must do so again once it is printed.
void fuzz(std::string_view input) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<latten::lazy::LazyDialect, func::FuncDialect>();
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  // The lexer needs the null after the end.
  std::string text(input);
  auto module = parseSourceString<ModuleOp>(text, &context);
  if (!module)
    return;
  std::string printed;
  llvm::raw_string_ostream(printed) << *module;
  require(bool(parseSourceString<ModuleOp>(printed, &context)));
}
