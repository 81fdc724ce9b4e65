//===- State.h - Named tensors that load and save together ------*- C++ -*-===//

#ifndef LATTEN_API_STATE_H
#define LATTEN_API_STATE_H

#include "latten/API/Tensor.h"

#include <filesystem>
#include <map>

namespace latten {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
using StateDict = std::map<std::string, Tensor>;

struct LoadOptions {
  /// Only the names that start with this are looked at, without it.
  std::string prefix = {};
  bool allowMissing = false;
  bool allowUnexpected = false;
};

/// The names that a load was allowed to pass over.
struct UnmatchedNames {
  std::vector<std::string> missing, unexpected;
};

/// What modules and optimizers have in common.
class Stateful {
public:
  Stateful() = default;
  Stateful(const Stateful &) = delete;
  Stateful &operator=(const Stateful &) = delete;
  virtual ~Stateful();

  /// Detached aliases of the state, with `prefix` before each name.
  StateDict stateDict(const std::string &prefix = {}) const;

  /// Writes `state` into the existing tensors, so their aliases, optimizers and
  /// compiled functions see it. Each keeps its type and device. If a tensor is
  /// missing, unexpected or misshapen, it names it and writes nothing.
  UnmatchedNames loadStateDict(const StateDict &state,
                               const LoadOptions &options = {});

  /// The same from whatever `latten::load` reads, one tensor at a time.
  UnmatchedNames load(const std::filesystem::path &path,
                      const LoadOptions &options = {});
  /// Writes the state as a safetensors file.
  void save(const std::filesystem::path &path) const;

protected:
  /// A tensor that is shared comes once under each of its names.
  virtual NamedTensors listState() const = 0;
  /// Follows a load into `state`, which `listState` gave. Only state that is
  /// listed as copies needs it.
  virtual void finishLoad(const NamedTensors & /*state*/) {}
};

} // namespace latten

#endif // LATTEN_API_STATE_H
