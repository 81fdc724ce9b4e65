//===- Files.cpp - Loading and saving tensors -----------------------------===//

#include "Recording.h"

#include "latten/Formats/Checkpoint.h"
#include "latten/Formats/Npy.h"

using namespace latten;

static Tensor toTensor(StoredArray array) {
  return wrapStored(array.desc, std::move(array.memory)).to(getDefaultDevice());
}

/// The row-major elements of `tensor`, which are copied only if they must be.
static Memory getElements(const Tensor &tensor) {
  if (tensor.isContiguous() && tensor.device().isCPU())
    return {nullptr,
            static_cast<std::byte *>(const_cast<void *>(tensor.data()))};
  Memory copy = Memory::allocate(tensor.desc().numBytes());
  tensor.copyTo(copy.data);
  return copy;
}

void latten::save(const std::filesystem::path &path,
                  const std::map<std::string, Tensor> &tensors,
                  const std::map<std::string, std::string> &metadata) {
  std::map<std::string, TensorDesc> descs;
  for (const auto &[name, tensor] : tensors) {
    if (!tensor.defined())
      fail("save: the tensor '", name, "' is undefined");
    descs.emplace(name, tensor.desc());
  }
  materialize(llvm::to_vector(llvm::make_second_range(tensors)));
  writeSafetensors(
      path, descs, metadata,
      [&](const std::string &name, llvm::raw_ostream &stream) {
        const Tensor &tensor = tensors.at(name);
        stream.write(reinterpret_cast<const char *>(getElements(tensor).data),
                     tensor.desc().numBytes());
      });
}

std::map<std::string, Tensor> latten::load(const std::filesystem::path &path) {
  std::map<std::string, Tensor> tensors;
  for (const SafetensorsFile &shard : openCheckpoint(path))
    for (const auto &[name, entry] : shard.entries)
      tensors.emplace(name,
                      toTensor(shard.file.readArray(entry.offset, entry.desc)));
  return tensors;
}

std::map<std::string, TensorDesc>
latten::loadDescs(const std::filesystem::path &path) {
  std::map<std::string, TensorDesc> descs;
  for (const SafetensorsFile &shard : openCheckpoint(path))
    for (const auto &[name, entry] : shard.entries)
      descs.emplace(name, entry.desc);
  return descs;
}

std::map<std::string, std::string>
latten::loadMetadata(const std::filesystem::path &path) {
  Metadata metadata;
  for (SafetensorsFile &shard : openCheckpoint(path))
    metadata.merge(shard.metadata);
  return metadata;
}

void latten::saveNpy(const std::filesystem::path &path, const Tensor &tensor) {
  writeNpy(path, tensor.desc(), getElements(tensor).data);
}

Tensor latten::loadNpy(const std::filesystem::path &path) {
  return toTensor(readNpy(path));
}
