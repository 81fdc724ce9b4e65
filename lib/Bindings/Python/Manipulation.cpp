//===- Manipulation.cpp - Changing shapes and joining tensors -------------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

using OptionalAxis = std::optional<int64_t>;

static void bindViews(nb::module_ &module) {
  module.def(
      "reshape",
      [](const Tensor &x, const Shape &shape, std::optional<bool> copy) {
        Tensor result = reshape(x, shape);
        if (copy == false && !result.aliases(x))
          throw nb::value_error("copy=False, but no strides give that shape");
        return copy == true ? clone(result) : result;
      },
      "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
      "A view if strides allow it, else a copy. One size may be -1.");
  module.def("permute_dims", permuteDims, "x"_a, "axes"_a,
             "A view with the axes in the given order.");
  module.def(
      "matrix_transpose", [](const Tensor &x) { return transpose(x); },
      "A view with the last two axes swapped.");
  module.def("moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
             "A view with some axes moved; the others keep their order.");
  module.def("expand_dims", expandDims, "x"_a, "axis"_a = 0,
             "A view with a new axis of size 1.");
  module.def("squeeze", squeeze, "x"_a, "axis"_a = nb::none(),
             "A view without the given axes of size 1.");
  module.def("flip", flip, "x"_a, "axis"_a = nb::none(),
             "A view with the given axes reversed.");
  module.def("broadcast_to", broadcastTo, "x"_a, "shape"_a,
             "A view that repeats `x`, and cannot be written.");
  module.def(
      "broadcast_arrays",
      [](const nb::args &arrays) { return broadcastArrays(toTensors(arrays)); },
      "Views of the tensors, in their common shape.");
  module.def(
      "meshgrid",
      [](const nb::args &arrays, const std::string &indexing) {
        if (indexing != "xy" && indexing != "ij")
          throw nb::value_error("indexing must be 'xy' or 'ij'");
        return meshgrid(toTensors(arrays), indexing == "xy");
      },
      "arrays"_a, "indexing"_a = "xy",
      "Spreads each vector along an axis of its own.");
  module.def(
      "unstack",
      [](const Tensor &x, int64_t axis) { return toTuple(unstack(x, axis)); },
      "x"_a, "axis"_a = 0, "A view of each item of `axis`.");
  for (const char *name : {"split", "split_by_ref"})
    module.def(
        name,
        [](const Tensor &x,
           const std::variant<int64_t, std::vector<int64_t>> &pieces,
           int64_t axis) {
          return std::visit(
              [&](const auto &given) { return splitByRef(x, given, axis); },
              pieces);
        },
        "x"_a, "count_or_sections"_a, "axis"_a = 0,
        "Views of equal pieces, or of pieces with the given sizes, one of "
        "which may be -1.");
}

void python::bindManipulation(nb::module_ &module) {
  bindViews(module);
  module.def(
      "concat",
      [](Tensors parts, OptionalAxis axis) {
        if (!axis)
          for (Tensor &part : parts)
            part = reshape(part, {part.numElements()});
        return concat(parts, axis.value_or(0));
      },
      "arrays"_a, "axis"_a.none() = 0,
      "Joins tensors along `axis`, or flattened if that is None.");
  module.def("stack", stack, "arrays"_a, "axis"_a = 0,
             "Joins tensors along a new axis.");
  module.def("tile", tile, "x"_a, "repetitions"_a,
             "Repeats all of `x` along each axis.");
  module.def(
      "repeat",
      [](const Tensor &x, const std::variant<Tensor, int64_t> &counts,
         OptionalAxis axis) {
        return std::visit(
            [&](const auto &given) { return repeat(x, given, axis); }, counts);
      },
      "x"_a, "repeats"_a, "axis"_a = nb::none(),
      "Repeats each item of `axis`, or each element.");
  module.def(
      "roll",
      [](const Tensor &x, const Dims &shifts, const Axes &axes) {
        return roll(x, shifts, axes.get());
      },
      "x"_a, "shift"_a, "axis"_a = nb::none(),
      "Rotates the given axes, or the elements in row-major order.");
  module.def("pad", pad, "x"_a, "before"_a, "after"_a, "value"_a = 0,
             "Adds `before[i]` and `after[i]` elements at the ends of axis i.");
  module.def("tril", tril, "x"_a, "k"_a = 0,
             "Zeros what lies above the `k`th diagonal of each matrix.");
  module.def("triu", triu, "x"_a, "k"_a = 0,
             "Zeros what lies below the `k`th diagonal of each matrix.");
}
