//===- latten-tblgen.cpp - Generates the MLIR-free op table ---------------===//
//
// Turns each Lazy_Primitive record into macro invocations, so that the tracer
// knows the ops without seeing MLIR.
//
//===----------------------------------------------------------------------===//

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Main.h"
#include "llvm/TableGen/Record.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

/// The definition that constrains entry `index` of an ODS argument list.
static const Record *getConstraint(const DagInit *list, unsigned index) {
  return cast<DefInit>(list->getArg(index))->getDef();
}

static std::string formatValues(const DagInit *list) {
  std::string text;
  for (unsigned i = 0; i < list->getNumArgs(); ++i) {
    const Record *constraint = getConstraint(list, i);
    if (constraint->isSubClassOf("Attr"))
      continue;
    StringRef arity = constraint->isSubClassOf("Variadic")   ? "Variadic"
                      : constraint->isSubClassOf("Optional") ? "Optional"
                                                             : "One";
    text += formatv("{{\"{0}\", Arity::{1}}, ", list->getArgNameStr(i), arity);
  }
  return text;
}

static std::string formatAttributes(const Record *op) {
  const DagInit *list = op->getValueAsDag("arguments");
  std::string text;
  for (unsigned i = 0; i < list->getNumArgs(); ++i) {
    const Record *constraint = getConstraint(list, i);
    if (!constraint->isSubClassOf("Attr"))
      continue;
    if (!constraint->isSubClassOf("Lazy_TableAttr"))
      PrintFatalError(op, "a primitive's attributes must be Lazy_TableAttrs");
    text += formatv("{{\"{0}\", AttrKind::{1}}, ", list->getArgNameStr(i),
                    constraint->getValueAsString("tableKind"));
  }
  return text;
}

static void emitOp(raw_ostream &os, const Record *op) {
  auto field = [&](StringRef name) { return op->getValueAsString(name); };
  os << formatv(
      "LATTEN_OP({0}, \"{1}\", OpClass::{2}, TypeSet::{3}, {4}, "
      "\"{5}\", infer{6}, {{{7}}, {{{8}}, {{{9}})\n",
      field("kind"), field("opName"), field("opClass"), field("types"),
      op->getValueAsInt("cost"), field("floatOp"), field("shapeRule"),
      formatValues(op->getValueAsDag("arguments")), formatAttributes(op),
      formatValues(op->getValueAsDag("results")));
  if (!field("function").empty())
    os << formatv("LATTEN_{0}_FUNCTION({1}, {2})\n",
                  op->isSubClassOf("Lazy_Unary") ? "UNARY" : "BINARY",
                  field("function"), field("kind"));
}

static bool emitOpTable(raw_ostream &os, const RecordKeeper &records) {
  emitSourceFileHeader("Latten's primitives", os, records);
  const StringRef macros[] = {"LATTEN_OP", "LATTEN_UNARY_FUNCTION",
                              "LATTEN_BINARY_FUNCTION"};
  for (StringRef macro : macros)
    os << formatv("#ifndef {0}\n#define {0}(...)\n#endif\n", macro);
  for (const Record *op : records.getAllDerivedDefinitions("Lazy_Primitive"))
    emitOp(os, op);
  for (StringRef macro : macros)
    os << "#undef " << macro << "\n";
  return false;
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::ParseCommandLineOptions(argc, argv);
  return TableGenMain(argv[0], TableGenMainFn(emitOpTable));
}
