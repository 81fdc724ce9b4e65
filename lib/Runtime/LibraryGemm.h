//===- LibraryGemm.h - Matrix products by cuBLASLt --------------*- C++ -*-===//

#ifndef LATTEN_LIB_RUNTIME_LIBRARYGEMM_H
#define LATTEN_LIB_RUNTIME_LIBRARYGEMM_H

#include "latten/Runtime/CUBLASLt.h"
#include "latten/Runtime/GPU.h"
#include "latten/Runtime/Plan.h"

namespace latten {

/// A product, and the algorithm that cuBLASLt has chosen for it. The caller of
/// each function has a `GPU::Scope`.
class LibraryGemm {
public:
  /// Null if there is no cuBLASLt, or it has no algorithm for `launch.gemm`.
  static std::unique_ptr<LibraryGemm> create(GPU &gpu, const Plan &plan,
                                             const Plan::Launch &launch,
                                             bool allowTF32);
  ~LibraryGemm();
  LibraryGemm(const LibraryGemm &) = delete;
  LibraryGemm &operator=(const LibraryGemm &) = delete;

  size_t getWorkspaceBytes() const { return choice.workspaceBytes; }
  /// Queues the product. `arguments` are the addresses of the launch's.
  void run(std::byte *const *arguments, std::byte *workspace) const;

private:
  struct Matrix;
  LibraryGemm(GPU &gpu, const Plan::Gemm &gemm, cublas::Handle handle)
      : gpu(gpu), gemm(gemm), handle(handle) {}
  bool choose(const Plan &plan, const Plan::Launch &launch, bool allowTF32);
  void describe(const Matrix &matrix, cublas::Layout &layout) const;

  GPU &gpu;
  Plan::Gemm gemm;
  cublas::Handle handle;
  cublas::Matmul matmul = nullptr;
  cublas::Preference preference = nullptr;
  /// Of the library's A, B and C.
  std::array<cublas::Layout, 3> layouts = {};
  cublas::Heuristic choice = {};
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_LIBRARYGEMM_H
