//===- Counters.h - What stats() reports ------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_COUNTERS_H
#define LATTEN_RUNTIME_COUNTERS_H

#include "latten/Support/Stats.h"

#include <atomic>

namespace latten {

inline constinit BasicStats<std::atomic<int64_t>> counters;

} // namespace latten

#endif // LATTEN_RUNTIME_COUNTERS_H
