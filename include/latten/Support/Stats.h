//===- Stats.h - Counters of the work done ----------------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_STATS_H
#define LATTEN_SUPPORT_STATS_H

#include <cstdint>

namespace latten {

/// Totals since the process started. The names are the same in every language.
template <typename Count>
struct BasicStats {
  // NOLINTBEGIN(readability-identifier-naming)
  Count programs_run = 0;
  /// Programs that missed the plan cache, and so went through MLIR.
  Count programs_compiled = 0;
  Count kernels_launched = 0;
  /// Functions that missed the kernel cache, and so went through LLVM.
  Count kernels_compiled = 0;
  Count compile_nanoseconds = 0;
  /// Bytes that kernels only moved. Transfers from and to the host are not
  /// counted.
  Count bytes_copied = 0;
  /// The memory of the tensors and running programs that exist now.
  Count bytes_in_use = 0;
  /// The most `bytes_in_use` since `resetPeakBytes`.
  Count peak_bytes_in_use = 0;
  // NOLINTEND(readability-identifier-naming)
};

using Stats = BasicStats<int64_t>;

} // namespace latten

#endif // LATTEN_SUPPORT_STATS_H
