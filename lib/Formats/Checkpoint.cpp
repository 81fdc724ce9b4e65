//===- Checkpoint.cpp - Tensors in one or more files ----------------------===//

#include "latten/Formats/Checkpoint.h"
#include "JSON.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <filesystem>
#include <set>

using namespace latten;
namespace fs = std::filesystem;

/// Hugging Face's usual names win, and otherwise there must be no choice.
static fs::path findInFolder(const fs::path &folder) {
  std::set<std::string> names;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem), end;
       !problem && entry != end; entry.increment(problem))
    if (std::string name = entry->path().filename(); !name.starts_with('.'))
      names.insert(name);
  if (problem)
    throw FileError(folder, problem);

  for (const char *usual :
       {"model.safetensors", "model.safetensors.index.json"})
    if (names.contains(usual))
      return folder / usual;
  for (const char *suffix : {".safetensors.index.json", ".safetensors"}) {
    auto found = llvm::filter_to_vector(
        names, [&](const std::string &name) { return name.ends_with(suffix); });
    if (found.size() > 1)
      fail(folder.native(),
           ": name one of its files: ", llvm::join(found, ", "));
    if (found.size() == 1)
      return folder / found[0];
  }
  fail(folder.native(), ": the folder has no safetensors file or index");
}

/// The tensors that `index` assigns to each shard.
static std::map<std::string, std::set<std::string>>
readIndex(const InputFile &index) {
  llvm::json::Object root = readJSONObject(index, 0, index.size(), "index");
  const llvm::json::Object *weights = root.getObject("weight_map");
  if (!weights)
    index.reject("the index has no 'weight_map'");
  std::map<std::string, std::set<std::string>> shards;
  for (const auto &[name, value] : *weights) {
    fs::path shard = value.getAsString().value_or("").str();
    // Links may lead anywhere: Hugging Face's cache is made of them.
    if (shard.empty() || shard.is_absolute() ||
        llvm::is_contained(shard, fs::path("..")))
      index.reject("tensor '", name.str(), "': the shard '", shard.native(),
                   "' is not a file in the folder of the index");
    shards[shard].insert(name.str());
  }
  return shards;
}

std::list<SafetensorsFile> latten::openCheckpoint(const std::string &given) {
  std::error_code ignored;
  fs::path path =
      fs::is_directory(given, ignored) ? findInFolder(given) : fs::path(given);
  std::list<SafetensorsFile> files;
  if (path.extension() != ".json") {
    files.emplace_back(path);
    return files;
  }
  for (const auto &[name, tensors] : readIndex(InputFile(path))) {
    SafetensorsFile &shard = files.emplace_back(path.parent_path() / name);
    for (const std::string &tensor : tensors)
      if (!shard.entries.contains(tensor))
        shard.file.reject("the index puts tensor '", tensor,
                          "' here, but it is missing");
    std::erase_if(shard.entries, [&](const auto &entry) {
      return !tensors.contains(entry.first);
    });
  }
  return files;
}
