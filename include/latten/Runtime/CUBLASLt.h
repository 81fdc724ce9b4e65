//===- CUBLASLt.h - What Latten uses of cuBLASLt ----------------*- C++ -*-===//
//
// The library is optional, and loaded at the first large product. Its matrices
// are column-major. A test compares these declarations with cublasLt.h.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_RUNTIME_CUBLASLT_H
#define LATTEN_RUNTIME_CUBLASLT_H

#include "latten/Runtime/CUDADriver.h"

namespace latten::cublas {

using Handle = struct OpaqueHandle *;
using Layout = struct OpaqueLayout *;
using Matmul = struct OpaqueMatmul *;
using Preference = struct OpaquePreference *;

// NOLINTBEGIN(performance-enum-size): the sizes are the library's.
enum class Status : int { Success = 0 };
enum class DataType : int {
  Float32 = 0,
  Float64 = 1,
  Float16 = 2,
  BFloat16 = 14
};
enum class ComputeType : int { Float32 = 68, Float64 = 70, TF32 = 77 };
enum class Operation : int { None = 0, Transpose = 1 };
enum class ReductionScheme : uint32_t { InComputeType = 2 };

/// Each value is an `Operation`.
enum class MatmulAttribute : int { TransformA = 3, TransformB = 4 };
/// The count is an `int32_t`, and the stride an `int64_t` of elements.
enum class LayoutAttribute : int { BatchCount = 5, BatchStride = 6 };
/// The workspace's size is a `uint64_t`, and the others are `uint32_t`.
enum class PreferenceAttribute : int {
  MaxWorkspaceBytes = 1,
  ReductionSchemes = 3,
  AlignmentA = 5,
  AlignmentB = 6,
  AlignmentC = 7,
  AlignmentD = 8
};
// NOLINTEND(performance-enum-size)

struct Algorithm {
  uint64_t data[8];
};

struct Heuristic {
  Algorithm algorithm;
  size_t workspaceBytes;
  Status state;
  float waves;
  int reserved[4];
};

/// Calls `X(symbol, parameters)` for each entry point. All return a `Status`.
#define LATTEN_CUBLASLT_FUNCTIONS(X)                                           \
  X(cublasLtCreate, (Handle * handle))                                         \
  X(cublasLtMatmulDescCreate,                                                  \
    (Matmul * matmul, ComputeType compute, DataType scale))                    \
  X(cublasLtMatmulDescSetAttribute, (Matmul matmul, MatmulAttribute attribute, \
                                     const void *value, size_t bytes))         \
  X(cublasLtMatmulDescDestroy, (Matmul matmul))                                \
  X(cublasLtMatrixLayoutCreate,                                                \
    (Layout * layout, DataType type, uint64_t rows, uint64_t columns,          \
     int64_t leading))                                                         \
  X(cublasLtMatrixLayoutSetAttribute,                                          \
    (Layout layout, LayoutAttribute attribute, const void *value,              \
     size_t bytes))                                                            \
  X(cublasLtMatrixLayoutDestroy, (Layout layout))                              \
  X(cublasLtMatmulPreferenceCreate, (Preference * preference))                 \
  X(cublasLtMatmulPreferenceSetAttribute,                                      \
    (Preference preference, PreferenceAttribute attribute, const void *value,  \
     size_t bytes))                                                            \
  X(cublasLtMatmulPreferenceDestroy, (Preference preference))                  \
  X(cublasLtMatmulAlgoGetHeuristic,                                            \
    (Handle handle, Matmul matmul, Layout a, Layout b, Layout c, Layout d,     \
     Preference preference, int wanted, Heuristic *results, int *found))       \
  X(cublasLtMatmul,                                                            \
    (Handle handle, Matmul matmul, const void *alpha, const void *a,           \
     Layout aLayout, const void *b, Layout bLayout, const void *beta,          \
     const void *c, Layout cLayout, void *d, Layout dLayout,                   \
     const Algorithm *algorithm, void *workspace, size_t workspaceBytes,       \
     cuda::Stream stream))

struct Library {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LATTEN_DECLARE(symbol, parameters) Status(*symbol) parameters;
  LATTEN_CUBLASLT_FUNCTIONS(LATTEN_DECLARE)
#undef LATTEN_DECLARE
};

} // namespace latten::cublas

#endif // LATTEN_RUNTIME_CUBLASLT_H
