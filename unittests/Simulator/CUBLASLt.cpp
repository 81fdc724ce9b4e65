//===- CUBLASLt.cpp - The entry points of cuBLASLt ------------------------===//

#include "Context.h"
#include "Half.h"
#include "Memory.h"
#include "Simulator.h"

#include "latten/Runtime/CUBLASLt.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace latten;
using namespace latten::sim;
using cublas::ComputeType;
using cublas::DataType;

struct cublas::OpaqueHandle {
  cuda::Context context;
};

struct cublas::OpaqueLayout {
  DataType type;
  int64_t rows, columns, leading;
  int32_t batches = 1;
  int64_t batchStride = 0;
};

struct cublas::OpaqueMatmul {
  ComputeType compute;
  DataType scale;
  Operation transforms[2] = {};
};

struct cublas::OpaquePreference {
  uint64_t workspaceBytes = 0;
  uint32_t reductionSchemes = 7;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

namespace {

/// A column-major operand in device memory, after its transform.
class Matrix {
public:
  Matrix(cublas::Layout layout, const void *address = nullptr,
         cublas::Operation transform = cublas::Operation::None)
      : layout(*layout), address(reinterpret_cast<Address>(address)),
        isTransposed(transform == cublas::Operation::Transpose) {}

  int64_t rows() const { return isTransposed ? layout.columns : layout.rows; }
  int64_t columns() const {
    return isTransposed ? layout.rows : layout.columns;
  }
  /// One batch, in row-major order.
  std::vector<double> read(int64_t batch) const;
  void write(int64_t batch, const std::vector<double> &values) const;

  cublas::OpaqueLayout layout;
  Address address;

private:
  void *find(int64_t batch, int64_t position) const;

  bool isTransposed;
};

/// What the heuristic chose, in place of an algorithm.
struct Needs {
  uint64_t workspaceBytes;
  uint32_t alignments[4];
};

} // namespace

void *Matrix::find(int64_t batch, int64_t position) const {
  int64_t row = position / columns(), column = position % columns();
  if (isTransposed)
    std::swap(row, column);
  int64_t bytes = layout.type == DataType::Float64   ? 8
                  : layout.type == DataType::Float32 ? 4
                                                     : 2;
  int64_t offset = batch * layout.batchStride + column * layout.leading + row;
  return getBytes(address + offset * bytes, bytes);
}

std::vector<double> Matrix::read(int64_t batch) const {
  std::vector<double> values(rows() * columns());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    void *element = find(batch, i);
    if (layout.type == DataType::Float64)
      values[i] = *static_cast<double *>(element);
    else if (layout.type == DataType::Float32)
      values[i] = *static_cast<float *>(element);
    else
      values[i] = (layout.type == DataType::Float16
                       ? fromFloat16
                       : fromBFloat16)(*static_cast<uint16_t *>(element));
  }
  return values;
}

void Matrix::write(int64_t batch, const std::vector<double> &values) const {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    void *element = find(batch, i);
    auto narrow = static_cast<float>(values[i]);
    if (layout.type == DataType::Float64)
      *static_cast<double *>(element) = values[i];
    else if (layout.type == DataType::Float32)
      *static_cast<float *>(element) = narrow;
    else
      *static_cast<uint16_t *>(element) =
          (layout.type == DataType::Float16 ? toFloat16 : toBFloat16)(narrow);
  }
}

static void require(bool condition, const char *message) {
  if (!condition)
    reject(Status::InvalidValue, message);
}

static void checkProduct(cublas::Matmul matmul, const Matrix &a,
                         const Matrix &b, const Matrix &c, const Matrix &d) {
  require(a.columns() == b.rows() && a.rows() == d.rows() &&
              b.columns() == d.columns() && c.rows() == d.rows() &&
              c.columns() == d.columns(),
          "the shapes do not agree");
  for (const Matrix *matrix : {&a, &b, &c, &d}) {
    require(matrix->layout.leading >= matrix->layout.rows,
            "a leading dimension is less than its number of rows");
    require(matrix->layout.batches == d.layout.batches,
            "the batch counts differ");
  }
  DataType input = a.layout.type, output = d.layout.type;
  bool isWide = input == DataType::Float64;
  require(
      b.layout.type == input && c.layout.type == output &&
          (output == input || (output == DataType::Float32 && !isWide)) &&
          isWide == (matmul->compute == ComputeType::Float64) &&
          matmul->scale == (isWide ? DataType::Float64 : DataType::Float32) &&
          (matmul->compute != ComputeType::TF32 || input == DataType::Float32),
      "the types are not a supported combination");
}

static void multiply(double alpha, const Matrix &a, const Matrix &b,
                     double beta, const Matrix &c, const Matrix &d) {
  int64_t depth = a.columns(), width = d.columns();
  for (int64_t batch = 0; batch < d.layout.batches; ++batch) {
    std::vector<double> lhs = a.read(batch), rhs = b.read(batch);
    std::vector<double> sums =
        beta == 0 ? std::vector<double>(d.rows() * width) : c.read(batch);
    for (double &sum : sums)
      sum *= beta;
    for (int64_t i = 0; i < d.rows(); ++i)
      for (int64_t k = 0; k < depth; ++k)
        for (int64_t j = 0; j < width; ++j)
          sums[i * width + j] +=
              alpha * lhs[i * depth + k] * rhs[k * width + j];
    d.write(batch, sums);
  }
}

template <typename T>
static void setAttribute(T &field, const void *value, size_t bytes) {
  require(bytes == sizeof(T), "the attribute has another size");
  std::memcpy(&field, value, bytes);
}

// The compiler checks each definition below against these.
#define LATTEN_DECLARE(symbol, parameters) Status symbol parameters;
namespace latten::cublas {
extern "C" {
LATTEN_CUBLASLT_FUNCTIONS(LATTEN_DECLARE)
}
} // namespace latten::cublas

/// Every failure is `CUBLAS_STATUS_INVALID_VALUE`.
#define LATTEN_ENTER(...)                                                      \
  return Status(enter(__func__, [&] __VA_ARGS__) == 0 ? 0 : 7)

cublas::Status cublas::cublasLtCreate(Handle *handle) {
  LATTEN_ENTER({ *handle = new OpaqueHandle{currentContext()}; });
}

cublas::Status cublas::cublasLtMatmulDescCreate(Matmul *matmul,
                                                ComputeType compute,
                                                DataType scale) {
  LATTEN_ENTER({ *matmul = new OpaqueMatmul{compute, scale}; });
}

cublas::Status cublas::cublasLtMatmulDescSetAttribute(Matmul matmul,
                                                      MatmulAttribute attribute,
                                                      const void *value,
                                                      size_t bytes) {
  LATTEN_ENTER({
    setAttribute(matmul->transforms[attribute == MatmulAttribute::TransformB],
                 value, bytes);
  });
}

cublas::Status cublas::cublasLtMatmulDescDestroy(Matmul matmul) {
  LATTEN_ENTER({ delete matmul; });
}

cublas::Status cublas::cublasLtMatrixLayoutCreate(Layout *layout, DataType type,
                                                  uint64_t rows,
                                                  uint64_t columns,
                                                  int64_t leading) {
  LATTEN_ENTER({
    *layout = new OpaqueLayout{type, static_cast<int64_t>(rows),
                               static_cast<int64_t>(columns), leading};
  });
}

cublas::Status cublas::cublasLtMatrixLayoutSetAttribute(
    Layout layout, LayoutAttribute attribute, const void *value, size_t bytes) {
  LATTEN_ENTER({
    if (attribute == LayoutAttribute::BatchCount)
      setAttribute(layout->batches, value, bytes);
    else
      setAttribute(layout->batchStride, value, bytes);
  });
}

cublas::Status cublas::cublasLtMatrixLayoutDestroy(Layout layout) {
  LATTEN_ENTER({ delete layout; });
}

cublas::Status cublas::cublasLtMatmulPreferenceCreate(Preference *preference) {
  LATTEN_ENTER({ *preference = new OpaquePreference; });
}

cublas::Status
cublas::cublasLtMatmulPreferenceSetAttribute(Preference preference,
                                             PreferenceAttribute attribute,
                                             const void *value, size_t bytes) {
  LATTEN_ENTER({
    if (attribute == PreferenceAttribute::MaxWorkspaceBytes)
      setAttribute(preference->workspaceBytes, value, bytes);
    else if (attribute == PreferenceAttribute::ReductionSchemes)
      setAttribute(preference->reductionSchemes, value, bytes);
    else
      setAttribute(preference->alignments[int(attribute) -
                                          int(PreferenceAttribute::AlignmentA)],
                   value, bytes);
  });
}

cublas::Status cublas::cublasLtMatmulPreferenceDestroy(Preference preference) {
  LATTEN_ENTER({ delete preference; });
}

cublas::Status cublas::cublasLtMatmulAlgoGetHeuristic(
    Handle handle, Matmul matmul, Layout a, Layout b, Layout c, Layout d,
    Preference preference, int wanted, Heuristic *results, int *found) {
  LATTEN_ENTER({
    requireCurrent(handle->context);
    require(wanted > 0, "no result is wanted");
    checkProduct(matmul, {a, nullptr, matmul->transforms[0]},
                 {b, nullptr, matmul->transforms[1]}, c, d);
    // The chosen algorithm relies on all that the caller has promised.
    Needs needs{preference->workspaceBytes, {}};
    std::ranges::copy(preference->alignments, needs.alignments);
    results[0] = {.workspaceBytes = needs.workspaceBytes};
    std::memcpy(&results[0].algorithm, &needs, sizeof(needs));
    *found = 1;
  });
}

cublas::Status
cublas::cublasLtMatmul(Handle handle, Matmul matmul, const void *alpha,
                       const void *a, Layout aLayout, const void *b,
                       Layout bLayout, const void *beta, const void *c,
                       Layout cLayout, void *d, Layout dLayout,
                       const Algorithm *algorithm, void *workspace,
                       size_t workspaceBytes, cuda::Stream stream) {
  LATTEN_ENTER({
    requireCurrent(handle->context);
    std::array<Matrix, 4> operands = {Matrix(aLayout, a, matmul->transforms[0]),
                                      Matrix(bLayout, b, matmul->transforms[1]),
                                      Matrix(cLayout, c), Matrix(dLayout, d)};
    checkProduct(matmul, operands[0], operands[1], operands[2], operands[3]);
    Needs needs{0, {1, 1, 1, 1}};
    if (algorithm)
      std::memcpy(&needs, algorithm, sizeof(needs));
    for (unsigned i = 0; i < 4; ++i)
      require(operands[i].address % needs.alignments[i] == 0,
              "a matrix is less aligned than the preference said");
    auto scratch = reinterpret_cast<Address>(workspace);
    require(workspaceBytes >= needs.workspaceBytes && scratch % 256 == 0,
            "the workspace is too small, or misaligned");
    auto read = [&](const void *scale) -> double {
      return matmul->scale == DataType::Float64
                 ? *static_cast<const double *>(scale)
                 : *static_cast<const float *>(scale);
    };
    use(stream).enqueue([=, product = read(alpha), addend = read(beta)] {
      if (skipsKernels())
        return;
      if (workspaceBytes != 0)
        std::memset(getBytes(scratch, workspaceBytes), Poison, workspaceBytes);
      multiply(product, operands[0], operands[1], addend, operands[2],
               operands[3]);
    });
    ++counts().libraryProducts;
  });
}
