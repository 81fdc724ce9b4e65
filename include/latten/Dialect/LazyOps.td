//===- LazyOps.td - The ops of the lazy dialect ------------*- tablegen -*-===//
//
// The primitives, and the ops that carry requests to the compiler and its
// decisions.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_DIALECT_LAZYOPS_TD
#define LATTEN_DIALECT_LAZYOPS_TD

include "latten/Dialect/LazyPrimitives.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

//===----------------------------------------------------------------------===//
// Requests
//===----------------------------------------------------------------------===//

def Lazy_LiveOp : Lazy_Op<"live", [MemoryEffects<[MemWrite]>]> {
  let summary = "Marks a value that the caller can still ask for afterwards";
  let description = [{
    A user's handle, gradient history or pending work holds `value`.
    `--lazy-resolve-liveness` either stores it, as an extra result with the
    attribute `lazy.live = id`, or leaves it for the caller to compute again.
    `reused` says that an earlier program has already left it so.
  }];
  let arguments = (ins Lazy_Tensor:$value, Lazy_IntAttr:$id, UnitAttr:$reused);
  let assemblyFormat = [{
    $value `id` $id (`reused` $reused^)? attr-dict `:` type($value)
  }];
}

def Lazy_GradOp : Lazy_Op<"grad", [Pure,
    RangedTypesMatchWith<"each gradient has the type of its parameter",
                         "parameters", "gradients", "$_self">]> {
  let summary = "The gradients of a one-element `output`";
  let description = [{
    `--lazy-autodiff` replaces this op with a reverse sweep. Parameters are
    function arguments; one that the output does not depend on gets zeros.
  }];
  let arguments = (ins Lazy_Tensor:$output, Variadic<Lazy_Tensor>:$parameters);
  let results = (outs Variadic<Lazy_Tensor>:$gradients);
  let assemblyFormat = [{
    $output `wrt` $parameters attr-dict `:` type($output) `wrt` type($parameters)
  }];
  let hasVerifier = 1;
}

def Lazy_ReportIndexOp : Lazy_Op<"report_index", [MemoryEffects<[MemWrite]>]> {
  let summary = "Tells the caller the outcome of an index check";
  let description = [{
    What `--lazy-decompose` leaves of a `lazy.check_index`. `worst` is an `i64`
    scalar: an index that is out of range, or the lowest `i64` if none is.
  }];
  let arguments = (ins Lazy_Tensor:$worst, Lazy_IntAttr:$check);
  let assemblyFormat = "$worst `check` $check attr-dict `:` type($worst)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Kernels and their memory
//===----------------------------------------------------------------------===//

def Lazy_EmptyOp : Lazy_Op<"empty", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Memory whose contents are not yet set";
  let description = [{
    With `arena`, the memory lies at that byte offset in the program's block of
    temporaries, or in `host`: another `lazy.empty`, which is not yet in use.
    Without, it is a buffer of its own.
  }];
  let arguments = (ins Optional<Lazy_Tensor>:$host,
                       OptionalAttr<I64Attr>:$arena);
  let results = (outs Res<Lazy_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`arena` $arena^)? (`in` `(` $host^ `:` type($host) `)`)? attr-dict
    `:` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$type), [{
    $_state.addTypes(type);
  }]>];
  let hasVerifier = 1;
}

def Lazy_KernelOp : Lazy_Op<"kernel", [RecursiveMemoryEffects,
    RecursivelySpeculatable, IsolatedFromAbove, AttrSizedOperandSegments,
    SingleBlock]> {
  let summary = "Primitives that run as one loop nest";
  let description = [{
    The block arguments stand for `inputs`. The first result is the *anchor*:
    its shape gives the loops, and every other result is computed on the way to
    it. A scan or an update can only be the anchor. The `dest` of an update is a
    block argument. A collective or a sort has a kernel to itself.

    `--lazy-plan-memory` adds `into`: for each result, the `lazy.empty` or the
    dead tensor whose memory it takes. It marks a kernel `elided` if that only
    writes a tensor to where it already lies.

    ```mlir
    %0 = lazy.kernel(%x) into(%memory : tensor<f32>)
        : (tensor<8xf32>) -> tensor<f32> {
    ^bb0(%in: tensor<8xf32>):
      %e = lazy.exp %in : tensor<8xf32>
      %s = lazy.sum %e over [0] : tensor<8xf32> -> tensor<f32>
      lazy.yield %s : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Lazy_Tensor>:$inputs,
                       Variadic<Lazy_Tensor>:$into, UnitAttr:$elided);
  let results = (outs Variadic<Lazy_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` (`into` `(` $into^ `:` type($into) `)`)? attr-dict
    `:` functional-type($inputs, $results) $region
  }];
  let extraClassDeclaration = [{
    /// The values in the body that become the results.
    ::mlir::OperandRange getYielded();
    /// The input that the anchor updates, if it is an update.
    ::mlir::OpOperand *getUpdatedInput();
    /// What its collective does, if it has one.
    std::optional<Collective> getCollective();
    bool isSort();
  }];
  let hasRegionVerifier = 1;
}

def Lazy_YieldOp : Lazy_Op<"yield", [Pure, Terminator, ReturnLike,
                                     HasParent<"KernelOp">]> {
  let summary = "The results of a kernel";
  let arguments = (ins Variadic<Lazy_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

//===----------------------------------------------------------------------===//
// Launch plans
//===----------------------------------------------------------------------===//

def Lazy_Buffer : TypeDef<Lazy_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "untyped memory";
}

def Lazy_PlanOp : Lazy_Op<"plan", [IsolatedFromAbove, SingleBlock, Symbol]> {
  let summary = "What is left of a function once its kernels are code";
  let description = [{
    The runtime interprets a plan. It has a buffer for each argument of
    `signature`. `live_ids` holds, for the trailing results that liveness added,
    the `id` of their `lazy.live`.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$signature,
                       DenseI64ArrayAttr:$live_ids);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name $signature `live` $live_ids $region attr-dict";
  let hasRegionVerifier = 1;
}

class Lazy_PlanStep<string mnemonic, list<Trait> traits = []>
    : Lazy_Op<mnemonic, traits # [HasParent<"PlanOp">]>;

def Lazy_AllocOp : Lazy_PlanStep<"alloc"> {
  let summary = "A buffer that exists while the plan runs, or is returned";
  let arguments = (ins Lazy_IntAttr:$bytes);
  let results = (outs Lazy_Buffer:$buffer);
  let assemblyFormat = "$bytes attr-dict";
}

def Lazy_AdvanceOp : Lazy_PlanStep<"advance"> {
  let summary = "`buffer`, from a place that is given when the plan runs";
  let description = [{
    `count` is an argument of the plan that holds an `i64`. The result starts that
    many times `step` bytes into `buffer`, or `most` times if the count is
    negative or larger.
  }];
  let arguments = (ins Lazy_Buffer:$buffer, Lazy_Buffer:$count,
                       Lazy_IntAttr:$step, Lazy_IntAttr:$most);
  let results = (outs Lazy_Buffer:$result);
  let assemblyFormat = "$buffer `by` $count `step` $step `most` $most attr-dict";
}

def Lazy_BlocksOp : Lazy_PlanStep<"blocks"> {
  let summary = "Runs the next launches together, a block of rows at a time";
  let description = [{
    One thread takes a block of `size` of the `rows`, and runs all units of the
    next `launches` launches for it. Each of their addresses moves by its `steps`
    for each row before the block. The last block moves up to be whole. The result
    is `bytes` bytes of the thread's own, for what only these launches need.
  }];
  let arguments = (ins Lazy_IntAttr:$launches, Lazy_IntAttr:$rows,
                       Lazy_IntAttr:$size, Lazy_IntAttr:$bytes);
  let results = (outs Lazy_Buffer:$local);
  let assemblyFormat = [{
    `launches` $launches `rows` $rows `size` $size `bytes` $bytes attr-dict
  }];
}

def Lazy_LaunchOp : Lazy_PlanStep<"launch"> {
  let summary = "Runs a generated function over `units` independent units";
  let description = [{
    The function takes an array of addresses (each of `buffers` plus its byte
    offset), a range of units, and `scratch` bytes that belong to its thread.
    `work` is a rough instruction count, and `copied` the bytes that it only
    moves. A kernel can take several launches; the later are `continued`. A
    function that serves many sizes finds `parameters` at one more address.

    On a GPU a unit is a block of `threads` threads, and the function takes only
    the addresses. `gemm` says that the launch is a plain matrix product, which a
    library may do instead. It lists the numbers of the left, right and result
    buffers; the element types of the operands and of the result; the batch, row,
    column and inner sizes; and the batch, row and column strides of each operand.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Lazy_Buffer>:$buffers,
                       DenseI64ArrayAttr:$offsets, Lazy_IntAttr:$units,
                       Lazy_IntAttr:$work, Lazy_IntAttr:$scratch,
                       Lazy_IntAttr:$copied, UnitAttr:$continued,
                       DefaultValuedAttr<I64Attr, "1">:$threads,
                       OptionalAttr<DenseI64ArrayAttr>:$gemm,
                       OptionalAttr<DenseI64ArrayAttr>:$parameters,
                       OptionalAttr<DenseI64ArrayAttr>:$steps);
  let assemblyFormat = [{
    $callee `(` $buffers `)` `offsets` $offsets `units` $units `work` $work
    `scratch` $scratch `copied` $copied (`continued` $continued^)? attr-dict
  }];
}

def Lazy_StartOp : Lazy_PlanStep<"start", [IsolatedFromAbove, NoTerminator,
                                           SingleBlock]> {
  let summary = "Starts a collective, which goes on beside the next launches";
  let description = [{
    The region holds the collective, on a block argument. Its operand lies in
    `input` and its result in `output`. Collectives finish in the order in which
    they start, and all before the plan does.
  }];
  let arguments = (ins Lazy_Buffer:$input, Lazy_IntAttr:$inputOffset,
                       Lazy_Buffer:$output, Lazy_IntAttr:$outputOffset);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $input `offset` $inputOffset `into` $output `offset` $outputOffset $region
    attr-dict
  }];
}

def Lazy_AwaitOp : Lazy_PlanStep<"await"> {
  let summary = "Waits until the plan's first `count` collectives are finished";
  let arguments = (ins Lazy_IntAttr:$count);
  let assemblyFormat = "$count attr-dict";
}

def Lazy_ReportOp : Lazy_PlanStep<"report"> {
  let summary = "A `lazy.report_index` whose operand lies in a buffer";
  let arguments = (ins Lazy_Buffer:$buffer, Lazy_IntAttr:$offset,
                       Lazy_IntAttr:$check);
  let assemblyFormat = "$buffer `offset` $offset `check` $check attr-dict";
}

def Lazy_FinishOp : Lazy_PlanStep<"finish", [Terminator]> {
  let summary = "Where each result of a plan lies";
  let arguments = (ins Variadic<Lazy_Buffer>:$buffers,
                       DenseI64ArrayAttr:$offsets);
  let assemblyFormat = "`(` $buffers `)` `offsets` $offsets attr-dict";
}

#endif // LATTEN_DIALECT_LAZYOPS_TD
