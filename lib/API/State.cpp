//===- State.cpp - Named tensors that load and save together --------------===//

#include "Recording.h"

#include "latten/Formats/Checkpoint.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace latten;

using Descs = std::map<std::string, TensorDesc>;

Stateful::~Stateful() = default;

StateDict Stateful::stateDict(const std::string &prefix) const {
  StateDict state;
  for (const auto &[name, tensor] : listState())
    state.emplace(prefix + name, tensor.detach());
  return state;
}

void Stateful::save(const std::filesystem::path &path) const {
  // `transformers` looks for this.
  latten::save(path, stateDict(), {{"format", "pt"}});
}

static std::string listSome(llvm::ArrayRef<std::string> names) {
  constexpr size_t mostShown = 5;
  std::string text =
      "'" + llvm::join(names.take_front(mostShown), "', '") + "'";
  return names.size() > mostShown
             ? toText(text, " and ", names.size() - mostShown, " more")
             : text;
}

namespace {
/// Which of the given tensors goes where.
struct Matching {
  /// Throws, with `origin` in the message, unless the two suit each other.
  Matching(const NamedTensors &state, const Descs &given,
           const LoadOptions &options, const std::string &origin);

  NamedTensors targets;
  UnmatchedNames unmatched;
};
} // namespace

Matching::Matching(const NamedTensors &state, const Descs &given,
                   const LoadOptions &options, const std::string &origin) {
  std::set<std::string> known;
  // Any one name of a tied tensor is enough; checkpoints leave out the others.
  llvm::DenseSet<TensorImpl *> covered;
  for (const auto &[ownName, tensor] : state) {
    auto found = given.find(*known.insert(options.prefix + ownName).first);
    if (found == given.end())
      continue;
    const auto &[name, desc] = *found;
    if (desc.shape != tensor.shape())
      fail(origin, ": '", name, "' has the shape ", desc.shape, ", but ",
           tensor.shape(), " is needed");
    if (isFloat(desc.dtype) != isFloat(tensor.dtype()))
      fail<Error::Kind::Type>(origin, ": '", name, "' is ", desc.dtype,
                              ", but ", tensor.dtype(), " is needed");
    covered.insert(&tensor.getImpl());
    targets.emplace_back(name, tensor);
  }
  for (const auto &[ownName, tensor] : state)
    if (!covered.contains(&tensor.getImpl()))
      unmatched.missing.push_back(options.prefix + ownName);
  for (const std::string &name : llvm::make_first_range(given))
    if (name.starts_with(options.prefix) && !known.contains(name))
      unmatched.unexpected.push_back(name);

  std::vector<std::string> faults;
  if (!options.allowMissing && !unmatched.missing.empty())
    faults.push_back("missing " + listSome(unmatched.missing));
  if (!options.allowUnexpected && !unmatched.unexpected.empty())
    faults.push_back("unexpected " + listSome(unmatched.unexpected));
  if (!faults.empty())
    fail(origin, ": ", llvm::join(faults, "; "));
}

UnmatchedNames Stateful::loadStateDict(const StateDict &state,
                                       const LoadOptions &options) {
  Descs descs;
  for (const auto &[name, tensor] : state) {
    if (!tensor.defined())
      fail("loadStateDict: the tensor '", name, "' is undefined");
    descs.emplace(name, tensor.desc());
  }
  NamedTensors own = listState();
  Matching matching(own, descs, options, "loadStateDict");
  NoGradScope noHistory;
  // `state` may alias the targets, so all of it is read before any write.
  std::vector<Tensor> values, targets;
  for (const auto &[name, target] : matching.targets) {
    values.push_back(clone(state.at(name).to(target.device())));
    targets.push_back(target);
  }
  for (auto [target, value] : llvm::zip(targets, values))
    target.assign(value);
  // A cast that stayed lazy would be done again in every use.
  materialize(targets);
  finishLoad(own);
  return matching.unmatched;
}

UnmatchedNames Stateful::load(const std::filesystem::path &path,
                              const LoadOptions &options) {
  std::list<SafetensorsFile> shards = openCheckpoint(path);
  Descs descs;
  std::map<std::string, const SafetensorsFile *> shardOf;
  for (const SafetensorsFile &shard : shards) {
    for (const auto &[name, entry] : shard.entries) {
      descs.emplace(name, entry.desc);
      shardOf.emplace(name, &shard);
    }
  }
  NamedTensors own = listState();
  Matching matching(own, descs, options, path.string());
  NoGradScope noHistory;
  for (const auto &[name, target] : matching.targets) {
    const SafetensorsFile &shard = *shardOf.at(name);
    const auto &[desc, offset] = shard.entries.at(name);
    target.assign(wrapStored(desc, shard.file.readArray(offset, desc).memory)
                      .to(target.device()));
    materialize(target);
  }
  finishLoad(own);
  return matching.unmatched;
}
