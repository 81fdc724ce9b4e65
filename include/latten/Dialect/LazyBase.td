//===- LazyBase.td - The lazy dialect and its op families --*- tablegen -*-===//

#ifndef LATTEN_DIALECT_LAZYBASE_TD
#define LATTEN_DIALECT_LAZYBASE_TD

include "mlir/IR/OpBase.td"

def Lazy_Dialect : Dialect {
  let name = "lazy";
  let cppNamespace = "::latten::lazy";
  let summary = "Recorded tensor programs, from the trace to a launch plan";
  let description = [{
    A program is a `func.func` with one block, over statically shaped tensors of
    rank 0 to 8. Its elements are `i1`, `i8` to `i64` (signed), `ui8` to `ui64`,
    `f16`, `bf16`, `f32` or `f64`. Tensors are values: a write gives a new one.

    The *primitives* are what the tracer records. They are strict: none
    broadcasts or promotes its operands. The other ops carry the compiler's
    decisions: what is live, what is fused, and where results are stored.
  }];
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
}

def Lazy_PrimitiveOpInterface : OpInterface<"PrimitiveOp"> {
  let cppNamespace = "::latten::lazy";
  let description = "An op that has a row in the MLIR-free op table.";
  let methods = [
    InterfaceMethod<"The op's row in the table.", "::latten::OpKind", "getKind">
  ];
}

def Lazy_Tensor : Type<
    CPred<"::latten::lazy::isLazyTensorType($_self)">,
    "statically shaped tensor of a supported rank, size and element type",
    "::mlir::RankedTensorType">;

// The kinds of attribute that a primitive can have. `tableKind` names an
// `AttrKind`.
class Lazy_TableAttr<string kind> { string tableKind = kind; }

def Lazy_IntAttr : ConfinedAttr<I64Attr, []>, Lazy_TableAttr<"Int"> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}
def Lazy_IntsAttr : ConfinedAttr<DenseI64ArrayAttr, []>, Lazy_TableAttr<"Ints">;
def Lazy_DTypeAttr : ConfinedAttr<TypeAttr, []>, Lazy_TableAttr<"DType">;
def Lazy_FlagAttr : ConfinedAttr<UnitAttr, []>, Lazy_TableAttr<"Flag">;
def Lazy_ReduceOpAttr : ConfinedAttr<StrAttr, []>, Lazy_TableAttr<"ReduceOp">;
def Lazy_SplatAttr
    : ElementsAttrBase<CPred<"::llvm::isa<::mlir::DenseElementsAttr>($_self)">,
                       "dense elements">,
      Lazy_TableAttr<"Splat"> {
  let storageType = "::mlir::DenseElementsAttr";
  let returnType = "::mlir::DenseElementsAttr";
  let convertFromStorage = "$_self";
}

class Lazy_Op<string mnemonic, list<Trait> traits = []>
    : Op<Lazy_Dialect, mnemonic, traits>;

#endif // LATTEN_DIALECT_LAZYBASE_TD
