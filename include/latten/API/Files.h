//===- Files.h - Loading and saving tensors ---------------------*- C++ -*-===//
//
// A save replaces the file in one step, once the new contents are on the disk.
// A loaded tensor has memory of its own, and no further use for the file.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_FILES_H
#define LATTEN_API_FILES_H

#include "latten/API/Tensor.h"
#include "latten/Support/FileError.h"

#include <filesystem>
#include <map>

namespace latten {

/// Computes `tensors` as one program, and writes them as a safetensors file.
void save(const std::filesystem::path &path,
          const std::map<std::string, Tensor> &tensors,
          const std::map<std::string, std::string> &metadata = {});

/// Reads a safetensors file, the `.json` index of a sharded checkpoint, or a
/// folder that has either.
std::map<std::string, Tensor> load(const std::filesystem::path &path);

/// The types and shapes of what `load` would read, without reading the tensors.
std::map<std::string, TensorDesc> loadDescs(const std::filesystem::path &path);

/// The metadata of what `load` would read, without reading the tensors.
std::map<std::string, std::string>
loadMetadata(const std::filesystem::path &path);

/// Computes `tensor`, and writes it in NumPy's format.
void saveNpy(const std::filesystem::path &path, const Tensor &tensor);
Tensor loadNpy(const std::filesystem::path &path);

} // namespace latten

#endif // LATTEN_API_FILES_H
