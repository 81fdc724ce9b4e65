//===- Distributed.cpp - Collectives and data-parallel training -----------===//

#include "NN.h"

#include <nanobind/stl/shared_ptr.h>

using namespace latten;
using namespace latten::distributed;
using namespace latten::python;

using Sections = std::optional<std::vector<int64_t>>;

static ReduceOp toReduceOp(const std::string &name) {
  std::optional<ReduceOp> op = parseReduceOp(name);
  if (!op)
    throw nb::value_error(
        ("op must be 'sum', 'mean', 'prod', 'max' or 'min', not '" + name + "'")
            .c_str());
  return *op;
}

static void bindCollectives(nb::module_ &module) {
  module.def("init", init, nb::call_guard<WithoutGIL>(),
             "Joins the processes that `mpirun` has started, if it has.");
  module.def("rank", rank, "This process's number in the group.");
  module.def("world_size", worldSize, "How many processes the group has.");
  module.def("local_rank", localRank,
             "The rank among the processes on this machine.");
  module.def("even_sections", evenSections, "size"_a,
             "How much of an axis of `size` each rank has by default.");
  module.def("shard_of", shardOf, "x"_a,
             "This rank's even section of the first axis, as a view.");
  module.def(
      "all_reduce",
      [](const Tensor &x, const std::string &op) {
        return allReduce(x, toReduceOp(op));
      },
      "x"_a, "op"_a = "sum",
      "The sum, mean, prod, max or min of the `x` of all ranks.");
  module.def(
      "reduce_scatter",
      [](const Tensor &x, const std::string &op, const Sections &sections) {
        return reduceScatter(x, toReduceOp(op),
                             sections.value_or(std::vector<int64_t>()));
      },
      "x"_a, "op"_a = "sum", nb::kw_only(), "sections"_a = nb::none(),
      "This rank's section of the first axis of `all_reduce(x, op)`.");
  module.def(
      "all_gather",
      [](const Tensor &x, const Sections &sections) {
        return allGather(x, sections.value_or(std::vector<int64_t>()));
      },
      "x"_a, nb::kw_only(), "sections"_a = nb::none(),
      "The `x` of all ranks, joined along the first axis.\n\n"
      "If they differ in length, `sections` must list the length on each "
      "rank.");
  module.def("broadcast", broadcast, "x"_a, "root"_a = 0,
             "The `x` of the rank `root`.");
}

static void bindWrapper(nb::module_ &module) {
  nb::class_<DataParallel>(
      module, "DataParallel",
      "Starts a module the same on all ranks, and averages its gradients.")
      .def(
          "__init__",
          [](DataParallel *self, nn::Module &wrapped, int64_t bucketBytes) {
            new (self) DataParallel(wrapped, {bucketBytes});
          },
          "module"_a, nb::kw_only(), "bucket_bytes"_a = 0,
          nb::keep_alive<1, 2>())
      .def_prop_ro("module", &DataParallel::getModule, nb::rv_policy::none)
      .def(
          "__call__",
          [](const DataParallel &self, const nb::args &arguments,
             const nb::kwargs &keywords) {
            return nb::find(self.getModule())(*arguments, **keywords);
          },
          nb::sig("def __call__(self, *args: typing.Any, **kwargs: typing.Any) "
                  "-> typing.Any"))
      .def(
          "parameters",
          [](const DataParallel &self) { return Tensors(self.parameters()); },
          "Those that need a gradient.")
      .def(
          "average_gradients",
          [](const DataParallel &self, const std::optional<Tensors> &given) {
            given ? self.averageGradients(*given) : self.averageGradients();
          },
          "gradients"_a = nb::none(),
          "Averages `gradients`, or else each `grad`, over the ranks in "
          "place.");
}

static void bindOptimizer(nb::module_ &module) {
  nb::class_<ShardedOptimizer, Stateful>(
      module, "ShardedOptimizer",
      "Averages gradients, and keeps only this rank's part of the state of\n"
      "`optimizer_class(shards, **options)`. It replaces the parameters.")
      .def(
          "__init__",
          [](ShardedOptimizer *self, nn::Module &wrapped,
             const nb::callable &optimizerClass, std::optional<double> maxNorm,
             int64_t bucketBytes, const nb::kwargs &options) {
            auto create = [&](const Tensors &shards) {
              std::shared_ptr<optim::Optimizer> made;
              nb::try_cast(optimizerClass(shards, **options), made);
              return made;
            };
            new (self)
                ShardedOptimizer(wrapped, create, {maxNorm, bucketBytes});
          },
          "module"_a, "optimizer_class"_a, nb::kw_only(),
          "max_norm"_a = nb::none(), "bucket_bytes"_a = 0, "options"_a)
      .def("step", stepWith<ShardedOptimizer>, "gradients"_a = nb::none(),
           "Applies the mean over the ranks of `gradients`, or of each `grad`.")
      .def("zero_grad", &ShardedOptimizer::zeroGrad,
           "Clears each parameter's `grad`.")
      .def(
          "parameters",
          [](const ShardedOptimizer &self) {
            return Tensors(self.parameters());
          },
          "The tensors that it updates.")
      .def_prop_rw("lr", &ShardedOptimizer::getLearningRate,
                   &ShardedOptimizer::setLearningRate,
                   "The learning rate, which may be set at any time.");
}

void python::bindDistributed(nb::module_ &parent) {
  nb::module_ module = parent.def_submodule("_distributed");
  bindCollectives(module);
  bindWrapper(module);
  bindOptimizer(module);
}
