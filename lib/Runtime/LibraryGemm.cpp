//===- LibraryGemm.cpp - Matrix products by cuBLASLt ----------------------===//
//
// A row-major result is the column-major one of the transposed product, so the
// library's A is the right operand, and its B the left one.
//
//===----------------------------------------------------------------------===//

#include "LibraryGemm.h"
#include "Driver.h"

#include "latten/Support/Format.h"

#include <map>
#include <numeric>

using namespace latten;
using namespace latten::cublas;

/// What NVIDIA recommends for Hopper.
static constexpr uint64_t MaxWorkspaceBytes = 32 << 20;

static std::optional<Library> load(const std::string &name) {
  SharedLibrary file(name);
  Library library = {};
#define LATTEN_BIND(symbol, parameters) file.bind(library.symbol, #symbol);
  LATTEN_CUBLASLT_FUNCTIONS(LATTEN_BIND)
#undef LATTEN_BIND
  return file.getProblem().empty() ? std::optional(library) : std::nullopt;
}

static const std::optional<Library> &getLibrary() {
  static const std::optional<Library> library = [] {
    if (const char *path = std::getenv("LATTEN_CUBLASLT"); path && *path)
      return load(path);
    // One that is newer than the driver would load, but not run.
    std::optional<Library> found;
    for (int major = cuda::getDriver().version / 1000;
         !found && major >= cuda::MinDriverVersion / 1000; --major)
      found = load(toText("libcublasLt.so.", major));
    return found;
  }();
  return library;
}

/// Null if the library is missing or does not start on the current GPU.
static Handle getHandle(Device device) {
  if (!getLibrary())
    return nullptr;
  static constinit std::mutex mutex;
  static auto &handles = *new std::map<int, Handle>;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = handles.try_emplace(device.ordinal());
  if (isNew && getLibrary()->cublasLtCreate(&entry->second) != Status::Success)
    entry->second = nullptr;
  return entry->second;
}

static void check(Status status, std::string_view call) {
  if (status != Status::Success)
    fail<Error::Kind::Internal>(call, " failed with status ",
                                static_cast<int>(status));
}

#define LATTEN_CUBLAS_CALL(function, ...)                                      \
  check(getLibrary()->function(__VA_ARGS__), #function)
#define LATTEN_CUBLAS_SET(Object, object, attribute, value)                    \
  LATTEN_CUBLAS_CALL(cublasLt##Object##SetAttribute, object, attribute,        \
                     &(value), sizeof(value))

static DataType toDataType(DType type) {
  return type == DType::Float64   ? DataType::Float64
         : type == DType::Float32 ? DataType::Float32
         : type == DType::Float16 ? DataType::Float16
                                  : DataType::BFloat16;
}

struct LibraryGemm::Matrix {
  int64_t argument;
  DType dtype;
  int64_t rows, columns, batchStride, rowStride, columnStride;
  Operation transform = Operation::None;

  bool isColumnMajor() const {
    return (rowStride == 1 || rows == 1) &&
           (columnStride >= rows || columns == 1);
  }
  /// Describes this as the transpose of the matrix in memory.
  void transpose() {
    std::swap(rows, columns);
    std::swap(rowStride, columnStride);
    transform = Operation::Transpose;
  }
};

void LibraryGemm::describe(const Matrix &matrix, Layout &layout) const {
  LATTEN_CUBLAS_CALL(cublasLtMatrixLayoutCreate, &layout,
                     toDataType(matrix.dtype), matrix.rows, matrix.columns,
                     std::max(matrix.columnStride, matrix.rows));
  if (gemm.batch == 1)
    return;
  auto count = static_cast<int32_t>(gemm.batch);
  LATTEN_CUBLAS_SET(MatrixLayout, layout, LayoutAttribute::BatchCount, count);
  LATTEN_CUBLAS_SET(MatrixLayout, layout, LayoutAttribute::BatchStride,
                    matrix.batchStride);
}

bool LibraryGemm::choose(const Plan &plan, const Plan::Launch &launch,
                         bool allowTF32) {
  auto operandType = static_cast<DType>(gemm.operandType);
  Matrix matrices[] = {
      {gemm.rhs, operandType, gemm.n, gemm.k, gemm.rhsBatchStride,
       gemm.rhsColumnStride, gemm.rhsDepthStride},
      {gemm.lhs, operandType, gemm.k, gemm.m, gemm.lhsBatchStride,
       gemm.lhsDepthStride, gemm.lhsRowStride},
      {gemm.result, static_cast<DType>(gemm.resultType), gemm.n, gemm.m,
       gemm.m * gemm.n, 1, gemm.n}};
  for (auto [matrix, layout] : llvm::zip(matrices, layouts)) {
    if (!matrix.isColumnMajor())
      matrix.transpose();
    if (!matrix.isColumnMajor() || !isFloat(matrix.dtype) ||
        matrix.batchStride < 0)
      return false;
    describe(matrix, layout);
  }

  ComputeType compute = operandType == DType::Float64 ? ComputeType::Float64
                        : operandType == DType::Float32 && allowTF32
                            ? ComputeType::TF32
                            : ComputeType::Float32;
  LATTEN_CUBLAS_CALL(cublasLtMatmulDescCreate, &matmul, compute,
                     toDataType(computeType(operandType)));
  LATTEN_CUBLAS_SET(MatmulDesc, matmul, MatmulAttribute::TransformA,
                    matrices[0].transform);
  LATTEN_CUBLAS_SET(MatmulDesc, matmul, MatmulAttribute::TransformB,
                    matrices[1].transform);

  LATTEN_CUBLAS_CALL(cublasLtMatmulPreferenceCreate, &preference);
  auto prefer = [&](PreferenceAttribute attribute, auto value) {
    LATTEN_CUBLAS_SET(MatmulPreference, preference, attribute, value);
  };
  // What holds in every run, so that addresses do not change the algorithm.
  auto alignmentOf = [&](const Matrix &matrix) {
    int64_t step = gemm.batch == 1 ? 0 : matrix.batchStride;
    return static_cast<uint32_t>(
        std::gcd(plan.getAlignment(launch.arguments[matrix.argument]),
                 step * sizeOf(matrix.dtype)));
  };
  prefer(PreferenceAttribute::MaxWorkspaceBytes, MaxWorkspaceBytes);
  // The other schemes round partial sums to the result's type.
  prefer(PreferenceAttribute::ReductionSchemes, ReductionScheme::InComputeType);
  prefer(PreferenceAttribute::AlignmentA, alignmentOf(matrices[0]));
  prefer(PreferenceAttribute::AlignmentB, alignmentOf(matrices[1]));
  prefer(PreferenceAttribute::AlignmentC, alignmentOf(matrices[2]));
  prefer(PreferenceAttribute::AlignmentD, alignmentOf(matrices[2]));

  int found = 0;
  return getLibrary()->cublasLtMatmulAlgoGetHeuristic(
             handle, matmul, layouts[0], layouts[1], layouts[2], layouts[2],
             preference, /*wanted=*/1, &choice, &found) == Status::Success &&
         found > 0 && choice.state == Status::Success;
}

std::unique_ptr<LibraryGemm> LibraryGemm::create(GPU &gpu, const Plan &plan,
                                                 const Plan::Launch &launch,
                                                 bool allowTF32) {
  const Plan::Gemm &gemm = *launch.gemm;
  auto [least, most] = std::minmax({gemm.batch, gemm.m, gemm.n, gemm.k});
  Handle handle = getHandle(gpu.getDevice());
  if (!handle || least < 1 || !std::in_range<int32_t>(most))
    return nullptr;
  std::unique_ptr<LibraryGemm> product(new LibraryGemm(gpu, gemm, handle));
  return product->choose(plan, launch, allowTF32) ? std::move(product)
                                                  : nullptr;
}

LibraryGemm::~LibraryGemm() {
  // These free only host memory, and fail only on a null descriptor.
  auto destroy = [](auto function, auto descriptor) {
    [[maybe_unused]] Status status =
        descriptor ? function(descriptor) : Status::Success;
    assert(status == Status::Success && "a descriptor was not valid");
  };
  destroy(getLibrary()->cublasLtMatmulPreferenceDestroy, preference);
  destroy(getLibrary()->cublasLtMatmulDescDestroy, matmul);
  for (Layout layout : layouts)
    destroy(getLibrary()->cublasLtMatrixLayoutDestroy, layout);
}

void LibraryGemm::run(std::byte *const *arguments, std::byte *workspace) const {
  static constexpr float floats[] = {0, 1};
  static constexpr double doubles[] = {0, 1};
  auto factor = [&](int value) -> const void * {
    if (static_cast<DType>(gemm.operandType) == DType::Float64)
      return &doubles[value];
    return &floats[value];
  };
  LATTEN_CUBLAS_CALL(
      cublasLtMatmul, handle, matmul, /*alpha=*/factor(1), arguments[gemm.rhs],
      layouts[0], arguments[gemm.lhs], layouts[1], /*beta=*/factor(0),
      arguments[gemm.result], layouts[2], arguments[gemm.result], layouts[2],
      &choice.algorithm, workspace, choice.workspaceBytes, gpu.getStream());
}
