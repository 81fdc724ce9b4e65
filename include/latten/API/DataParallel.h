//===- DataParallel.h - Training one model on many ranks --------*- C++ -*-===//
//
// Each rank has a copy of a module, and trains it on its own part of a batch.
// Gradients travel in flat buckets, each as soon as the backward pass fills it.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_DATAPARALLEL_H
#define LATTEN_API_DATAPARALLEL_H

#include "latten/API/Module.h"
#include "latten/API/Optim.h"

namespace latten::distributed {

class Buckets;

struct DataParallelOptions {
  /// A bucket is closed once it has this many bytes. 0 takes an eighth of the
  /// parameters, but from 1 to 32 MiB.
  int64_t bucketBytes = 0;
};

/// Averages a module's gradients, for any optimizer to use.
class DataParallel {
public:
  /// Gives every rank the parameters and buffers of rank 0.
  explicit DataParallel(nn::Module &module,
                        const DataParallelOptions &options = {});

  nn::Module &getModule() const { return *module; }
  /// Those that need a gradient, in the module's order.
  const std::vector<Tensor> &parameters() const { return trained; }

  /// Makes each parameter's `grad` the mean of those of all ranks. A missing
  /// one counts as zeros.
  void averageGradients() const;
  /// The same, in place, for a gradient of each of `parameters`.
  void averageGradients(const std::vector<Tensor> &gradients) const;

private:
  nn::Module *module;
  std::vector<Tensor> trained;
  std::shared_ptr<const Buckets> buckets;
};

struct ShardedOptions {
  /// Clips the mean gradients to this joint 2-norm, as `optim::clipNorm` does.
  std::optional<double> maxNorm = std::nullopt;
  /// As for `DataParallel`.
  int64_t bucketBytes = 0;
};

/// Does the work of both a `DataParallel` and an optimizer, whose state it
/// divides among the ranks. It shows that state whole, as the plain optimizer
/// of `parameters` would, so a checkpoint suits any number of ranks. Every rank
/// must therefore take part in `stateDict`, `save` and the loads.
class ShardedOptimizer : public Stateful {
public:
  /// Makes the optimizer of this rank's shards. It must treat each element
  /// alike, as SGD and AdamW do.
  using Factory =
      std::function<std::shared_ptr<optim::Optimizer>(std::vector<Tensor>)>;

  /// Gives every rank the parameters and buffers of rank 0, and replaces the
  /// parameters that need a gradient by views of flat buckets. So make it after
  /// `Module::to`, and before compiling.
  ShardedOptimizer(nn::Module &module, const Factory &create,
                   const ShardedOptions &options = {});

  /// Updates the parameters by the mean over the ranks of each one's `grad`. A
  /// missing one counts as zeros.
  void step();
  /// The same with this rank's gradient for each of `parameters`.
  void step(const std::vector<Tensor> &gradients);
  void zeroGrad() const;

  /// Those that need a gradient, in the module's order.
  const std::vector<Tensor> &parameters() const { return trained; }
  double getLearningRate() const { return local->getLearningRate(); }
  void setLearningRate(const Operand &value) { local->setLearningRate(value); }

private:
  NamedTensors listState() const override;
  void finishLoad(const NamedTensors &state) override;

  std::optional<double> maxNorm;
  std::vector<Tensor> trained;
  std::shared_ptr<const Buckets> buckets;
  /// The parameters of each bucket, as one vector.
  std::vector<Tensor> flats;
  /// Its parameters are this rank's shard of each of `flats`.
  std::shared_ptr<optim::Optimizer> local;
};

/// A `ShardedOptimizer::Factory`: `shard<optim::AdamW>({.learningRate = 0.1})`.
template <std::derived_from<optim::Optimizer> Optimizer>
ShardedOptimizer::Factory
shard(const typename Optimizer::OptionsType &options = {}) {
  return [options](std::vector<Tensor> shards) {
    return std::make_shared<Optimizer>(std::move(shards), options);
  };
}

} // namespace latten::distributed

#endif // LATTEN_API_DATAPARALLEL_H
