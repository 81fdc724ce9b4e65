//===- Distributed.h - Collectives among MPI ranks --------------*- C++ -*-===//
//
// A collective only records, like any op. Every rank must record the same ones
// in the same order. They run in that order, whichever results a rank reads.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_DISTRIBUTED_H
#define LATTEN_API_DISTRIBUTED_H

#include "latten/API/Tensor.h"
#include "latten/Support/Collective.h"

namespace latten::distributed {

/// Joins the processes that `mpirun` has started, and shares this machine's
/// cores among those on it. Without `mpirun` the group is this process alone,
/// and no MPI is loaded. The other functions call it if need be.
void init();
int rank();
int worldSize();
/// The rank among the processes on this machine, by which to choose a GPU.
int localRank();

/// How much of an axis of `size` each rank has, unless told otherwise. The
/// first ranks have one more where it does not divide.
std::vector<int64_t> evenSections(int64_t size);
/// This rank's even section of the first axis, as a view.
Tensor shardOf(const Tensor &x);

/// The `x` of all ranks, combined element by element.
Tensor allReduce(const Tensor &x, ReduceOp op = ReduceOp::Sum);
/// This rank's section of the first axis of `allReduce(x, op)`. `sections` has
/// a size for each rank, or is empty for even ones.
Tensor reduceScatter(const Tensor &x, ReduceOp op = ReduceOp::Sum,
                     const std::vector<int64_t> &sections = {});
/// The `x` of all ranks, joined along the first axis, or numbers as a vector.
/// If they differ in length, `sections` must list the length on each rank.
Tensor allGather(const Tensor &x, const std::vector<int64_t> &sections = {});
/// The `x` of the rank `root`. The others give one of the same type and shape.
Tensor broadcast(const Tensor &x, int root = 0);

} // namespace latten::distributed

#endif // LATTEN_API_DISTRIBUTED_H
