//===- LazyPrimitives.td - The ops that the tracer records -*- tablegen -*-===//
//
// Each record yields both an MLIR op and, through latten-tblgen, a row of the
// op table that the tracer reads.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_DIALECT_LAZYPRIMITIVES_TD
#define LATTEN_DIALECT_LAZYPRIMITIVES_TD

include "latten/Dialect/LazyBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Lazy_Primitive<string mnemonic, string opClass_, list<Trait> traits = [],
                     list<Trait> effects = [Pure]>
    : Lazy_Op<mnemonic, traits # effects # [
        Lazy_PrimitiveOpInterface,
        DeclareOpInterfaceMethods<InferTypeOpInterface>]> {
  // The `OpKind` enumerator: `Exp` for `Lazy_ExpOp`.
  string kind = !substr(NAME, 5, !sub(!size(NAME), 7));
  // An `OpClass`, which is all that most passes need to know.
  string opClass = opClass_;
  // `infer<shapeRule>` in ShapeRules.cpp gives the result types.
  string shapeRule = kind;
  // The `TypeSet` that the first operand's elements come from.
  string types = "Any";
  // Rough machine instructions per element, to weigh recomputing and storing.
  int cost = 0;
  // The upstream op that computes one float element, if one does.
  string floatOp = "";
  // The public function to generate, with broadcasting and promotion.
  string function = "";

  let results = (outs Lazy_Tensor:$result);
  let extraClassDeclaration =
      "static OpKind getKind() { return OpKind::" # kind # "; }";
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> location,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      return inferPrimitive(
          getKind(), context, location, operands,
          collectAttributes<$cppClass>(context, attributes, properties), types);
    }
  }];
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

def Lazy_ConstantOp : Lazy_Primitive<"constant", "Source", [ConstantLike]> {
  let summary = "A tensor filled with one value";
  let arguments = (ins Lazy_SplatAttr:$value);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def Lazy_IotaOp : Lazy_Primitive<"iota", "Source"> {
  let summary = "The `i64` vector 0, 1, ..., `size` - 1";
  let arguments = (ins Lazy_IntAttr:$size);
  let assemblyFormat = "$size attr-dict `:` type($result)";
}

//===----------------------------------------------------------------------===//
// Pointwise ops
//===----------------------------------------------------------------------===//

class Lazy_Pointwise<string mnemonic, string types_, int cost_, string summary_,
                     list<Trait> traits = []>
    : Lazy_Primitive<mnemonic, "Pointwise", traits> {
  let summary = summary_;
  let shapeRule = "Pointwise";
  let types = types_;
  let cost = cost_;
}

class Lazy_Unary<string mnemonic, string function_, string types,
                 string floatOp_, int cost, string summary>
    : Lazy_Pointwise<mnemonic, types, cost, summary> {
  let function = function_;
  let floatOp = floatOp_;
  let arguments = (ins Lazy_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

class Lazy_Math<string name, int cost, string summary>
    : Lazy_Unary<name, name, "Float", "math." # name, cost, summary>;

class Lazy_Rounding<string name, string floatOp, string summary>
    : Lazy_Unary<name, name, "Number", floatOp, 1, summary>;

class Lazy_Binary<string mnemonic, string function_, string types,
                  string floatOp_, int cost, string summary>
    : Lazy_Pointwise<mnemonic, types, cost, summary,
                     [AllTypesMatch<["lhs", "rhs"]>]> {
  let function = function_;
  let floatOp = floatOp_;
  let arguments = (ins Lazy_Tensor:$lhs, Lazy_Tensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs)";
}

class Lazy_Compare<string mnemonic, string function, string summary>
    : Lazy_Binary<mnemonic, function, "Any", "", 1, summary> {
  let shapeRule = "Compare";
}

def Lazy_ExpOp : Lazy_Math<"exp", 14, "The exponential">;
def Lazy_Expm1Op : Lazy_Math<"expm1", 20, "`exp(x) - 1`, accurate near 0">;
def Lazy_LogOp : Lazy_Math<"log", 22, "The natural logarithm">;
def Lazy_Log1pOp : Lazy_Math<"log1p", 28, "`log(1 + x)`, accurate near 0">;
def Lazy_Log2Op : Lazy_Math<"log2", 22, "The base-2 logarithm">;
def Lazy_Log10Op : Lazy_Math<"log10", 22, "The base-10 logarithm">;
def Lazy_SinOp : Lazy_Math<"sin", 22, "The sine">;
def Lazy_CosOp : Lazy_Math<"cos", 22, "The cosine">;
def Lazy_TanOp : Lazy_Math<"tan", 30, "The tangent">;
def Lazy_AsinOp : Lazy_Math<"asin", 25, "The inverse sine">;
def Lazy_AcosOp : Lazy_Math<"acos", 25, "The inverse cosine">;
def Lazy_AtanOp : Lazy_Math<"atan", 25, "The inverse tangent">;
def Lazy_SinhOp : Lazy_Math<"sinh", 32, "The hyperbolic sine">;
def Lazy_CoshOp : Lazy_Math<"cosh", 25, "The hyperbolic cosine">;
def Lazy_TanhOp : Lazy_Math<"tanh", 22, "The hyperbolic tangent">;
def Lazy_AsinhOp : Lazy_Math<"asinh", 45, "The inverse hyperbolic sine">;
def Lazy_AcoshOp : Lazy_Math<"acosh", 45, "The inverse hyperbolic cosine">;
def Lazy_AtanhOp : Lazy_Math<"atanh", 38, "The inverse hyperbolic tangent">;
def Lazy_ErfOp : Lazy_Math<"erf", 24, "The error function">;
def Lazy_SqrtOp : Lazy_Math<"sqrt", 8, "The correctly rounded square root">;
def Lazy_RsqrtOp : Lazy_Math<"rsqrt", 14, "`1 / sqrt(x)`">;
def Lazy_SigmoidOp
    : Lazy_Unary<"sigmoid", "sigmoid", "Float", "", 24, "`1 / (1 + exp(-x))`">;

def Lazy_FloorOp : Lazy_Rounding<"floor", "math.floor", "Rounds down">;
def Lazy_CeilOp : Lazy_Rounding<"ceil", "math.ceil", "Rounds up">;
def Lazy_TruncOp : Lazy_Rounding<"trunc", "math.trunc", "Rounds toward zero">;
def Lazy_RoundOp : Lazy_Rounding<"round", "math.roundeven",
                                 "Rounds to nearest, ties to even">;

def Lazy_AbsOp : Lazy_Unary<"abs", "abs", "Number", "math.absf", 1,
                            "The absolute value">;
let hasFolder = 1 in {
def Lazy_NegOp : Lazy_Unary<"neg", "negative", "Number", "arith.negf", 1,
                            "Negation">;
def Lazy_NotOp : Lazy_Unary<"not", "bitwiseInvert", "Bits", "", 1,
                            "Inverts every bit">;
}
def Lazy_CopyOp : Lazy_Unary<"copy", "", "Any", "", 0,
                             "The same elements, never sharing memory">;

def Lazy_AddOp : Lazy_Binary<"add", "add", "Number", "arith.addf", 1,
                             "Addition; integers wrap around">;
def Lazy_SubOp : Lazy_Binary<"sub", "subtract", "Number", "arith.subf", 1,
                             "Subtraction; integers wrap around">;
def Lazy_MulOp : Lazy_Binary<"mul", "multiply", "Number", "arith.mulf", 1,
                             "Multiplication; integers wrap around">;
def Lazy_DivOp : Lazy_Binary<"div", "divide", "Float", "arith.divf", 6,
                             "Correctly rounded division">;
def Lazy_FloorDivOp : Lazy_Binary<"floor_div", "floorDivide", "Number", "", 40,
    "Division that rounds down; an integer divisor of 0 gives 0">;
def Lazy_RemOp : Lazy_Binary<"rem", "remainder", "Number", "", 40,
    "The remainder with the divisor's sign; an integer divisor of 0 gives 0">;
def Lazy_PowOp : Lazy_Binary<"pow", "", "Number", "math.powf", 70,
    "Power; an integer to a negative power rounds toward zero">;
def Lazy_Atan2Op : Lazy_Binary<"atan2", "atan2", "Float", "math.atan2", 35,
                               "The angle of the point (`rhs`, `lhs`)">;
def Lazy_HypotOp : Lazy_Binary<"hypot", "hypot", "Float", "", 25,
    "`sqrt(lhs * lhs + rhs * rhs)` without needless overflow">;
def Lazy_CopySignOp : Lazy_Binary<"copysign", "copysign", "Float",
    "math.copysign", 1, "`lhs` with the sign of `rhs`">;
def Lazy_NextAfterOp : Lazy_Binary<"nextafter", "nextafter", "Float", "", 10,
                                   "The float next to `lhs`, toward `rhs`">;
def Lazy_MaximumOp : Lazy_Binary<"maximum", "maximum", "Any", "", 2,
                                 "The larger operand; NaN if either is">;
def Lazy_MinimumOp : Lazy_Binary<"minimum", "minimum", "Any", "", 2,
                                 "The smaller operand; NaN if either is">;
def Lazy_AndOp : Lazy_Binary<"and", "bitwiseAnd", "Bits", "", 1, "Bitwise and">;
def Lazy_OrOp : Lazy_Binary<"or", "bitwiseOr", "Bits", "", 1, "Bitwise or">;
def Lazy_XorOp : Lazy_Binary<"xor", "bitwiseXor", "Bits", "", 1,
                             "Bitwise exclusive or">;
def Lazy_ShlOp : Lazy_Binary<"shl", "bitwiseLeftShift", "Integer", "", 2,
    "Left shift; a negative count or one past the width gives 0">;
def Lazy_ShrOp : Lazy_Binary<"shr", "bitwiseRightShift", "Integer", "", 2,
    "Right shift, arithmetic if signed; can shift every bit out">;
def Lazy_RandomBitsOp : Lazy_Binary<"random_bits", "", "Word", "", 80,
    "Threefry-2x32-20 of the counter `lhs` under the key `rhs`">;

def Lazy_EqOp : Lazy_Compare<"eq", "equal", "`lhs == rhs`">;
def Lazy_NeOp : Lazy_Compare<"ne", "notEqual", "`lhs != rhs`; true for NaN">;
def Lazy_LtOp : Lazy_Compare<"lt", "less", "`lhs < rhs`">;
def Lazy_LeOp : Lazy_Compare<"le", "lessEqual", "`lhs <= rhs`">;

def Lazy_FmaOp : Lazy_Pointwise<"fma", "Float", 1,
    "`lhs * rhs + addend`, rounded once",
    [AllTypesMatch<["lhs", "rhs", "addend"]>]> {
  let description = [{
    No pass forms this op from a product and a sum. The tracer does, once per
    value, so that the value has the same bits in every kernel that computes it.
  }];
  let arguments = (ins Lazy_Tensor:$lhs, Lazy_Tensor:$rhs, Lazy_Tensor:$addend);
  let assemblyFormat = "$lhs `,` $rhs `,` $addend attr-dict `:` type($lhs)";
}

def Lazy_SelectOp : Lazy_Pointwise<"select", "Bool", 1,
    "`onTrue` where `condition` holds, and `onFalse` elsewhere",
    [AllTypesMatch<["onTrue", "onFalse"]>]> {
  let shapeRule = "Select";
  let arguments = (ins Lazy_Tensor:$condition, Lazy_Tensor:$onTrue,
                       Lazy_Tensor:$onFalse);
  let assemblyFormat = [{
    $condition `,` $onTrue `,` $onFalse attr-dict
    `:` type($condition) `,` type($onTrue)
  }];
  let hasFolder = 1;
}

class Lazy_Conversion<string mnemonic, string types, int cost, string summary>
    : Lazy_Pointwise<mnemonic, types, cost, summary> {
  let shapeRule = kind;
  let arguments = (ins Lazy_Tensor:$input, Lazy_DTypeAttr:$dtype);
  let assemblyFormat = "$input `to` $dtype attr-dict `:` type($input)";
  let hasFolder = 1;
}

def Lazy_CastOp : Lazy_Conversion<"cast", "Any", 1,
    "Converts; floats saturate to integers, and NaN gives 0">;
def Lazy_BitcastOp : Lazy_Conversion<"bitcast", "Number", 0,
    "The same bits as another type of that width">;

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

class Lazy_View<string mnemonic, string syntax, dag attributes, string summary_>
    : Lazy_Primitive<mnemonic, "View"> {
  let summary = summary_;
  let arguments = !con((ins Lazy_Tensor:$input), attributes);
  let assemblyFormat =
      "$input " # syntax # " attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def Lazy_ReshapeOp : Lazy_View<"reshape", "`to` $shape",
    (ins Lazy_IntsAttr:$shape), "The same row-major elements in another shape">;

def Lazy_PermuteOp : Lazy_View<"permute", "`by` $order",
    (ins Lazy_IntsAttr:$order), "Makes input axis `order[i]` result axis `i`">;

def Lazy_BroadcastOp : Lazy_View<"broadcast", "`to` $shape",
    (ins Lazy_IntsAttr:$shape), "Repeats axes of size 1 and adds leading axes">;

def Lazy_SliceOp : Lazy_View<"slice",
    "`starts` $starts `sizes` $sizes `steps` $steps",
    (ins Lazy_IntsAttr:$starts, Lazy_IntsAttr:$sizes, Lazy_IntsAttr:$steps),
    "Evenly spaced elements of each axis; a negative step reverses">;

def Lazy_WindowOp : Lazy_View<"window",
    "`offset` $offset `shape` $shape `strides` $strides",
    (ins Lazy_IntAttr:$offset, Lazy_IntsAttr:$shape, Lazy_IntsAttr:$strides),
    "A strided view of the input's row-major elements"> {
  let description = [{
    Stands for any chain of views, and reads what a `lazy.write` with the same
    offset and strides wrote. Elements may repeat, as the patches of a
    convolution do.
  }];
}

def Lazy_DetachOp : Lazy_Primitive<"detach", "View"> {
  let summary = "The same tensor, as a constant for differentiation";
  let description = [{
    `--lazy-autodiff` stops here. The op has no folder: `--lazy-fold-detach`
    removes it once it feeds no `lazy.grad`.
  }];
  let shapeRule = "Pointwise";
  let arguments = (ins Lazy_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Lazy_SplitByRefOp : Lazy_Primitive<"split_by_ref", "View"> {
  let summary = "Consecutive pieces of one axis, without a copy";
  let description = [{
    `sections` holds the size of each piece and adds up to the size of `axis`.
    `--lazy-split-to-views` makes each piece a slice of the input. A piece that
    is still a split when kernels form is copied into a buffer of its own.
  }];
  let arguments = (ins Lazy_Tensor:$input, Lazy_IntAttr:$axis,
                       Lazy_IntsAttr:$sections);
  let results = (outs Variadic<Lazy_Tensor>:$pieces);
  let assemblyFormat = [{
    $input `axis` $axis `sections` $sections attr-dict `:` type($input)
  }];
}

//===----------------------------------------------------------------------===//
// Reductions, scans and contractions
//===----------------------------------------------------------------------===//

class Lazy_Reduction<string mnemonic, string types_, string summary_>
    : Lazy_Primitive<mnemonic, "Reduction"> {
  let summary = summary_;
  let shapeRule = "Reduction";
  let types = types_;
  let cost = 1;
  let arguments = (ins Lazy_Tensor:$input, Lazy_IntsAttr:$axes);
  let assemblyFormat =
      "$input `over` $axes attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def Lazy_SumOp : Lazy_Reduction<"sum", "Number", "Adds up and drops `axes`"> {
  let description = [{
    `axes` is in ascending order. With `weights`, which has the input's type,
    each term is `input * weights`, and the product need not be rounded. Half
    types accumulate in `f32`.
  }];
  let arguments = (ins Lazy_Tensor:$input, Optional<Lazy_Tensor>:$weights,
                       Lazy_IntsAttr:$axes);
  let assemblyFormat = [{
    $input (`times` $weights^ `:` type($weights))? `over` $axes attr-dict
    `:` type($input) `->` type($result)
  }];
}
def Lazy_ProdOp : Lazy_Reduction<"prod", "Number",
                                 "Multiplies along and drops `axes`">;
def Lazy_MaxOp : Lazy_Reduction<"max", "Any",
    "The largest element along `axes`; of none, the type's lowest value">;
def Lazy_MinOp : Lazy_Reduction<"min", "Any",
    "The smallest element along `axes`; of none, the type's highest value">;

def Lazy_CumsumOp : Lazy_Primitive<"cumsum", "Scan"> {
  let summary = "The inclusive running sum along `axis`";
  let types = "Number";
  let cost = 4;
  let arguments = (ins Lazy_Tensor:$input, Lazy_IntAttr:$axis);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input)";
}

def Lazy_SortOp : Lazy_Primitive<"sort", "Sort"> {
  let summary = "The `i64` elements in ascending order along the last axis";
  let description = [{
    Other types, and stable orders, come from words that have a key above its
    position.
  }];
  let types = "Index";
  let cost = 50;
  let arguments = (ins Lazy_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

class Lazy_Product<string mnemonic, string types_, string summary_>
    : Lazy_Primitive<mnemonic, "Contraction"> {
  let summary = summary_;
  let shapeRule = "Matmul";
  let types = types_;
  let cost = 1;
  let arguments = (ins Lazy_Tensor:$lhs, Lazy_Tensor:$rhs);
  let assemblyFormat = [{
    $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def Lazy_MatmulOp : Lazy_Product<"matmul", "Number",
    "Matrix products over the last two axes, with equal batch axes">;

def Lazy_AttendOp : Lazy_Product<"attend", "Float",
    "The softmax of each row of `lhs`, times `rhs`"> {
  let description = [{
    `--lazy-form-attention` makes this op, and `--lazy-decompose` takes it apart.
    Its kernel also computes the product and the pointwise ops that `lhs` comes
    from, a block at a time, so that no score is stored.
  }];
}

//===----------------------------------------------------------------------===//
// Assembling and indexing
//===----------------------------------------------------------------------===//

def Lazy_ConcatOp : Lazy_Primitive<"concat", "Assembly"> {
  let summary = "Joins tensors along `axis`";
  let arguments = (ins Variadic<Lazy_Tensor>:$inputs, Lazy_IntAttr:$axis);
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` type($inputs) `->` type($result)
  }];
  let hasFolder = 1;
}

def Lazy_WriteOp : Lazy_Primitive<"write", "Update"> {
  let summary = "`dest` with a strided window of it replaced by `value`";
  let description = [{
    `offset` and `strides` count the row-major elements of `dest`, and must not
    reach an element twice. The write happens in place when `dest` is dead
    afterwards.
  }];
  let arguments = (ins Lazy_Tensor:$dest, Lazy_Tensor:$value,
                       Lazy_IntAttr:$offset, Lazy_IntsAttr:$strides);
  let assemblyFormat = [{
    $value `into` $dest `offset` $offset `strides` $strides attr-dict
    `:` type($value) `into` type($dest)
  }];
}

def Lazy_DynamicWindowOp : Lazy_Primitive<"dynamic_window", "Gather"> {
  let summary = "A `lazy.window` whose place is given when the program runs";
  let description = [{
    `offset` is an `i64` scalar: the row-major position of the lowest element
    that the window reaches. One that is negative or too large puts the window at
    the end. A plan adds the offset to an address before any kernel runs, so it
    must be an argument of the function. No element may be reached twice.
  }];
  let shapeRule = "Window";
  let arguments = (ins Lazy_Tensor:$input, Lazy_Tensor:$offset,
                       Lazy_IntsAttr:$shape, Lazy_IntsAttr:$strides);
  let assemblyFormat = [{
    $input `offset` $offset `shape` $shape `strides` $strides attr-dict
    `:` type($input) `,` type($offset) `->` type($result)
  }];
}

def Lazy_DynamicWriteOp : Lazy_Primitive<"dynamic_write", "Update"> {
  let summary = "A `lazy.write` with the offset of a `lazy.dynamic_window`";
  let shapeRule = "Write";
  let arguments = (ins Lazy_Tensor:$dest, Lazy_Tensor:$offset,
                       Lazy_Tensor:$value, Lazy_IntsAttr:$strides);
  let assemblyFormat = [{
    $value `into` $dest `offset` $offset `strides` $strides attr-dict
    `:` type($value) `into` type($dest) `,` type($offset)
  }];
}

def Lazy_CheckIndexOp : Lazy_Primitive<"check_index", "Assembly", [],
                                       [MemoryEffects<[MemWrite]>]> {
  let summary = "Checks indices, and makes negative ones count from the end";
  let description = [{
    An index outside `[-size, size)` is reported to the caller after the program
    has run. Checks are numbered in the order of the function, from 0.
  }];
  let types = "Index";
  let cost = 4;
  let arguments = (ins Lazy_Tensor:$indices, Lazy_IntAttr:$size);
  let assemblyFormat = "$indices `size` $size attr-dict `:` type($indices)";
}

def Lazy_GatherOp : Lazy_Primitive<"gather", "Gather"> {
  let summary = "Reads `input` at the given positions along `axis`";
  let description = [{
    `indices` has the result's shape, which matches the input's on the other
    axes. An index that is negative or too large reads the last position:
    `lazy.check_index` is what reports it.
  }];
  let cost = 16;
  let arguments = (ins Lazy_Tensor:$input, Lazy_Tensor:$indices,
                       Lazy_IntAttr:$axis);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` $axis attr-dict
    `:` type($input) `,` type($indices)
  }];
}

def Lazy_ScatterOp : Lazy_Primitive<"scatter", "Update"> {
  let summary = "`dest` with `value` put at the given positions along `axis`";
  let description = [{
    The mirror of `lazy.gather`, with the same treatment of bad indices. Among
    equal indices the last wins; with `accumulate`, all are added to `dest`.
  }];
  let cost = 16;
  let arguments = (ins Lazy_Tensor:$dest, Lazy_Tensor:$indices,
                       Lazy_Tensor:$value, Lazy_IntAttr:$axis,
                       Lazy_FlagAttr:$accumulate);
  let assemblyFormat = [{
    $value `into` $dest `[` $indices `]` `axis` $axis
    (`accumulate` $accumulate^)? attr-dict
    `:` type($value) `into` type($dest) `,` type($indices)
  }];
}

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

// Other ranks wait for each of them, so none is dead, merged or reordered.
class Lazy_Collective<string mnemonic, string syntax, dag attributes,
                      string summary_>
    : Lazy_Primitive<mnemonic, "Collective", [], [MemoryEffects<[MemWrite]>]> {
  let summary = summary_;
  let arguments = !con((ins Lazy_Tensor:$input), attributes);
  let assemblyFormat =
      "$input " # syntax # " attr-dict `:` type($input) `->` type($result)";
}

def Lazy_AllReduceOp : Lazy_Collective<"all_reduce", "`by` $op `ranks` $ranks",
    (ins Lazy_ReduceOpAttr:$op, Lazy_IntAttr:$ranks),
    "Combines the inputs of all ranks, element by element"> {
  let description = [{
    `op` is "sum", "mean", "prod", "max" or "min". Inputs are combined in the order
    of their ranks, half types in `f32`, and every rank gets the same bits. Every
    rank must run the same collectives in the same order.
  }];
}

def Lazy_ReduceScatterOp : Lazy_Collective<"reduce_scatter",
    "`by` $op `sections` $sections `rank` $rank",
    (ins Lazy_ReduceOpAttr:$op, Lazy_IntsAttr:$sections, Lazy_IntAttr:$rank),
    "This rank's section of the first axis of a `lazy.all_reduce`">;

def Lazy_AllGatherOp : Lazy_Collective<"all_gather",
    "`sections` $sections `rank` $rank",
    (ins Lazy_IntsAttr:$sections, Lazy_IntAttr:$rank),
    "Joins the inputs of all ranks, of sizes `sections`, along the first axis">;

def Lazy_CollectiveBroadcastOp : Lazy_Collective<"collective_broadcast",
    "`root` $root `rank` $rank `of` $ranks",
    (ins Lazy_IntAttr:$root, Lazy_IntAttr:$rank, Lazy_IntAttr:$ranks),
    "The input of the rank `root`">;

#endif // LATTEN_DIALECT_LAZYPRIMITIVES_TD
