//===- Reductions.cpp - Reductions, scans and products --------------------===//

#include "Bindings.h"

#include <nanobind/stl/pair.h>

using namespace latten;
using namespace latten::python;

/// `function` of `x`, which is cast to `dtype` first and widened no further.
template <typename Function>
static Tensor accumulateAs(std::optional<DType> dtype, const Tensor &x,
                           Function function) {
  auto convert = [&](const Tensor &value) {
    return !dtype || value.dtype() == dtype ? value : astype(value, *dtype);
  };
  return convert(function(convert(x)));
}

static void bindProducts(nb::module_ &module) {
  module.def("matmul", matmul, "Matrix products over the last two axes.");
  module.def("vecdot", vecdot, "x1"_a, "x2"_a, "axis"_a = -1,
             "Dot products along `axis` of the broadcast operands.");
  using List = std::vector<int64_t>;
  module.def(
      "tensordot",
      [](const Tensor &lhs, const Tensor &rhs,
         const std::variant<int64_t, std::pair<List, List>> &axes) {
        if (const auto *lists = std::get_if<1>(&axes))
          return tensordot(lhs, rhs, lists->first, lists->second);
        return tensordot(lhs, rhs, std::get<int64_t>(axes));
      },
      "x1"_a, "x2"_a, "axes"_a = 2,
      "Contracts two lists of axes, or a number of last and first ones.");
  module.def(
      "einsum",
      [](const std::string &equation, const nb::args &operands) {
        return einsum(equation, toTensors(operands));
      },
      "equation"_a, "operands"_a, "NumPy's sum of products over named axes.");
}

void python::bindReductions(nb::module_ &module) {
  auto plain = [&](const char *name, auto *function, const char *doc) {
    module.def(name, function, "x"_a, "axis"_a = nb::none(), nb::kw_only(),
               "keepdims"_a = false, doc);
  };
  plain("min", min, "The least element; NaN if there is one.");
  plain("max", max, "The greatest element; NaN if there is one.");
  plain("argmin", argmin, "The position of the first least element or NaN.");
  plain("argmax", argmax, "The position of the first greatest element or NaN.");
  plain("any", any, "Whether any element is not zero.");
  plain("all", all, "Whether no element is zero.");
  plain("mean", mean, "The arithmetic mean.");
  plain("logsumexp", logsumexp, "The log of the sum of exponentials.");
  plain("count_nonzero", countNonzero, "How many elements are not zero.");

  auto typed = [&](const char *name, auto *function, const char *doc) {
    module.def(
        name,
        [function](const Tensor &x, const Axes &axes,
                   std::optional<DType> dtype, bool keepDims) {
          return accumulateAs(dtype, x, [&](const Tensor &value) {
            return function(value, axes, keepDims);
          });
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
        "keepdims"_a = false, doc);
  };
  typed("sum", sum, "The sum. Integers widen to 64 bits.");
  typed("prod", prod, "The product. Integers widen to 64 bits.");

  auto spread = [&](const char *name, auto *function, const char *doc) {
    module.def(name, function, "x"_a, "axis"_a = nb::none(), nb::kw_only(),
               "keepdims"_a = false, "correction"_a = 0.0, doc);
  };
  spread("var", var, "The variance, over the count less `correction`.");
  spread("std", latten::std, "The square root of `var`.");

  auto scan = [&](const char *name, auto *function, const char *doc) {
    module.def(
        name,
        [function](const Tensor &x, std::optional<int64_t> axis,
                   std::optional<DType> dtype, bool includeInitial) {
          return accumulateAs(dtype, x, [&](const Tensor &value) {
            return function(value, axis, includeInitial);
          });
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
        "include_initial"_a = false, doc);
  };
  scan("cumulative_sum", cumulativeSum, "The running sum.");
  scan("cumulative_prod", cumulativeProd, "The running product.");

  module.def(
      "diff",
      [](const Tensor &x, int64_t axis, int64_t order,
         const std::optional<Tensor> &before,
         const std::optional<Tensor> &after) {
        Tensor whole = before ? concat({*before, x}, axis) : x;
        return diff(after ? concat({whole, *after}, axis) : whole, axis, order);
      },
      "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
      "append"_a = nb::none(), "The differences of neighbours, `n` times.");
  bindProducts(module);
}
