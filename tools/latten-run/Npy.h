//===- Npy.h - NumPy's file format ------------------------------*- C++ -*-===//
//
// NumPy has no bfloat16. It is stored as two opaque bytes, `V2`, which is what
// saving an array of the ml_dtypes package gives.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TOOLS_LATTEN_RUN_NPY_H
#define LATTEN_TOOLS_LATTEN_RUN_NPY_H

#include "latten/Support/Shape.h"

#include <string>

namespace latten {

/// Row-major elements in the host's byte order.
struct Array {
  TensorDesc desc;
  std::vector<char> bytes;
};

/// Decodes a file of version 1 to 3, or throws an `Error` that says why not.
Array decodeNpy(std::string_view file);

/// What precedes the row-major elements in a file.
std::string encodeNpyHeader(const TensorDesc &desc);

} // namespace latten

#endif // LATTEN_TOOLS_LATTEN_RUN_NPY_H
