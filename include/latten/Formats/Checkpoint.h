//===- Checkpoint.h - Tensors in one or more files --------------*- C++ -*-===//

#ifndef LATTEN_FORMATS_CHECKPOINT_H
#define LATTEN_FORMATS_CHECKPOINT_H

#include "latten/Formats/Safetensors.h"

#include <list>

namespace latten {

/// Opens and checks the files of a checkpoint, and reads no tensor. `path` is a
/// safetensors file, an index of shards, or a folder with either. A shard keeps
/// only the entries that the index assigns to it.
std::list<SafetensorsFile> openCheckpoint(const std::string &path);

} // namespace latten

#endif // LATTEN_FORMATS_CHECKPOINT_H
