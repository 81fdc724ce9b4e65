//===- Indexing.cpp - Brackets, searching and sorting ---------------------===//

#include "Bindings.h"

using namespace latten;
using namespace latten::python;

static Slice toSlice(nb::handle object) {
  Py_ssize_t start = 0, stop = 0, step = 0;
  // A bound that is left out becomes one that is clamped to the same end.
  if (PySlice_Unpack(object.ptr(), &start, &stop, &step))
    throw nb::python_error();
  return {start, stop, step};
}

static AnyIndex toIndex(nb::handle item, Device device) {
  if (item.is_none())
    return Index(NewAxis);
  if (item.is(nb::ellipsis()))
    return Index(Ellipsis);
  if (PySlice_Check(item.ptr()))
    return Index(toSlice(item));
  if (std::optional<Scalar> number = toScalar(item);
      number && !number->isBool()) {
    if (number->isFloat() || !number->fits(DType::Int64))
      throw nb::index_error("an index must be an integer that fits int64");
    return Index(number->as<int64_t>());
  }
  DeviceScope scope(device);
  bool isEmptyList = PyList_Check(item.ptr()) && nb::len(item) == 0;
  return isEmptyList ? zeros({0}, DType::Int64) : toTensor(item);
}

namespace {
/// What stands between brackets.
struct Key {
  Key(nb::handle key, Device device) {
    if (PyTuple_Check(key.ptr()))
      for (nb::handle item : nb::borrow<nb::tuple>(key))
        items.push_back(toIndex(item, device));
    else
      items.push_back(toIndex(key, device));
    // Only tensors can hold an index that is found to be wrong later.
    if (std::ranges::any_of(items, [](const AnyIndex &item) {
          return std::holds_alternative<Tensor>(item);
        }))
      caller = getCaller();
  }
  std::vector<AnyIndex> items;
  std::source_location caller;
};
} // namespace

/// Makes a named tuple of tensors, and returns its class.
static nb::handle defineResult(nb::module_ &module, const char *name,
                               const char *fields) {
  module.attr(name) =
      nb::module_::import_("collections")
          .attr("namedtuple")(name, fields, "module"_a = "latten._latten");
  return module.attr(name);
}

static void bindUnique(nb::module_ &module) {
  module.def("unique_values", uniqueValues, "The distinct values, ascending.");
  module.def(
      "unique_all",
      [result = defineResult(module, "UniqueAll",
                             "values indices inverse_indices counts")](
          const Tensor &x) {
        auto [values, indices, inverse, counts] = uniqueAll(x);
        return result(values, indices, inverse, counts);
      },
      nb::sig("def unique_all(x: Tensor, /) -> UniqueAll"),
      "The distinct values, with their first positions, inverse and counts.");
  module.def(
      "unique_counts",
      [result = defineResult(module, "UniqueCounts", "values counts")](
          const Tensor &x) {
        Unique unique = uniqueAll(x);
        return result(unique.values, unique.counts);
      },
      nb::sig("def unique_counts(x: Tensor, /) -> UniqueCounts"),
      "The distinct values, and how often each occurs.");
  module.def(
      "unique_inverse",
      [result = defineResult(module, "UniqueInverse",
                             "values inverse_indices")](const Tensor &x) {
        Unique unique = uniqueAll(x);
        return result(unique.values, unique.inverseIndices);
      },
      nb::sig("def unique_inverse(x: Tensor, /) -> UniqueInverse"),
      "The distinct values, and the position of each element among them.");
}

static void bindSorting(nb::module_ &module) {
  auto defineSort = [&](const char *name, auto *function, const char *doc) {
    module.def(
        name,
        [function](const Tensor &x, int64_t axis, bool descending, bool) {
          return function(x, axis, descending);
        },
        "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false,
        "stable"_a = true, doc);
  };
  defineSort("sort", sort, "A stable sort, in which NaN is the largest.");
  defineSort("argsort", argsort, "The positions that would sort `x`.");
  module.def(
      "topk",
      [result = defineResult(module, "TopK", "values indices")](
          const Tensor &x, int64_t k, int64_t axis, bool largest) {
        auto [values, indices] = topk(x, k, axis, largest);
        return result(values, indices);
      },
      "x"_a, "k"_a, "axis"_a = -1, "largest"_a = true,
      nb::sig("def topk(x: Tensor, k: int, axis: int = -1, "
              "largest: bool = True) -> TopK"),
      "The `k` most extreme elements along `axis`, and their positions.");
  module.def(
      "searchsorted",
      [](const Tensor &x, const Tensor &values, const std::string &side,
         const std::optional<Tensor> &sorter) {
        if (side != "left" && side != "right")
          throw nb::value_error("side must be 'left' or 'right'");
        return searchsorted(sorter ? take(x, *sorter, 0, getCaller()) : x,
                            values, side == "right");
      },
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none(),
      "Where each of `x2` could be inserted in the ascending vector `x1`.");
  module.def(
      "nonzero", [](const Tensor &x) { return toTuple(nonzero(x)); },
      "For each axis, the positions of the non-zero elements.");
}

void python::bindIndexing(nb::module_ &module, TensorClass &tensor) {
  tensor.def(
      "__getitem__",
      [](const Tensor &x, nb::handle object) {
        Key key(object, x.device());
        return indexWith(x, key.items, key.caller);
      },
      "key"_a.none());
  tensor.def(
      "__setitem__",
      [](const Tensor &x, nb::handle object, nb::handle value) {
        Key key(object, x.device());
        if (std::optional<Number> number = toNumber(value))
          return assignWith(x, key.items, *number, key.caller);
        DeviceScope scope(x.device());
        assignWith(x, key.items, toTensor(value, x.dtype()), key.caller);
      },
      "key"_a.none(), "value"_a);

  module.def(
      "take",
      [](const Tensor &x, const Tensor &indices, std::optional<int64_t> axis) {
        if (!axis && x.rank() != 1)
          throw nb::value_error("take needs an axis, except for a vector");
        return take(x, indices, axis.value_or(0), getCaller());
      },
      "x"_a, "indices"_a, "axis"_a = nb::none(),
      "Whole slices: the shape of `indices` takes the place of `axis`.");
  module.def(
      "take_along_axis",
      [](const Tensor &x, const Tensor &indices, int64_t axis) {
        return gather(x, axis, indices, getCaller());
      },
      "x"_a, "indices"_a, "axis"_a = -1,
      "Single elements: for axis 1, `x[i, indices[i, j]]`.");
  auto defineScatter = [&](const char *name, auto *function, const char *doc) {
    module.def(
        name,
        [function](const Tensor &x, int64_t axis, const Tensor &indices,
                   Operand values) {
          return function(x, axis, indices, values, getCaller());
        },
        "x"_a, "axis"_a, "indices"_a, "values"_a, doc);
  };
  defineScatter("scatter", scatter,
                "A copy with `values` at `indices`; the last of equals wins.");
  defineScatter("scatter_add", scatterAdd,
                "A copy with `values` added at `indices`.");
  bindUnique(module);
  bindSorting(module);
}
