//===- Standalone.h - Plans in exported libraries ---------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_STANDALONE_H
#define LATTEN_RUNTIME_STANDALONE_H

#include "latten/Runtime/Plan.h"

namespace latten {

/// What an exported function returns. The numbers are in users' headers.
enum class ExportStatus : uint8_t { OK, BadIndex, OutOfMemory, UnsupportedCPU };

/// What running a plan for a CPU needs of it, other than its functions.
std::vector<int64_t> encodePlan(Plan plan);
/// `functions` has one for each launch.
Plan decodePlan(const int64_t *words, void *const *functions);

} // namespace latten

/// All that liblatten_runtime.so exports. It decodes the plan into `*cache` on
/// first use, and returns an `ExportStatus`. Raise the number in its name with
/// any change to the encoding or to how kernels are called, so that an old
/// library fails to load.
extern "C" int lattenRun1(void **cache, const int64_t *words,
                          void *const *functions, const void *const *inputs,
                          void *const *outputs);

#endif // LATTEN_RUNTIME_STANDALONE_H
