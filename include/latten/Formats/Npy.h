//===- Npy.h - NumPy's file format ------------------------------*- C++ -*-===//
//
// NumPy has no bfloat16. It is stored as two opaque bytes, `V2`, which is what
// saving an array of the ml_dtypes package gives.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_FORMATS_NPY_H
#define LATTEN_FORMATS_NPY_H

#include "latten/Formats/File.h"

namespace latten {

/// Reads a file of version 1 to 3, or throws an `Error` that says why not.
StoredArray readNpy(const std::string &path);

void writeNpy(const std::string &path, const TensorDesc &desc,
              const void *elements);

} // namespace latten

#endif // LATTEN_FORMATS_NPY_H
