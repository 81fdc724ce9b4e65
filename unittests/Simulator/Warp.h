//===- Warp.h - Instructions that a whole warp executes ---------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_WARP_H
#define LATTEN_UNITTESTS_SIMULATOR_WARP_H

#include "SharedMemory.h"

namespace latten::sim {

using Lanes = std::array<Exchange *, WarpSize>;

/// Fills in the results of all the lanes of warp number `warp`.
void executeInWarp(Collective kind, unsigned numResults, const Lanes &lanes,
                   unsigned warp, SharedMemory &shared);

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_WARP_H
