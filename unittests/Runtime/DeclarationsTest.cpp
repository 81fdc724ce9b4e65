//===- DeclarationsTest.cpp - Latten's declarations against NVIDIA's ------===//

#include <gtest/gtest.h>

#ifdef LATTEN_HAS_CUDA_HEADERS

#include "latten/Runtime/CUBLASLt.h"

#include <cublasLt.h>
#include <cuda.h>

/// Whether a value, and what it points to, is passed in the same way.
template <typename Ours, typename Theirs>
constexpr bool isAlike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using A = std::remove_pointer_t<Ours>;
    using B = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_scalar_v<A> && std::is_scalar_v<B>)
      return isAlike<A, B>();
    return std::is_scalar_v<A> == std::is_scalar_v<B> &&
           std::is_const_v<A> == std::is_const_v<B>;
  }
  return sizeof(Ours) == sizeof(Theirs) &&
         std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
         std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool isAlike(R (*)(Ours...), S (*)(Theirs...)) {
  return isAlike<R, S>() && (isAlike<Ours, Theirs>() && ...);
}

// A header renames a function that has a newer version.
#define EXPANDED(symbol) #symbol
#define CHECK_FUNCTION(symbol, parameters)                                     \
  static_assert(std::string_view(#symbol) == EXPANDED(symbol));                \
  static_assert(isAlike(Table().symbol, decltype (&::symbol)()));
#define CHECK_VALUE(ours, theirs)                                              \
  static_assert(static_cast<int>(ours) == static_cast<int>(theirs))
#define CHECK_FIELD(ours, theirs)                                              \
  static_assert(offsetof(Heuristic, ours) ==                                   \
                offsetof(cublasLtMatmulHeuristicResult_t, theirs))

TEST(Declarations, MatchTheDriver) {
  using namespace latten::cuda;
  using Table = Driver;
  LATTEN_CUDA_DRIVER_FUNCTIONS(CHECK_FUNCTION)
  CHECK_VALUE(Result::Success, CUDA_SUCCESS);
  CHECK_VALUE(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_VALUE(Result::Deinitialized, CUDA_ERROR_DEINITIALIZED);
  CHECK_VALUE(Result::NoDevice, CUDA_ERROR_NO_DEVICE);
  CHECK_VALUE(DeviceAttribute::ComputeCapabilityMajor,
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  CHECK_VALUE(DeviceAttribute::ComputeCapabilityMinor,
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  CHECK_VALUE(DeviceAttribute::MemoryPoolsSupported,
              CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  CHECK_VALUE(PoolAttribute::ReleaseThreshold,
              CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  CHECK_VALUE(JITOption::ErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER);
  CHECK_VALUE(JITOption::ErrorLogBufferSize,
              CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  CHECK_VALUE(CaptureMode::Relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  CHECK_VALUE(StreamNonBlocking, CU_STREAM_NON_BLOCKING);
  CHECK_VALUE(EventDisableTiming, CU_EVENT_DISABLE_TIMING);
}

TEST(Declarations, MatchCUBLASLt) {
  using namespace latten::cublas;
  using Table = Library;
  LATTEN_CUBLASLT_FUNCTIONS(CHECK_FUNCTION)
  CHECK_VALUE(Status::Success, CUBLAS_STATUS_SUCCESS);
  CHECK_VALUE(DataType::Float16, CUDA_R_16F);
  CHECK_VALUE(DataType::BFloat16, CUDA_R_16BF);
  CHECK_VALUE(DataType::Float32, CUDA_R_32F);
  CHECK_VALUE(DataType::Float64, CUDA_R_64F);
  CHECK_VALUE(ComputeType::Float32, CUBLAS_COMPUTE_32F);
  CHECK_VALUE(ComputeType::Float64, CUBLAS_COMPUTE_64F);
  CHECK_VALUE(ComputeType::TF32, CUBLAS_COMPUTE_32F_FAST_TF32);
  CHECK_VALUE(Operation::None, CUBLAS_OP_N);
  CHECK_VALUE(Operation::Transpose, CUBLAS_OP_T);
  CHECK_VALUE(ReductionScheme::InComputeType,
              CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  CHECK_VALUE(MatmulAttribute::TransformA, CUBLASLT_MATMUL_DESC_TRANSA);
  CHECK_VALUE(MatmulAttribute::TransformB, CUBLASLT_MATMUL_DESC_TRANSB);
  CHECK_VALUE(LayoutAttribute::BatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  CHECK_VALUE(LayoutAttribute::BatchStride,
              CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  CHECK_VALUE(PreferenceAttribute::MaxWorkspaceBytes,
              CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
  CHECK_VALUE(PreferenceAttribute::ReductionSchemes,
              CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
  CHECK_VALUE(PreferenceAttribute::AlignmentA,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
  CHECK_VALUE(PreferenceAttribute::AlignmentB,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
  CHECK_VALUE(PreferenceAttribute::AlignmentC,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
  CHECK_VALUE(PreferenceAttribute::AlignmentD,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
  CHECK_VALUE(sizeof(Algorithm), sizeof(cublasLtMatmulAlgo_t));
  CHECK_VALUE(sizeof(Heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
  CHECK_FIELD(algorithm, algo);
  CHECK_FIELD(workspaceBytes, workspaceSize);
  CHECK_FIELD(state, state);
}

#else

TEST(Declarations, MatchTheToolkit) {
  GTEST_SKIP() << "CMake found no cuda.h and cublasLt.h to compare with";
}

#endif
