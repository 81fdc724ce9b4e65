//===- Passes.td - Passes within the lazy dialect ----------*- tablegen -*-===//

#ifndef LATTEN_TRANSFORMS_PASSES_TD
#define LATTEN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Lazy_Pass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::latten::lazy::LazyDialect"];
}

def AutodiffPass : Lazy_Pass<"lazy-autodiff"> {
  let summary = "Expand each `lazy.grad` into a reverse sweep";
  let description = [{
    Uses the gradient rules and the sweep that `backward` uses. Gradients do not
    cross a `lazy.detach`. Requests are expanded in order, so one can
    differentiate the result of another.
  }];
}

def FoldDetachPass : Lazy_Pass<"lazy-fold-detach"> {
  let summary = "Remove each `lazy.detach` that feeds no `lazy.grad`";
}

def SplitToViewsPass : Lazy_Pass<"lazy-split-to-views"> {
  let summary = "Turn the pieces of a `lazy.split_by_ref` into slices";
  let description = [{
    A slice is an offset and strides in the kernel that reads it, so no piece is
    copied. Adjacent slices that a `lazy.concat` joins become one slice.
  }];
}

def ResolveLivenessPass : Lazy_Pass<"lazy-resolve-liveness"> {
  let summary = "Decide what is stored, what stays lazy and what is dead";
  let description = [{
    A value marked by `lazy.live` stays lazy if it is cheap to compute again and
    keeps no large dead argument in memory. Otherwise it becomes an extra
    result. A `lazy.owned` argument that nothing live needs becomes
    `lazy.donated`. Ops that no result needs are erased.

    Without this pass, `--lazy-fuse` stores every marked value.
  }];
}

def SimplifyPass : Lazy_Pass<"lazy-simplify"> {
  let summary = "Fold ops, merge equal ones and erase dead ones, in one walk";
}

def DecomposePass : Lazy_Pass<"lazy-decompose"> {
  let summary = "Rewrite the cases that kernels do not handle";
  let description = [{
    - An empty result becomes a `lazy.empty`, and a reduction of nothing a
      constant.
    - A `lazy.concat` becomes writes into a `lazy.empty`, so that each producer
      can store straight into its part.
    - A `lazy.check_index` becomes arithmetic and a `lazy.report_index`.
    - Sums, products, scans and matrix products of half types go through `f32`.
    - A matrix product with a vector or a short inner axis becomes a sum.
    - A `lazy.attend` becomes a softmax and a product.
    - A collective gets a kernel of its own, or in a group of one is its input.
    - A `lazy.sort` gets a kernel of its own.
  }];
}

def ExpandSortPass : Lazy_Pass<"lazy-expand-sort"> {
  let summary = "Rewrite each sort as a network of comparisons";
  let description = [{
    A bitonic network takes about log2(n)^2 / 2 rounds, each of a gather and
    pointwise ops. It serves the targets that have no kernel for `lazy.sort`.
  }];
}

def SinkPermutesPass : Lazy_Pass<"lazy-sink-permutes"> {
  let summary = "Do pointwise ops in the order of axes that their data has";
  let description = [{
    A pointwise op on the permuted result of a product or a reduction moves in
    front of the permutation. It can then be that kernel's epilogue, and a chain
    of convolutions keeps its channels innermost. A product that is only written
    transposed, as into a bucket of gradients, swaps its factors instead.
  }];
}

def FormAttentionPass : Lazy_Pass<"lazy-form-attention"> {
  let summary = "Turn a softmax between two products into a `lazy.attend`";
  let description = [{
    Applies where nothing else reads the scores or the weights. Runs after
    `--lazy-simplify`.
  }];
}

def FusePass : Lazy_Pass<"lazy-fuse"> {
  let summary = "Group primitives into `lazy.kernel` ops";
  let description = [{
    Works from the results backward. An op joins the kernels of its users when
    computing it there, perhaps more than once, is cheaper than storing it. A
    reduction joins only where it is computed exactly once per element, which
    stitches softmax and layer norm into one kernel each. A large value that
    several kernels read is computed again in each, if that takes a few
    instructions and only values that are stored anyway. Runs after
    `--lazy-decompose`.
  }];
}

def PlanMemoryPass : Lazy_Pass<"lazy-plan-memory"> {
  let summary = "Order the kernels and give each result its memory";
  let description = [{
    Kernels that free memory run first. A result overwrites a dead operand when
    the kernel reads each of its elements only to compute that same element.
    Other temporaries are packed into the buffers of results that come later, and
    into one arena. An update whose destination is still needed gets a copy of
    it. A part of a concatenation that has a kernel of its own is stored in its
    place. Collectives keep their order, and start as early as they can. The
    function's attribute `lazy.planned_bytes` is what the program
    allocates, and `lazy.live_bytes` the most of that in use at once. Runs after
    `--lazy-fuse`.
  }];
}

#endif // LATTEN_TRANSFORMS_PASSES_TD
