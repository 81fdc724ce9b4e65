//===- Plan.h - A compiled program ------------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_PLAN_H
#define LATTEN_RUNTIME_PLAN_H

#include "latten/Runtime/Buffer.h"
#include "latten/Support/Shape.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>

namespace latten {

/// A `lazy.plan` with its machine code. Running it needs no MLIR, and any
/// number of threads can run it at once.
struct Plan {
  using Function = void (*)(std::byte *const *addresses, int64_t firstUnit,
                            int64_t endUnit, std::byte *scratch);

  /// Buffers are numbered through the inputs, and then the allocations.
  struct Place {
    unsigned buffer;
    int64_t offset;
  };
  struct Launch {
    Function function;
    llvm::SmallVector<Place, 4> arguments;
    int64_t units;
    /// Rough instructions, which decide whether threads are worth waking.
    int64_t work;
  };
  struct Report {
    Place place;
    int64_t check;
  };

  /// An index that a `lazy.check_index` found to be out of range.
  struct BadIndex {
    int64_t check;
    int64_t index;
  };
  struct Outcome {
    llvm::SmallVector<Memory, 2> results;
    llvm::SmallVector<BadIndex, 0> badIndices;
  };

  /// Takes all its memory before any kernel runs, so if that throws, even the
  /// donated inputs are as they were. Inputs are dense and row-major.
  Outcome run(llvm::ArrayRef<Memory> inputs, int numThreads) const;

  std::vector<TensorDesc> inputDescs, resultDescs;
  /// For the last results, the `id` of the `lazy.live` that each stores.
  std::vector<int64_t> liveIds;

  std::vector<int64_t> allocations;
  std::vector<Launch> launches;
  std::vector<Report> reports;
  std::vector<Place> results;
  int64_t scratchBytes = 0;
  int64_t numKernels = 0;
  int64_t bytesCopied = 0;
  /// Keeps the functions loaded.
  std::vector<std::shared_ptr<const void>> code;
};

} // namespace latten

#endif // LATTEN_RUNTIME_PLAN_H
