//===- DataParallel.cpp - Training one model on many ranks ----------------===//

#include "Buckets.h"
#include "Composites.h"

#include "llvm/ADT/StringRef.h"

using namespace latten;
using namespace latten::distributed;

using Tensors = std::vector<Tensor>;

static Tensors listTrained(const nn::Module &module) {
  Tensors trained = module.parameters();
  llvm::erase_if(trained, std::not_fn(&Tensor::requiresGrad));
  return trained;
}

/// Runs all that leads to `tensors` as one program. Left pending, a step would
/// be cut at the next sweep, between its gradients and their buckets.
static void finishStepOf(const Tensors &tensors) {
  PooledVector<Ref<Node>> roots;
  for (const Tensor &tensor : tensors)
    roots.push_back(tensor.getImpl().getStorage());
  finishStep(std::move(roots));
}

static void broadcastState(const nn::Module &module) {
  NoGradScope noHistory;
  Tensors state = module.parameters();
  llvm::append_range(state, llvm::make_second_range(module.namedBuffers()));
  for (const Tensor &tensor : state)
    tensor.assign(broadcast(tensor));
  finishStepOf(state);
}

//===----------------------------------------------------------------------===//
// DataParallel
//===----------------------------------------------------------------------===//

DataParallel::DataParallel(nn::Module &module,
                           const DataParallelOptions &options)
    : module(&module), trained(listTrained(module)),
      buckets(std::make_shared<Buckets>("DataParallel", trained,
                                        options.bucketBytes)) {
  broadcastState(module);
}

void DataParallel::averageGradients() const {
  for (const Tensor &parameter : trained)
    if (!parameter.grad().defined())
      resetGrad(parameter, /*toZeros=*/true);
  averageGradients(optim::gradientsOf(trained));
}

void DataParallel::averageGradients(const Tensors &gradients) const {
  buckets->checkGradients(gradients);
  for (auto [position, gradient] : llvm::enumerate(gradients))
    if (!gradient.defined())
      fail("DataParallel: gradient ", position, " is undefined");
  if (!llvm::all_of(trained, std::mem_fn(&Tensor::requiresGrad)))
    fail("DataParallel: a parameter has been frozen or replaced since it was "
         "made; a ShardedOptimizer needs no DataParallel");
  NoGradScope noHistory;
  for (size_t bucket = 0; bucket < buckets->size(); ++bucket) {
    Tensor mean =
        allReduce(buckets->joinGradients(bucket, gradients), ReduceOp::Mean);
    for (auto [position, piece] : llvm::zip_equal(buckets->getMembers(bucket),
                                                  buckets->split(bucket, mean)))
      assignShared(gradients[position], piece);
  }
  finishStepOf(gradients);
}

//===----------------------------------------------------------------------===//
// ShardedOptimizer
//===----------------------------------------------------------------------===//

static constexpr std::string_view Sharded = "ShardedOptimizer";

static Tensor gatherFlat(const Tensor &shard, const Tensor &flat) {
  return allGather(shard, evenSections(flat.size(0)));
}

ShardedOptimizer::ShardedOptimizer(nn::Module &module, const Factory &create,
                                   const ShardedOptions &options)
    : maxNorm(options.maxNorm), trained(listTrained(module)),
      buckets(
          std::make_shared<Buckets>(Sharded, trained, options.bucketBytes)) {
  if (maxNorm && !(*maxNorm >= 0))
    fail(Sharded, ": the largest norm must be 0 or more, not ", *maxNorm);
  broadcastState(module);
  NoGradScope noHistory;
  Tensors shards;
  llvm::DenseMap<TensorImpl *, Tensor> replacements;
  for (size_t bucket = 0; bucket < buckets->size(); ++bucket) {
    Tensors members;
    for (size_t position : buckets->getMembers(bucket))
      members.push_back(trained[position]);
    shards.push_back(shardOf(flats.emplace_back(joinFlat(members))));
    for (auto [member, piece] :
         llvm::zip_equal(members, buckets->split(bucket, flats.back())))
      replacements[&member.getImpl()] = piece.detach();
  }
  local = create ? create(shards) : nullptr;
  if (!local || local->parameters().size() != shards.size())
    fail(Sharded, ": the factory must make an optimizer of the given shards");

  module.replaceTensors([&](const Tensor &tensor) {
    return replacements.lookup_or(&tensor.getImpl(), tensor);
  });
  // Asking for the gradient of a stale handle then throws.
  for (const Tensor &stale : std::exchange(trained, listTrained(module)))
    if (stale.getImpl().isLeaf())
      stale.requireGrad(false);
  finishStepOf(flats);
}

void ShardedOptimizer::zeroGrad() const {
  for (const Tensor &parameter : trained)
    parameter.clearGrad();
}

void ShardedOptimizer::step() { step(optim::gradientsOf(trained)); }

/// This rank's shard of the mean of each bucket, in a wide type.
static Tensors scatterGradients(const Buckets &buckets,
                                const Tensors &gradients) {
  Tensors shards;
  for (size_t bucket = 0; bucket < buckets.size(); ++bucket) {
    Tensor flat = buckets.joinGradients(bucket, gradients);
    // The caller still holds the gradients, which must not be stored twice.
    for (auto [position, piece] : llvm::zip_equal(buckets.getMembers(bucket),
                                                  buckets.split(bucket, flat)))
      if (const Tensor &gradient = gradients[position];
          gradient.defined() && gradient.dtype() == piece.dtype() &&
          !gradient.getImpl().getParent())
        assignShared(gradient, piece);
    shards.push_back(
        castTo(reduceScatter(flat, ReduceOp::Mean), computeType(flat.dtype())));
  }
  return shards;
}

static Tensors clipJointly(Tensors shards, double maxNorm) {
  auto normOf = [](const Tensors &parts) {
    return composite::normOf(parts, 2, Axes::all(), /*keepDims=*/false);
  };
  Tensor factor =
      composite::getClipFactor(normOf({allGather(normOf(shards))}), maxNorm);
  for (Tensor &shard : shards)
    shard = shard * castTo(factor, shard.dtype());
  return shards;
}

void ShardedOptimizer::step(const Tensors &gradients) {
  buckets->checkGradients(gradients);
  NoGradScope noHistory;
  Tensors means = scatterGradients(*buckets, gradients);
  local->step(maxNorm ? clipJointly(std::move(means), *maxNorm)
                      : std::move(means));
  for (auto [flat, shard] : llvm::zip_equal(flats, local->parameters()))
    flat.assign(gatherFlat(shard, flat));
  finishStepOf(flats);
}

namespace {
/// The name "state.<index>.<field>" of an optimizer's tensor.
struct StateName {
  static std::optional<StateName> parse(llvm::StringRef name) {
    size_t index = 0;
    if (!name.consume_front("state.") || name.consumeInteger(10, index))
      return std::nullopt;
    return StateName{index, name.drop_front().str()};
  }
  std::string withIndex(size_t other) const {
    return toText("state.", other, '.', field);
  }
  size_t index;
  std::string field;
};
} // namespace

NamedTensors ShardedOptimizer::listState() const {
  StateDict shards = local->stateDict();
  std::vector<int64_t> bucketOf(trained.size());
  for (size_t bucket = 0; bucket < buckets->size(); ++bucket)
    for (size_t position : buckets->getMembers(bucket))
      bucketOf[position] = static_cast<int64_t>(bucket);
  const Tensor &steps = shards.at("steps");
  NamedTensors state = {
      {"lr", clone(shards.at("lr"))},
      {"steps",
       gatherKnown(steps, 0, fromVector(bucketOf, {}, steps.device()))}};
  for (const auto &[name, shard] : shards) {
    std::optional<StateName> parsed = StateName::parse(name);
    if (!parsed)
      continue;
    size_t bucket = parsed->index;
    for (auto [position, piece] : llvm::zip_equal(
             buckets->getMembers(bucket),
             buckets->split(bucket, gatherFlat(shard, flats[bucket]))))
      state.emplace_back(parsed->withIndex(position), piece);
  }
  return state;
}

void ShardedOptimizer::finishLoad(const NamedTensors &state) {
  StateDict whole(state.begin(), state.end());
  std::vector<int64_t> counts = whole.at("steps").toVector<int64_t>(), steps;
  for (size_t bucket = 0; bucket < buckets->size(); ++bucket) {
    size_t first = buckets->getMembers(bucket).front();
    steps.push_back(counts[first]);
    for (size_t position : buckets->getMembers(bucket))
      if (counts[position] != counts[first])
        fail(Sharded, ": the parameters ", first, " and ", position,
             " share a bucket, but have had ", counts[first], " and ",
             counts[position], " steps");
  }
  StateDict shards = {{"lr", whole.at("lr")}, {"steps", fromVector(steps)}};
  for (const auto &[name, shard] : local->stateDict()) {
    std::optional<StateName> parsed = StateName::parse(name);
    if (!parsed)
      continue;
    Tensors parts;
    for (size_t position : buckets->getMembers(parsed->index))
      parts.push_back(whole.at(parsed->withIndex(position)));
    shards[name] = shardOf(joinFlat(parts));
  }
  local->loadStateDict(shards);
}
