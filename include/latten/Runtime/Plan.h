//===- Plan.h - A compiled program ------------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_PLAN_H
#define LATTEN_RUNTIME_PLAN_H

#include "latten/Runtime/Buffer.h"
#include "latten/Support/Collective.h"
#include "latten/Support/Pool.h"
#include "latten/Support/Shape.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>
#include <optional>

namespace latten {

class GPULauncher;

/// A `lazy.plan` with its machine code. Running it needs no MLIR, and any
/// number of threads can run it at once.
struct Plan {
  using CPUFunction = void (*)(std::byte *const *addresses, int64_t firstUnit,
                               int64_t endUnit, std::byte *scratch);

  /// What GPU code assumes of the address of every input and allocation.
  static constexpr int64_t GPUAlignment = 16;

  /// Buffers are numbered through the inputs, the allocations and the advances.
  struct Place {
    unsigned buffer;
    int64_t offset;
    /// Within `Blocks`, the bytes that each row before the block adds.
    int64_t step = 0;
  };
  /// The memory that a thread has to itself within `Blocks`.
  static constexpr unsigned LocalBuffer = ~0U;
  /// A `lazy.advance`.
  struct Advance {
    unsigned buffer, count;
    int64_t step, most;
  };
  /// A `lazy.blocks`.
  struct Blocks {
    int64_t numLaunches = 0, rows = 0, size = 0, localBytes = 0;
  };
  /// The `gemm` attribute of a launch: a product that a library may compute
  /// instead of the kernel. Strides count elements, and the result is dense.
  struct Gemm {
    /// Positions among the launch's arguments.
    int64_t lhs, rhs, result;
    /// Values of `DType`.
    int64_t operandType, resultType;
    int64_t batch, m, n, k;
    int64_t lhsBatchStride, lhsRowStride, lhsDepthStride;
    int64_t rhsBatchStride, rhsDepthStride, rhsColumnStride;
  };
  struct Launch {
    /// A `CPUFunction` or a `cuda::Function`.
    void *function;
    llvm::SmallVector<Place, 4> arguments;
    int64_t units;
    /// Rough instructions, which decide whether threads are worth waking.
    int64_t work;
    /// On a GPU, the threads of each unit.
    int64_t threads = 1;
    std::optional<Gemm> gemm;
    /// Sizes that a CPU function reads through one more address.
    llvm::SmallVector<int64_t, 0> parameters;
    /// Those that start with this launch, if their `numLaunches` is not 0.
    Blocks blocks;
    /// For profiles.
    std::string name;
  };
  struct Report {
    Place place;
    int64_t check;
  };
  /// A `lazy.start`.
  struct Exchange {
    Collective collective;
    Place input, output;
    /// How many of the reports are ready when it starts.
    size_t numReports;
  };
  /// Before `launch`, this many exchanges have started, and finished.
  struct Stop {
    size_t launch, numStarted, numFinished;
  };

  /// An index that a `lazy.check_index` found to be out of range.
  struct BadIndex {
    int64_t check;
    int64_t index;
  };
  /// The report of a check that has found none.
  static constexpr int64_t NoBadIndex = std::numeric_limits<int64_t>::min();
  /// An exchange that has left its result unset.
  struct Failure {
    size_t exchange;
    std::string reason;
  };
  struct Outcome {
    PooledVector<Memory> results;
    PooledVector<BadIndex> badIndices;
    std::vector<Failure> failures;
  };
  /// Whether the faults so far spoil the operand of an exchange. The other
  /// ranks are then told, and not sent its elements.
  using SpoilTest = llvm::function_ref<bool(size_t exchange, const Outcome &)>;

  /// Readies a finished plan, whose functions are loaded on the GPU `gpu`.
  void prepareFor(Device gpu, bool allowTF32);

  /// Takes all its memory before any kernel runs, so if that throws, even the
  /// donated inputs are as they were. Inputs are dense and row-major.
  /// A plan for a GPU takes them from any device, and returns once its kernels
  /// are queued, unless it has reports to read.
  Outcome run(llvm::ArrayRef<Memory> inputs, int numThreads,
              SpoilTest isSpoiled = nullptr) const;

  /// In bytes, of the address of `place` on a GPU.
  int64_t getAlignment(Place place) const;

  std::vector<TensorDesc> inputDescs, resultDescs;
  /// For the last results, the `id` of the `lazy.live` that each stores.
  std::vector<int64_t> liveIds;

  std::vector<int64_t> allocations;
  std::vector<Advance> advances;
  std::vector<Launch> launches;
  std::vector<Report> reports;
  std::vector<Exchange> exchanges;
  std::vector<Stop> stops;
  std::vector<Place> results;
  int64_t scratchBytes = 0;
  int64_t numKernels = 0;
  int64_t bytesCopied = 0;
  /// Keeps the functions loaded.
  std::vector<std::shared_ptr<const void>> code;

  Device device;
  /// Null on the CPU. It comes after `code`, which its graphs use.
  std::shared_ptr<GPULauncher> launcher;
};

} // namespace latten

#endif // LATTEN_RUNTIME_PLAN_H
